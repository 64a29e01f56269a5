#include "formats/output/output_files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

namespace spotwise {

namespace fs = std::filesystem;

OutputFile::OutputFile(fs::path path)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail();
}

OutputFile::~OutputFile() noexcept(false) {
  if (close(descriptor_) != 0 && std::uncaught_exceptions() == errors_under_way_) fail();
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

void OutputFile::flush() const {
  if (fdatasync(descriptor_) != 0) fail();
}

SharedFile::SharedFile(const Communicator& comm, fs::path path) : comm_(comm), path_(std::move(path)) {
  if (comm_.size() == 1) {
    alone_.emplace(path_);
    return;
  }
  const int status = MPI_File_open(comm_.handle(), path_.c_str(), MPI_MODE_WRONLY, MPI_INFO_NULL, &shared_);
  comm_.together([&] { check(status); });
}

// Closing is collective, so after an error that only some ranks may have seen it is left to the end of the process.
SharedFile::~SharedFile() noexcept(false) = default;

void SharedFile::check(int status) const {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw std::runtime_error(fmt::format("cannot write {}: {}", path_.string(), text.data()));
}

void SharedFile::write(Index offset, const void* data, std::size_t bytes) const {
  if (alone_) {
    alone_->write(offset, data, bytes);
    return alone_->start_flush();
  }
  for_each_piece({0, static_cast<Index>(bytes)}, 1 << 30, [&](Range piece) {
    MPI_Status done{};
    int written = 0;
    check(MPI_File_write_at(shared_, offset + piece.begin, static_cast<const char*>(data) + piece.begin,
                            static_cast<int>(piece.size()), MPI_BYTE, &done));
    MPI_Get_count(&done, MPI_BYTE, &written);
    if (written != piece.size()) check(MPI_ERR_IO);  // Open MPI reports a full disk only so
  });
}

void SharedFile::close() {
  if (alone_) return alone_->flush();
  const std::array statuses{MPI_File_sync(shared_), MPI_File_close(&shared_)};
  comm_.together([&] {
    for (const int status : statuses) check(status);
  });
}

}  // namespace spotwise
