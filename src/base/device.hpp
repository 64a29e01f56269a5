#pragma once
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

// Where the kernels run. The build links one version: the host itself, or a CUDA GPU. Copies and kernels are ordered
// within their stream, and only there. Freeing memory waits for both streams, as cudaFree does, so an array need not
// outlive the launch of a kernel that uses it.
namespace spotwise::device {

/// The identities of the devices that this process sees, by their numbers.
/// @throws std::runtime_error if there is none.
[[nodiscard]] std::vector<std::string> visible();
/// @throws std::runtime_error if the build is not for that device's architecture.
void require_usable(int number);

/// Lets the calling thread use the GPU that Kokkos was started on, as CUDA starts every thread on the first.
void attach();
/// Once Kokkos has started. The host has an empty identity, and no two GPUs have the same.
[[nodiscard]] std::string name();
[[nodiscard]] std::string identity();

/// Whether its memory is apart from the host's.
[[nodiscard]] bool is_separate();
[[nodiscard]] double free_bytes();

enum class Stream : std::uint8_t {
  kernels,
  halo,  ///< For what goes between ranks, so that kernels can run meanwhile.
};

/// For other libraries.
[[nodiscard]] void* handle(Stream stream);
[[nodiscard]] bool is_idle(Stream stream);
void wait(Stream stream = Stream::kernels);
/// What `later` is given from now on comes after all that `earlier` has been given so far. The host does not wait.
void follow(Stream later, Stream earlier);

/// Either side may be the host's. Host memory must stay as it is until the stream is next idle.
void start_copy(void* to, const void* from, std::size_t bytes, Stream stream = Stream::kernels);
void start_zeroing(void* memory, std::size_t bytes, Stream stream = Stream::kernels);
/// Notes what `work` puts on the kernels' stream without running it, and returns a function that launches all of that
/// at once. The work must not wait, allocate or free. Without a GPU, or under a Kokkos tool, this returns `work`
/// itself.
[[nodiscard]] std::function<void()> record(const std::function<void()>& work);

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
