#pragma once
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/index.hpp"

namespace spotwise {

/// A context's threads, and its kernels' scratch memory. Kernels are launched deep inside the methods, so they find
/// these through the calling thread, which holds a Lease for the length of a call.
class Workers {
 public:
  /// Starts Kokkos on that device, unless it is running. Kokkos cannot start twice, so it runs until the process ends.
  Workers(Index threads, int device);
  ~Workers();
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

  [[nodiscard]] Index threads() const { return threads_; }

  /// Holds the CPU kernels to at most `width` lanes, so that tests can reach every variant. At 1 they run as on a GPU.
  void limit_simd_width(int width);
  /// Floats in a vector register, as the kernels use them: 16 (AVX-512), 8 (AVX2), 4 (other CPUs) or 1 (teams).
  [[nodiscard]] int simd_width() const { return simd_width_; }

  /// Device memory that lasts until the next call.
  [[nodiscard]] Real* scratch(Index floats);
  /// Calls `task(worker)` for each of `count` workers, on the host's threads. It must not throw.
  void run(const char* label, Index count, const std::function<void(Index)>& task);

  /// Those that this thread works for.
  [[nodiscard]] static Workers& current();

  class Lease {
   public:
    explicit Lease(Workers& workers);
    ~Lease();
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;

   private:
    std::unique_lock<std::recursive_mutex> gpu_;
    Workers* before_;
    int openmp_threads_before_;
    int pool_before_;
  };

 private:
  struct Resources;

  Index threads_;
  int simd_width_ = 0;
  std::unique_ptr<Resources> resources_;
};

/// The threads of the current Workers, or 1 outside any call.
[[nodiscard]] Index host_threads();

/// The name of the Kokkos back end that runs the kernels.
[[nodiscard]] std::string back_end();

/// Under OMP_PROC_BIND or OMP_PLACES, OpenMP has tied the main thread to one of these before the program starts.
[[nodiscard]] std::vector<int> cores_of_openmp_places();

}  // namespace spotwise
