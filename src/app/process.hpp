#pragma once
#include <exception>

#include "spotwise/context.hpp"

namespace spotwise {

/// What a program has one of, and a library leaves to its caller: it starts and stops MPI, in a build that has it.
/// Without a launcher the process is a job of one rank.
class Process {
 public:
  Process();
  ~Process();  // NOLINT(*-trivially-destructible): only without MPI
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  /// For all the job's ranks, with the terminal's log.
  /// @throws InputError if a launcher has started several processes of a build without MPI.
  [[nodiscard]] ContextOptions options() const;
  [[nodiscard]] bool is_root() const { return rank_ == 0; }

  /// Reports an exception that ended this rank's work, and returns the exit status. If all ranks failed, one speaks.
  /// If the others are still working, and would wait for this one for ever, it speaks and aborts the job.
  [[nodiscard]] int fail(const std::exception& error) const;

 private:
  int rank_ = 0;
  /// A communicator that only ranks that have failed use, so its calls cannot match those of ranks that still work.
  [[maybe_unused]] int failed_ranks_ = 0;
};

[[nodiscard]] inline int exit_status(const std::exception& error) {
  return dynamic_cast<const InputError*>(&error) != nullptr ? 2 : 1;
}

[[nodiscard]] inline const char* message_of(const std::exception& error) {
  return dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "out of memory" : error.what();
}

}  // namespace spotwise
