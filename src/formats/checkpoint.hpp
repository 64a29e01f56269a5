#pragma once
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <map>
#include <span>
#include <string>

#include "base/parallel/communicator.hpp"

namespace spotwise {

/// All that a job's result depends on, under the names that a user knows it by.
using Fingerprint = std::map<std::string, std::string>;

/// A file's size, time of change and a checksum of pieces from all over it. Its path is no part of this.
[[nodiscard]] std::string fingerprint_file(const std::filesystem::path& file);

/// Eight hexadecimal digits that change with any of it.
[[nodiscard]] std::string digest(const Fingerprint& fingerprint);

/// Numbered records of at most one size, which any rank or thread may save or load at any time. Each ends in a
/// checksum, so one that a kill or a crash cut short is simply not there.
class RecordStore {
 public:
  /// Records saved under another `key` do not load.
  RecordStore(std::filesystem::path stem, Index record_bytes, const std::string& key);

  /// @throws std::system_error if the disk is full.
  void save(Index number, std::initializer_list<std::span<const std::byte>> parts) const;
  /// Fills `parts`, which must have the sizes that were saved. If it returns false, they hold anything.
  [[nodiscard]] bool load(Index number, std::initializer_list<std::span<std::byte>> parts) const;

 private:
  [[nodiscard]] std::filesystem::path file_of(Index number) const;
  [[nodiscard]] Index offset_of(Index number) const;

  std::filesystem::path stem_;
  Index stride_;
  std::uint32_t seed_;
};

/// The folder in which a job keeps its finished work until its results are whole. Construction, begin() and remove()
/// are collective.
class CheckpointFolder {
 public:
  /// Changes nothing on disk.
  /// @throws InputError if `resume` is set, and `out` holds a checkpoint of another job or format.
  CheckpointFolder(const Communicator& comm, const std::filesystem::path& out, Fingerprint job, bool resume);

  /// Whether it holds earlier work of this job.
  [[nodiscard]] bool resumed() const { return resumed_; }
  [[nodiscard]] bool is_open() const { return resumed_ || begun_; }
  [[nodiscard]] std::string job_digest() const { return digest(job_); }
  [[nodiscard]] std::filesystem::path path(const std::string& name) const { return folder_ / name; }
  [[nodiscard]] RecordStore records(const std::string& name, Index record_bytes) const;

  /// Replaces whatever the folder holds by the files that `write` puts in it on the root, and then marks it as this
  /// job's. Call it once there is work to save, unless it is_open().
  void begin(const std::function<void()>& write);
  void remove();
  /// Removes what this run began, when its input has proved bad. Not collective.
  void abandon();

 private:
  [[nodiscard]] bool holds_this_job() const;

  Communicator comm_;
  std::filesystem::path folder_;
  Fingerprint job_;
  bool resumed_ = false;
  bool begun_ = false;
};

}  // namespace spotwise
