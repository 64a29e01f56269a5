#pragma once
#include <filesystem>
#include <set>
#include <vector>

namespace spotwise {

/// Every reader calls this before it opens an input, and on opening for what it will read later if that is there. A
/// folder stands for all within it.
/// @throws InputError for a pipe, as inputs are read several times, and opening one may wait for ever.
void note_input(const std::filesystem::path& path);

/// While it lives, it sees what this thread notes. So a job's fingerprint cannot lack a file that the job reads.
class InputWatch {
 public:
  /// Lists them.
  InputWatch();
  /// Allows only these, and throws std::logic_error at any other.
  explicit InputWatch(const std::vector<std::filesystem::path>& allowed);
  ~InputWatch();
  InputWatch(const InputWatch&) = delete;
  InputWatch& operator=(const InputWatch&) = delete;

  /// Once each, as they first came.
  [[nodiscard]] const std::vector<std::filesystem::path>& listed() const { return listed_; }

 private:
  friend void note_input(const std::filesystem::path& path);
  void see(const std::filesystem::path& path);

  InputWatch* outer_;
  bool closed_ = false;
  std::vector<std::filesystem::path> listed_;
  std::set<std::filesystem::path> known_;
};

}  // namespace spotwise
