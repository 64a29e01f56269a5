#include "base/views.hpp"

#include <sys/mman.h>

#include <cmath>
#include <cstring>
#include <memory>

#include "base/host_tasks.hpp"

namespace spotwise {
namespace {

template <class T>
Array<const T> borrow_array(const std::vector<T>& values) {
  if (device::is_separate()) return to_device("spotwise::base::borrowed", values);
  return Array<const T>(values.data(), values.size());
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

void fail_to_allocate(const std::string& label, double bytes) {
  throw std::runtime_error("out of " + std::string(device::is_separate() ? "GPU " : "") +
                           "memory: " + std::to_string(std::llround(bytes / 1e6)) + " MB more are needed for " + label +
                           "; use more ranks");
}

Matrix allocate_matrix(const std::string& label, Index rows, Index columns) {
  try {
    Matrix matrix(Kokkos::view_alloc(label, Kokkos::WithoutInitializing), rows, columns);
    if (!device::is_separate()) prefer_huge_pages(matrix.data(), matrix.span() * sizeof(Real));
    return matrix;
  } catch (const std::exception&) {
    fail_to_allocate(label, static_cast<double>(rows * columns) * sizeof(Real));
  }
}

Matrix zero_matrix(const std::string& label, Index rows, Index columns) {
  Matrix matrix = allocate_matrix(label, rows, columns);
  device::start_zeroing(matrix.data(), rows * columns * sizeof(Real));
  return matrix;
}

Matrix to_device(const std::string& label, const Table& table, Index padding) {
  Table padded(table.rows, round_up(table.columns, padding));
  for (Index i = 0; i < table.rows; ++i)
    std::copy_n(table.row(i).data(), table.columns, padded.values.data() + i * padded.columns);
  Matrix matrix = allocate_matrix(label, padded.rows, padded.columns);
  device::copy(matrix.data(), padded.values.data(), padded.values.size() * sizeof(Real));
  return matrix;
}

Table to_host(const Matrix& matrix) {
  // The rows of a column slice have gaps between them, which are copied too and then closed.
  Table table(num_rows(matrix), pitch(matrix));
  const Index columns = table.columns = num_columns(matrix);
  if (table.rows * columns > 0) {
    device::copy(table.values.data(), matrix.data(), ((table.rows - 1) * pitch(matrix) + columns) * sizeof(Real));
  }
  for (Index i = 1; i < table.rows && pitch(matrix) > columns; ++i) {
    std::memmove(table.values.data() + i * columns, table.values.data() + i * pitch(matrix), columns * sizeof(Real));
  }
  table.values.resize(table.rows * columns);
  return table;
}

template <class T>
Array<const T> RowFeeder::Channel<T>::send(const std::vector<T>& values) {
  if (array.size() < values.size()) array = allocate_array<T>("spotwise::base::fed", std::ssize(values) * 5 / 4);
  T* staged = pinned.reserve<T>(values.size());
  run_host_tasks({0, std::ssize(values)}, 1 << 18,
                 [&](Range piece) { std::copy_n(&values[piece.begin], piece.size(), staged + piece.begin); });
  device::start_copy(array.data(), staged, values.size() * sizeof(T));
  return Array<const T>(array.data(), values.size());
}

SparseMatrix RowFeeder::feed(const SparseRows& rows) {
  if (!device::is_separate()) return borrow(rows);
  return {rows.num_columns, offsets_.send(rows.offsets), columns_.send(rows.columns), values_.send(rows.values)};
}

Matrix borrow(const Table& table) {
  if (device::is_separate()) return to_device("spotwise::base::borrowed", table);
  return Matrix(const_cast<Real*>(table.values.data()), table.rows, table.columns);
}

SparseMatrix borrow(const SparseRows& rows) {
  return {rows.num_columns, borrow_array(rows.offsets), borrow_array(rows.columns), borrow_array(rows.values)};
}

SparseMatrix to_device(const std::string& label, const SparseRows& rows) {
  return {rows.num_columns, to_device(label, rows.offsets), to_device(label, rows.columns),
          to_device(label, rows.values)};
}

SparseRows to_host(const SparseMatrix& matrix) {
  SparseRows rows(matrix.num_columns);
  rows.offsets = to_host(matrix.offsets);
  rows.columns = to_host(matrix.columns);
  rows.values = to_host(matrix.values);
  return rows;
}

}  // namespace spotwise
