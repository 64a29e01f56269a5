#include "formats/output/folder_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <condition_variable>
#include <fstream>
#include <random>

#include "base/error.hpp"

namespace spotwise {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr auto file_name = ".spotwise-lock";
constexpr auto beat_interval = 1s;
constexpr int beats_to_wait = 8;

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

/// Opened anew each time, which is when NFS looks for changes.
std::string read_whole(const fs::path& path) {
  std::string text;
  std::getline(std::ifstream(path), text, '\0');
  return text;
}

bool keeps_changing(const fs::path& path) {
  const std::string before = read_whole(path);
  for (int beat = 0; beat < beats_to_wait; ++beat) {
    std::this_thread::sleep_for(beat_interval);
    if (read_whole(path) != before) return true;
  }
  return false;
}

[[noreturn]] void refuse_as_taken(const fs::path& folder) {
  refuse("another run is writing to {}; wait for it, or choose another --out", folder.string());
}

}  // namespace

FolderLock::FolderLock(const fs::path& folder)
    : path_(folder / file_name), holder_(fmt::format("{} {:08x}", host_name(), std::random_device()())) {
  try {
    take(folder);
  } catch (...) {
    release();
    throw;
  }
  heart_ = std::jthread([this](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any never;
    try {
      for (unsigned number = 1; !never.wait_for(lock, stop, beat_interval, [&] { return stop.stop_requested(); });)
        beat(number++);
    } catch (const std::system_error&) {  // NOLINT(*-empty-catch): the run's own writes will report such a disk
    }
  });
}

FolderLock::~FolderLock() {
  heart_ = {};
  release();
}

std::string FolderLock::holder_of(const fs::path& folder) {
  const std::string text = read_whole(folder / file_name);
  return text.substr(0, text.find('\n'));
}

void FolderLock::take(const fs::path& folder) {
  folder_ = open(folder.c_str(), O_RDONLY | O_CLOEXEC);
  const bool alone_on_node = flock(folder_, LOCK_EX | LOCK_NB) == 0;
  if (!alone_on_node && errno == EWOULDBLOCK) refuse_as_taken(folder);
  file_ = open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file_ < 0 && errno == EEXIST) {
    const bool was_killed_here = alone_on_node && holder_of(folder).starts_with(host_name() + ' ');
    if (!was_killed_here && keeps_changing(path_)) refuse_as_taken(folder);
    unlink(path_.c_str());  // if its holder wakes, it must beat on a file of its own
    file_ = open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file_ < 0 && errno == EEXIST) refuse_as_taken(folder);
  }
  if (file_ < 0) throw std::system_error(errno, std::generic_category());
  beat(0);
}

void FolderLock::release() const {
  if (file_ >= 0) {
    close(file_);
    if (is_held() || holder_of(path_.parent_path()).empty()) unlink(path_.c_str());
  }
  if (folder_ >= 0) close(folder_);
}

void FolderLock::beat(unsigned number) const {
  const std::string text = fmt::format("{}\n{:010}\n", holder_, number);
  if (pwrite(file_, text.data(), text.size(), 0) < 0 || fdatasync(file_) != 0)
    throw std::system_error(errno, std::generic_category());
}

}  // namespace spotwise
