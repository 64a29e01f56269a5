#pragma once
#include <filesystem>
#include <memory>
#include <string_view>

#include "base/parallel/communicator.hpp"

namespace spotwise {

/// Output beyond this is not kept in the system's cache. Fresh pages cost more than the writing itself, would push the
/// inputs out, and count towards a job's memory limit.
inline constexpr Index most_cached_bytes = Index{32} << 20;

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
  /// Likewise, and lets the system reuse the pages that are on disk already.
  void release_cache() const;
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

/// Where a result is written for now.
struct StagedFile {
  std::filesystem::path path;
  /// Is told the CRC-32 of the bytes that a SharedFile writes, which saves reading them again.
  std::function<void(Range bytes, std::uint32_t sum)> note_sum = [](Range, std::uint32_t) {};
};

/// An existing file in which each rank writes places of its own, each once, from its main thread. Several ranks go
/// through MPI-IO, as plain writes from two nodes to one page of an NFS file can undo each other. Opening and close()
/// are collective.
class SharedFile {
 public:
  explicit SharedFile(StagedFile file) : file_(std::move(file)) {}
  virtual ~SharedFile() noexcept(false) = default;

  void write(Index offset, const void* data, std::size_t bytes) const;
  void write(Index offset, std::string_view text) const { write(offset, text.data(), text.size()); }
  virtual void close() = 0;

 protected:
  [[nodiscard]] const std::filesystem::path& path() const { return file_.path; }

 private:
  virtual void put(Index offset, const void* data, std::size_t bytes) const = 0;

  StagedFile file_;
};

[[nodiscard]] std::unique_ptr<SharedFile> open_shared_file(const Communicator& comm, const StagedFile& file);

/// What that gives several ranks.
[[nodiscard]] std::unique_ptr<SharedFile> open_mpi_file(const Communicator& comm, const StagedFile& file);

}  // namespace spotwise
