#pragma once
#include <Kokkos_Core.hpp>

#include <algorithm>
#include <string>
#include <vector>

#include "spotwise/core/host_arrays.hpp"

namespace spotwise {

using ExecSpace = Kokkos::DefaultExecutionSpace;
using MemorySpace = ExecSpace::memory_space;
inline constexpr bool host_memory = std::is_same_v<MemorySpace, Kokkos::HostSpace>;

template <class T>
using Array = Kokkos::View<T*, Kokkos::LayoutRight, MemorySpace>;
using Vector = Array<Real>;
/// Row-major on every back end. A slice of columns keeps its parent's row stride.
using Matrix = Kokkos::View<Real**, Kokkos::LayoutRight, MemorySpace>;

/// Row pitches that are multiples of this let every SIMD width run without a remainder.
inline constexpr Index simd_padding = 16;

KOKKOS_INLINE_FUNCTION Index num_rows(const Matrix& m) { return static_cast<Index>(m.extent(0)); }
KOKKOS_INLINE_FUNCTION Index num_columns(const Matrix& m) { return static_cast<Index>(m.extent(1)); }
KOKKOS_INLINE_FUNCTION Index pitch(const Matrix& m) { return static_cast<Index>(m.stride_0()); }
KOKKOS_INLINE_FUNCTION Real* row_of(const Matrix& m, Index row) { return m.data() + row * pitch(m); }

[[nodiscard]] Matrix slice_rows(const Matrix& m, Range rows);
[[nodiscard]] Matrix slice_columns(const Matrix& m, Range columns);

/// A matrix whose values are not set. Labels read "spotwise::topic::what".
[[nodiscard]] Matrix allocate_matrix(const std::string& label, Index rows, Index columns);

template <class T>
[[nodiscard]] Array<T> allocate_array(const std::string& label, Index size) {
  return Array<T>(Kokkos::view_alloc(label, Kokkos::WithoutInitializing), size);
}

template <class T>
using HostSpan = Kokkos::View<T*, Kokkos::LayoutRight, Kokkos::HostSpace, Kokkos::MemoryUnmanaged>;

template <class T>
[[nodiscard]] Array<T> to_device(const std::string& label, const std::vector<T>& values) {
  auto array = allocate_array<T>(label, std::ssize(values));
  Kokkos::deep_copy(array, HostSpan<const T>(values.data(), values.size()));
  return array;
}

template <class T>
[[nodiscard]] std::vector<T> to_host(const Array<T>& array) {
  std::vector<T> values(array.size());
  Kokkos::deep_copy(HostSpan<T>(values.data(), values.size()), array);
  return values;
}

/// Copies `table`, widened with zeros to a multiple of `padding` columns.
[[nodiscard]] Matrix to_device(const std::string& label, const Table& table, Index padding = 1);
[[nodiscard]] Table to_host(const Matrix& matrix);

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

[[nodiscard]] SparseMatrix slice_rows(SparseMatrix matrix, Range rows);

}  // namespace spotwise
