#pragma once
#include <memory>
#include <mutex>
#include <vector>

#include "base/unnamed_file.hpp"

// Where a rank sets aside what it will need again: in memory up to a limit, and then on disk.
namespace spotwise {

class Stash {
 public:
  /// All stays in memory.
  Stash() = default;
  /// Past so many bytes, it needs a folder.
  explicit Stash(Index held_bytes) : pages_to_hold_(held_bytes / page_bytes), spills_(true) {}

  [[nodiscard]] bool spills() const { return spills_; }
  void use_folder(std::filesystem::path folder) { folder_ = std::move(folder); }

 private:
  friend class StashedBytes;

  static constexpr Index page_bytes = 1 << 18;
  static constexpr Index num_files = 4;  // the writers of one file take turns
  using Memory = std::array<std::byte, page_bytes>;

  struct Page {
    std::unique_ptr<Memory> memory;
    const UnnamedFile* file = nullptr;
    Index offset = 0;
  };

  /// Pages in files are used again, so that those grow no further than the most that is set aside at once.
  void provide(Page& page);
  void take_back(Page& page);

  std::filesystem::path folder_;
  Index pages_to_hold_ = INT64_MAX;
  bool spills_ = false;
  std::mutex mutex_;
  std::array<std::unique_ptr<UnnamedFile>, num_files> files_;
  Index filed_pages_ = 0;
  std::vector<Page> free_pages_;
};

/// An array in such space, which takes room only where it has been written. Threads may use different parts at once.
class StashedBytes {
 public:
  explicit StashedBytes(std::shared_ptr<Stash> stash = std::make_shared<Stash>()) : stash_(std::move(stash)) {}
  StashedBytes(StashedBytes&&) = default;
  StashedBytes& operator=(StashedBytes&& other) noexcept;
  ~StashedBytes();

  /// Not while other threads use it.
  void grow(Index bytes) { pages_.resize(divide_up(bytes, Stash::page_bytes)); }
  void write(Index offset, std::span<const std::byte> bytes);
  void read(Index offset, std::span<std::byte> bytes) const;
  /// Those will not be read again. Only whole pages go, and it returns where the last of them ends.
  Index release(Range bytes);

 private:
  std::shared_ptr<Stash> stash_;
  std::vector<Stash::Page> pages_;
};

}  // namespace spotwise
