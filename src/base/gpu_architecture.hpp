#pragma once
#include <stdexcept>
#include <string>

namespace spotwise {

/// Kokkos would abort on a GPU that its kernels were not compiled for. Architectures are compute capabilities times
/// ten, such as 80 for an A100.
/// @throws std::runtime_error that says what to do instead.
inline void require_architecture(const std::string& gpu, int found, int built) {
  if (found / 10 == built / 10 && found >= built) return;
  const auto text = [](int number) { return std::to_string(number / 10) + '.' + std::to_string(number % 10); };
  throw std::runtime_error("this spotwise was built for GPUs of compute capability " + text(built) + ", but the " +
                           gpu + " has " + text(found) + "; build it again with SPOTWISE_CUDA_ARCH=" + text(found) +
                           " scripts/build cuda");
}

}  // namespace spotwise
