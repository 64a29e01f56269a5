#include "formats/output/output_files.hpp"

#include <fcntl.h>
#include <libdeflate.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "formats/output/background_flush.hpp"

namespace spotwise {
namespace {

namespace fs = std::filesystem;

class LoneFile final : public SharedFile {
 public:
  explicit LoneFile(const StagedFile& file) : SharedFile(file), file_(file.path) {}

  void close() override {
    flush_.stop();
    file_.flush();
    file_.close();
  }

 private:
  void put(Index offset, const void* data, std::size_t bytes) const override {
    file_.write(offset, data, bytes);
    flush_.request(bytes);
  }

  OutputFile file_;
  mutable BackgroundFlush flush_{file_};
};

}  // namespace

OutputFile::OutputFile(fs::path path)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail();
}

OutputFile::~OutputFile() noexcept(false) {
  if (descriptor_ >= 0 && ::close(descriptor_) != 0 && std::uncaught_exceptions() == errors_under_way_) fail();
}

void OutputFile::close() {
  if (::close(std::exchange(descriptor_, -1)) != 0) fail();
}

void OutputFile::fail() const {
  throw std::system_error(errno, std::generic_category(), "cannot write " + path_.string());
}

void OutputFile::write(Index offset, const void* data, std::size_t bytes) const {
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t written =
        pwrite(descriptor_, static_cast<const char*>(data) + done, bytes - done, offset + static_cast<Index>(done));
    if (written < 0) fail();
    done += written;
  }
}

void OutputFile::start_flush() const {
  sync_file_range(descriptor_, 0, 0, SYNC_FILE_RANGE_WRITE);  // a hint: flush() reports any failure
}

void OutputFile::release_cache() const { posix_fadvise(descriptor_, 0, 0, POSIX_FADV_DONTNEED); }

void OutputFile::flush() const {
  if (fdatasync(descriptor_) != 0) fail();
}

void SharedFile::write(Index offset, const void* data, std::size_t bytes) const {
  if (bytes == 0) return;
  put(offset, data, bytes);
  file_.note_sum({offset, offset + static_cast<Index>(bytes)}, libdeflate_crc32(0, data, bytes));
}

std::unique_ptr<SharedFile> open_shared_file(const Communicator& comm, const StagedFile& file) {
  return comm.size() == 1 ? std::make_unique<LoneFile>(file) : open_mpi_file(comm, file);
}

}  // namespace spotwise
