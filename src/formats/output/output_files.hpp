#pragma once
#include <filesystem>
#include <memory>
#include <string_view>

#include "base/parallel/communicator.hpp"

namespace spotwise {

/// A file that the threads of one process write. Failures throw std::system_error.
class OutputFile {
 public:
  /// Creates it if need be, and leaves what it holds.
  explicit OutputFile(std::filesystem::path path);
  /// Closing is where NFS and quotas report a failed write, so this throws too, unless an error is on its way already.
  ~OutputFile() noexcept(false);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  [[nodiscard]] int descriptor() const { return descriptor_; }
  void write(Index offset, const void* data, std::size_t bytes) const;
  void write(Index offset, std::string_view text) const { write(offset, text.data(), text.size()); }
  /// Starts the disk on what has been written, so that flush() has less to wait for.
  void start_flush() const;
  /// Waits until the writes are on disk.
  void flush() const;
  /// For an owner whose own end must not throw. Nothing may be written afterwards.
  void close();

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  int descriptor_;
  int errors_under_way_ = std::uncaught_exceptions();
};

/// An existing file in which each rank writes places of its own, from its main thread. Several ranks go through MPI-IO,
/// as plain writes from two nodes to one page of an NFS file can undo each other. Opening and close() are
/// collective.
class SharedFile {
 public:
  virtual ~SharedFile() noexcept(false) = default;

  virtual void write(Index offset, const void* data, std::size_t bytes) const = 0;
  void write(Index offset, std::string_view text) const { write(offset, text.data(), text.size()); }
  virtual void close() = 0;
};

[[nodiscard]] std::unique_ptr<SharedFile> open_shared_file(const Communicator& comm, const std::filesystem::path& path);

/// What that gives several ranks.
[[nodiscard]] std::unique_ptr<SharedFile> open_mpi_file(const Communicator& comm, const std::filesystem::path& path);

}  // namespace spotwise
