#pragma once
#include <filesystem>
#include <string>
#include <thread>

namespace spotwise {

/// Keeps other runs out of a folder. The system's lock on it may hold on one node only, so the holder also keeps
/// changing a file there; one that stays still was a killed run's.
class FolderLock {
 public:
  /// @throws InputError if another run holds it, and std::system_error if the folder cannot be written.
  explicit FolderLock(const std::filesystem::path& folder);
  ~FolderLock();
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;

  /// The host's name and a random number.
  [[nodiscard]] const std::string& holder() const { return holder_; }
  [[nodiscard]] bool is_held() const { return holder_of(path_.parent_path()) == holder_; }
  /// What holder() is for the lock that this process sees there; empty if it sees none.
  [[nodiscard]] static std::string holder_of(const std::filesystem::path& folder);

 private:
  void take(const std::filesystem::path& folder);
  void release() const;
  void beat(unsigned number) const;

  std::filesystem::path path_;
  std::string holder_;
  int folder_ = -1;
  int file_ = -1;
  std::jthread heart_;
};

}  // namespace spotwise
