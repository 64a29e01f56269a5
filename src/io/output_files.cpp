#include "spotwise/io/output_files.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "spotwise/core/error.hpp"

namespace spotwise {

namespace fs = std::filesystem;

SharedFile::SharedFile(fs::path path)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail();
}

SharedFile::~SharedFile() { close(descriptor_); }

void SharedFile::fail() const {
  throw std::system_error(errno, std::generic_category(), "cannot write " + path_.string());
}

void SharedFile::write(Index offset, const void* data, std::size_t bytes) const {
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t written =
        pwrite(descriptor_, static_cast<const char*>(data) + done, bytes - done, offset + static_cast<Index>(done));
    if (written < 0) fail();
    done += written;
  }
}

void SharedFile::start_flush() const {
  sync_file_range(descriptor_, 0, 0, SYNC_FILE_RANGE_WRITE);  // a hint: flush() reports any failure
}

void SharedFile::flush() const {
  if (fdatasync(descriptor_) != 0) fail();
}

StagedFiles::StagedFiles(const Communicator& comm, fs::path folder, std::vector<std::string> names)
    : comm_(comm), folder_(std::move(folder)), names_(std::move(names)) {
  comm_.on_root([&] {
    try {
      prepare();
    } catch (const std::system_error& error) {
      refuse("cannot write to the folder {}: {}", folder_.string(), error.code().message());
    }
  });
}

void StagedFiles::prepare() {
  made_folder_ = fs::create_directories(folder_);
  lock_ = open(folder_.c_str(), O_RDONLY | O_CLOEXEC);
  // A file system without locks fails in another way, and goes unguarded.
  if (flock(lock_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    refuse("another run is writing to {}; wait for it, or choose another --out", folder_.string());
  }
  for (const std::string& name : names_) {
    if (fs::is_directory(folder_ / name)) refuse("{} is a folder, where a result must go", (folder_ / name).string());
  }
  for (const std::string& name : names_) {
    fs::remove(path(name));
    const SharedFile created(path(name));
  }
}

StagedFiles::~StagedFiles() {
  if (!comm_.is_root()) return;
  std::error_code ignored;
  for (const std::string& name : names_) fs::remove(path(name), ignored);
  if (made_folder_) fs::remove(folder_, ignored);  // only if it is empty
  close(lock_);
}

fs::path StagedFiles::path(const std::string& name) const { return folder_ / ("." + name + ".partial"); }

void StagedFiles::commit() {
  comm_.together([&] {
    for (const std::string& name : names_) SharedFile(path(name)).flush();
  });
  comm_.on_root([&] {
    fs::remove(folder_ / names_.back());
    for (const std::string& name : names_) fs::rename(path(name), folder_ / name);
  });
}

}  // namespace spotwise
