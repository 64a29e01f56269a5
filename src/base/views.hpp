#pragma once
#include <Kokkos_Core.hpp>

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "base/device.hpp"
#include "base/host_arrays.hpp"

namespace spotwise {

using ExecSpace = Kokkos::DefaultExecutionSpace;
using MemorySpace = ExecSpace::memory_space;
inline constexpr bool host_memory = std::is_same_v<MemorySpace, Kokkos::HostSpace>;

#ifdef KOKKOS_ENABLE_CUDA
/// On the kernels' stream.
[[nodiscard]] const ExecSpace& kernel_space();
/// Kokkos does not notice a kernel that the GPU has refused to start.
void check_launch();
#else
[[nodiscard]] inline ExecSpace kernel_space() { return {}; }
inline void check_launch() {}
#endif

template <class T>
using Array = Kokkos::View<T*, Kokkos::LayoutRight, MemorySpace>;
using Vector = Array<Real>;
/// Row-major on every back end. A slice of columns keeps its parent's row stride.
using Matrix = Kokkos::View<Real**, Kokkos::LayoutRight, MemorySpace>;

/// Row pitches that are multiples of this let every SIMD width run without a remainder.
inline constexpr Index simd_padding = 16;

KOKKOS_INLINE_FUNCTION Index num_rows(const Matrix& m) { return static_cast<Index>(m.extent(0)); }
KOKKOS_INLINE_FUNCTION Index num_columns(const Matrix& m) { return static_cast<Index>(m.extent(1)); }
KOKKOS_INLINE_FUNCTION Index pitch(const Matrix& m) { return static_cast<Index>(m.stride(0)); }
KOKKOS_INLINE_FUNCTION Real* row_of(const Matrix& m, Index row) { return m.data() + row * pitch(m); }

[[nodiscard]] Matrix slice_rows(const Matrix& m, Range rows);
[[nodiscard]] Matrix slice_columns(const Matrix& m, Range columns);

/// A matrix whose values are not set. Labels read "spotwise::topic::what".
[[nodiscard]] Matrix allocate_matrix(const std::string& label, Index rows, Index columns);
[[nodiscard]] Matrix zero_matrix(const std::string& label, Index rows, Index columns);

/// Kokkos reports a failed allocation in its own terms; this throws one in the user's.
[[noreturn]] void fail_to_allocate(const std::string& label, double bytes);

template <class T>
[[nodiscard]] Array<T> allocate_array(const std::string& label, Index size) {
  try {
    return Array<T>(Kokkos::view_alloc(label, Kokkos::WithoutInitializing), size);
  } catch (const std::exception&) {
    fail_to_allocate(label, static_cast<double>(size * sizeof(T)));
  }
}

template <class T>
[[nodiscard]] Array<T> zero_array(const std::string& label, Index size) {
  auto array = allocate_array<T>(label, size);
  device::start_zeroing(array.data(), size * sizeof(T));
  return array;
}

template <class T>
[[nodiscard]] Array<T> to_device(const std::string& label, const std::vector<T>& values) {
  auto array = allocate_array<T>(label, std::ssize(values));
  device::copy(array.data(), values.data(), values.size() * sizeof(T));
  return array;
}

template <class T>
[[nodiscard]] std::vector<std::remove_const_t<T>> to_host(const Array<T>& array) {
  std::vector<std::remove_const_t<T>> values(array.size());
  device::copy(values.data(), array.data(), values.size() * sizeof(T));
  return values;
}

/// Lets the host work on a run of device memory: through a pinned copy, or in place where there is only one memory.
template <class T>
class HostWindow {
 public:
  /// Its values are not set.
  [[nodiscard]] T* open(T* memory, Index count) {
    memory_ = memory;
    bytes_ = count * sizeof(T);
    return host_ = device::is_separate() ? pinned_.reserve<T>(count) : memory;
  }
  [[nodiscard]] T* read(T* memory, Index count) {
    if (open(memory, count) != memory) device::copy(host_, memory, bytes_);
    return host_;
  }
  void write_back() const {
    if (host_ != memory_) device::copy(memory_, host_, bytes_);
  }

 private:
  device::PinnedBuffer pinned_;
  T* memory_ = nullptr;
  T* host_ = nullptr;
  std::size_t bytes_ = 0;
};

/// Copies `table`, widened with zeros to a multiple of `padding` columns.
[[nodiscard]] Matrix to_device(const std::string& label, const Table& table, Index padding = 1);
[[nodiscard]] Table to_host(const Matrix& matrix);
/// For kernels to read. On CPUs it refers to the memory of `table`, which must therefore outlive it.
[[nodiscard]] Matrix borrow(const Table& table);
Matrix borrow(Table&&) = delete;

/// SparseRows, where kernels can reach them.
struct SparseMatrix {
  Index num_columns = 0;
  Array<const Index> offsets;
  Array<const SmallIndex> columns;
  Array<const Real> values;

  [[nodiscard]] KOKKOS_INLINE_FUNCTION Index rows() const { return static_cast<Index>(offsets.extent(0)) - 1; }
};

/// On CPUs the result refers to the memory of `rows`, which must therefore outlive it.
[[nodiscard]] SparseMatrix borrow(const SparseRows& rows);
SparseMatrix borrow(SparseRows&&) = delete;

[[nodiscard]] SparseMatrix to_device(const std::string& label, const SparseRows& rows);

/// Not of a slice.
[[nodiscard]] SparseRows to_host(const SparseMatrix& matrix);

/// Borrows one batch of rows after another without waiting for the device, through buffers that it keeps.
class RowFeeder {
 public:
  /// The device must be done with the last batch.
  [[nodiscard]] SparseMatrix feed(const SparseRows& rows);

 private:
  template <class T>
  struct Channel {
    device::PinnedBuffer pinned;
    Array<T> array;

    Array<const T> send(const std::vector<T>& values);
  };

  Channel<Index> offsets_;
  Channel<SmallIndex> columns_;
  Channel<Real> values_;
};

[[nodiscard]] SparseMatrix slice_rows(SparseMatrix matrix, Range rows);

}  // namespace spotwise
