#pragma once
#include <algorithm>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "spotwise/core/index.hpp"
#include "spotwise/parallel/communicator.hpp"

namespace spotwise {

/// A file that ranks and threads write in separate places at once. Failures throw std::system_error.
class SharedFile {
 public:
  /// Creates it if need be, and leaves what it holds.
  explicit SharedFile(std::filesystem::path path);
  ~SharedFile();
  SharedFile(const SharedFile&) = delete;
  SharedFile& operator=(const SharedFile&) = delete;

  void write(Index offset, const void* data, std::size_t bytes) const;
  void write(Index offset, std::string_view text) const { write(offset, text.data(), text.size()); }
  /// Starts the disk on what has been written, so that flush() has less to wait for.
  void start_flush() const;
  /// Waits until this process's writes are on disk; a network file system may report a full disk only now.
  void flush() const;

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  int descriptor_;
};

/// Files that take their final names in a folder only once all are whole. Without commit(), they are removed and what
/// the folder held stays. The last name is absent while the others change, so it marks the set as whole. Construction
/// and commit() are collective.
class StagedFiles {
 public:
  /// Creates the folder, and the files empty.
  /// @throws InputError if it cannot be written, or if another run is writing there.
  StagedFiles(const Communicator& comm, std::filesystem::path folder, std::vector<std::string> names);
  ~StagedFiles();
  StagedFiles(const StagedFiles&) = delete;
  StagedFiles& operator=(const StagedFiles&) = delete;

  [[nodiscard]] bool has(const std::string& name) const { return std::ranges::count(names_, name) > 0; }
  /// Where to write `name` for now.
  [[nodiscard]] std::filesystem::path path(const std::string& name) const;
  void commit();

 private:
  void prepare();

  Communicator comm_;
  std::filesystem::path folder_;
  std::vector<std::string> names_;
  int lock_ = -1;
  bool made_folder_ = false;
};

}  // namespace spotwise
