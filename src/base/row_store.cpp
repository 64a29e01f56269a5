#include "base/row_store.hpp"

namespace spotwise {

RowStore::RowStore(Index rows, Index columns, const Workspace& space)
    : rows_(rows), columns_(columns), bytes_(space.stash) {
  bytes_.grow(bytes_of(rows));
}

void RowStore::write(Range rows, const Real* values) {
  bytes_.write(bytes_of(rows.begin), std::as_bytes(std::span(values, rows.size() * columns_)));
}

void RowStore::read(Range rows, Real* values) const {
  const std::span out(values, rows.size() * columns_);
  if (lent_ == nullptr) return bytes_.read(bytes_of(rows.begin), std::as_writable_bytes(out));
  std::copy_n(lent_->values.data() + rows.begin * columns_, out.size(), values);
}

Table& RowStore::read(Range rows, Table& piece) const {
  read(rows, reshape(piece, rows.size(), columns_).values.data());
  return piece;
}

Table RowStore::select(std::span<const Index> listed) const {
  Table table(std::ssize(listed), columns_);
  for (Index i = 0; i < table.rows; ++i) read({listed[i], listed[i] + 1}, table.values.data() + i * columns_);
  return table;
}

Table RowStore::load() const {
  Table table;
  read({0, rows_}, table);
  return table;
}

void RowStore::release_before(Index row) {
  if (lent_ == nullptr) released_ = bytes_.release({released_, bytes_of(row)});
}

void RowStore::release(Range rows) {
  if (lent_ == nullptr) bytes_.release({bytes_of(rows.begin), bytes_of(rows.end)});
}

}  // namespace spotwise
