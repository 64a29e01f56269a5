#pragma once
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "formats/output/output_files.hpp"

namespace spotwise {

/// Hands a file's new pages to the disk from a thread of its own, since even asking blocks once the disk's queue is
/// full. It is only a hint, and the final flush reports any failure.
class BackgroundFlush {
 public:
  /// The file must outlive it.
  explicit BackgroundFlush(const OutputFile& file)
      : thread_([this, &file](const std::stop_token& stop) {
          while (take_request(stop)) written_ > most_cached_bytes ? file.release_cache() : file.start_flush();
        }) {}

  /// After writing so many bytes.
  void request(std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    written_ += static_cast<Index>(bytes);
    requested_ = true;
    changed_.notify_one();
  }

  void stop() { thread_ = std::jthread(); }

 private:
  bool take_request(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, stop, [this] { return requested_; });
    requested_ = false;
    return !stop.stop_requested();
  }

  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool requested_ = false;
  std::atomic<Index> written_ = 0;
  std::jthread thread_;  ///< Last, as it uses the others.
};

}  // namespace spotwise
