#pragma once
#include <exception>
#include <string>

namespace spotwise {

/// Starts MPI, Kokkos and PETSc, and stops them. A process has one; without a launcher it is a job of one rank.
/// Unless OMP_NUM_THREADS is set, ranks that may run on the same cores share them out as threads.
class Runtime {
 public:
  Runtime();
  ~Runtime();
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

  /// Why no kernel can run, as when a CUDA build finds no GPU; empty if they can.
  [[nodiscard]] const std::string& device_fault() const { return device_fault_; }

  [[nodiscard]] static std::string version();
  /// The name of the Kokkos back end that runs the kernels.
  [[nodiscard]] static std::string back_end();

  /// Reports an exception that ended this rank's work, and returns the exit status. If all ranks failed, one speaks.
  /// If the others are still working, and would wait for this one for ever, it speaks and aborts the job.
  [[nodiscard]] static int fail(const std::exception& error);

 private:
  std::string device_fault_;
};

}  // namespace spotwise
