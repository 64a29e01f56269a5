#pragma once
#include "base/views.hpp"

namespace spotwise {

/// Lends a table to kernels that write to it, and has their results once it ends.
class ChangedTable {
 public:
  explicit ChangedTable(Table& table) : table_(table), matrix_(borrow(table)) {}
  ~ChangedTable() noexcept(false) {
    if (device::is_separate() && std::uncaught_exceptions() == 0)
      device::copy(table_.values.data(), matrix_.data(), table_.values.size() * sizeof(Real));
  }
  ChangedTable(const ChangedTable&) = delete;
  ChangedTable& operator=(const ChangedTable&) = delete;

  [[nodiscard]] const Matrix& matrix() const { return matrix_; }

 private:
  Table& table_;
  Matrix matrix_;
};

}  // namespace spotwise
