#include "spotwise/core/views.hpp"

#include <sys/mman.h>

#include <memory>

namespace spotwise {
namespace {

template <class T>
Array<const T> borrow_array(const std::vector<T>& values) {
  return Kokkos::create_mirror_view_and_copy(MemorySpace(), HostSpan<const T>(values.data(), values.size()));
}

/// First touching an atlas's matrices in 4 KiB pages costs more than the kernels that fill them.
void prefer_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  if (std::align(huge_page, huge_page, start, bytes) != nullptr) {
    madvise(start, bytes / huge_page * huge_page, MADV_HUGEPAGE);
  }
#endif
}

}  // namespace

Matrix slice_rows(const Matrix& m, Range rows) {
  return Kokkos::subview(m, std::pair(rows.begin, rows.end), std::pair(Index{0}, num_columns(m)));
}

Matrix slice_columns(const Matrix& m, Range columns) {
  return Kokkos::subview(m, std::pair(Index{0}, num_rows(m)), std::pair(columns.begin, columns.end));
}

SparseMatrix slice_rows(SparseMatrix matrix, Range rows) {
  matrix.offsets = Kokkos::subview(matrix.offsets, std::pair(rows.begin, rows.end + 1));
  return matrix;
}

Matrix allocate_matrix(const std::string& label, Index rows, Index columns) {
  Matrix matrix(Kokkos::view_alloc(label, Kokkos::WithoutInitializing), rows, columns);
  if (host_memory) prefer_huge_pages(matrix.data(), matrix.span() * sizeof(Real));
  return matrix;
}

Matrix to_device(const std::string& label, const Table& table, Index padding) {
  Matrix matrix = allocate_matrix(label, table.rows, round_up(table.columns, padding));
  const auto staged = Kokkos::create_mirror_view(matrix);
  for (Index i = 0; i < table.rows; ++i) {
    for (Index j = 0; j < num_columns(matrix); ++j) staged(i, j) = j < table.columns ? table(i, j) : 0;
  }
  Kokkos::deep_copy(matrix, staged);
  return matrix;
}

Table to_host(const Matrix& matrix) {
  Table table(num_rows(matrix), num_columns(matrix));
  if (table.values.empty()) return table;
  // The rows of a column slice have gaps between them, which a copy between memory spaces cannot skip.
  const Vector whole(matrix.data(), (table.rows - 1) * pitch(matrix) + table.columns);
  const auto staged = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), whole);
  for (Index i = 0; i < table.rows; ++i) std::copy_n(&staged(i * pitch(matrix)), table.columns, &table(i, 0));
  return table;
}

SparseMatrix borrow(const SparseRows& rows) {
  return {rows.num_columns, borrow_array(rows.offsets), borrow_array(rows.columns), borrow_array(rows.values)};
}

SparseMatrix to_device(const std::string& label, const SparseRows& rows) {
  return {rows.num_columns, to_device(label, rows.offsets), to_device(label, rows.columns),
          to_device(label, rows.values)};
}

}  // namespace spotwise
