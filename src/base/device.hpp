#pragma once
#include <cstddef>
#include <memory>
#include <string>

// Where the kernels run. The build links one version: the host itself, or a CUDA GPU. The tests have a third, whose
// memory the host cannot touch. All copies and kernels are ordered on one stream.
namespace spotwise::device {

/// The GPU for the rank that has this place on its node.
/// @throws std::runtime_error if there is none.
[[nodiscard]] int choose(int place_on_node);

/// Once Kokkos has started. The host has an empty identity, and no two GPUs have the same.
[[nodiscard]] std::string name();
[[nodiscard]] std::string identity();

/// Whether its memory is apart from the host's.
[[nodiscard]] bool is_separate();
[[nodiscard]] double free_bytes();
/// Unused memory to leave on both sides of each array, for a checker.
[[nodiscard]] std::size_t guard_bytes();

/// The kernels' stream, for other libraries.
[[nodiscard]] void* stream();
[[nodiscard]] bool is_idle();
void wait();

/// Either side may be the host's. Host memory must stay as it is until the device is next idle.
void start_copy(void* to, const void* from, std::size_t bytes);

void start_zeroing(void* memory, std::size_t bytes);

inline void copy(void* to, const void* from, std::size_t bytes) {
  start_copy(to, from, bytes);
  wait();
}

/// Host memory that can be copied while the host does other work.
[[nodiscard]] std::shared_ptr<void> allocate_pinned(std::size_t bytes);

/// Such memory, which grows as needed and does not keep its contents then.
class PinnedBuffer {
 public:
  template <class T>
  [[nodiscard]] T* reserve(std::size_t count) {
    if (count * sizeof(T) > bytes_) memory_ = allocate_pinned(bytes_ = count * sizeof(T) * 5 / 4);
    return static_cast<T*>(memory_.get());
  }

 private:
  std::shared_ptr<void> memory_;
  std::size_t bytes_ = 0;
};

}  // namespace spotwise::device
