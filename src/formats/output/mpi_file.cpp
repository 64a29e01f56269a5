#include <dirent.h>
#include <fmt/format.h>

#include <array>
#include <optional>

#include "base/parallel/mpi_network.hpp"
#include "formats/output/background_flush.hpp"
#include "formats/output/output_files.hpp"

namespace spotwise {
namespace {

/// Closing is collective, so after an error that only some ranks may have seen it is left to the end of the process.
class MpiFile final : public SharedFile {
 public:
  MpiFile(Communicator comm, const StagedFile& file) : SharedFile(file), comm_(std::move(comm)) {
    comm_.together([&] {
      folder_.reset(opendir(absolute(path()).parent_path().c_str()));
      if (!folder_) throw std::system_error(errno, std::generic_category(), "cannot write " + path().string());
    });
    // ROMIO takes what precedes a colon for a kind of file system, and Open MPI overflows on a long path.
    const std::string alias = fmt::format("/proc/self/fd/{}/{}", dirfd(folder_.get()), path().filename().string());
    const int status = MPI_File_open(mpi_handle(comm_), alias.c_str(), MPI_MODE_WRONLY, MPI_INFO_NULL, &file_);
    comm_.together([&] {
      check(status);
      flush_.emplace(plain_.emplace(path()));
    });
  }

  void close() override {
    const std::array statuses{MPI_File_sync(file_), MPI_File_close(&file_)};
    comm_.together([&] {
      for (const int status : statuses) check(status);
      flush_->stop();
      plain_->close();
    });
  }

 private:
  void put(Index offset, const void* data, std::size_t bytes) const override {
    for_each_piece({0, static_cast<Index>(bytes)}, 1 << 30, [&](Range piece) {
      MPI_Status done{};
      int written = 0;
      check(MPI_File_write_at(file_, offset + piece.begin, static_cast<const char*>(data) + piece.begin,
                              static_cast<int>(piece.size()), MPI_BYTE, &done));
      MPI_Get_count(&done, MPI_BYTE, &written);
      if (written != piece.size()) check(MPI_ERR_IO);  // Open MPI reports a full disk only so
    });
    flush_->request(bytes);
  }

  void check(int status) const {
    if (status == MPI_SUCCESS) return;
    std::array<char, MPI_MAX_ERROR_STRING> text{};
    int length = 0;
    MPI_Error_string(status, text.data(), &length);
    throw std::runtime_error(fmt::format("cannot write {}: {}", path().string(), text.data()));
  }

  Communicator comm_;
  std::unique_ptr<DIR, int (*)(DIR*)> folder_{nullptr, closedir};
  MPI_File file_ = MPI_FILE_NULL;
  std::optional<OutputFile> plain_;  ///< MPI has no way to start the disk without waiting for it.
  mutable std::optional<BackgroundFlush> flush_;
};

}  // namespace

std::unique_ptr<SharedFile> open_mpi_file(const Communicator& comm, const StagedFile& file) {
  return std::make_unique<MpiFile>(comm, file);
}

}  // namespace spotwise
