#include "spotwise/io/stored_matrix.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "array_cursor.hpp"
#include "spotwise/core/error.hpp"

namespace spotwise {
namespace {

constexpr Index most_rows = std::numeric_limits<SmallIndex>::max();
constexpr Index most_columns = 10'000'000;

/// One thread's way into the two long arrays of a compressed matrix.
struct EntryCursor {
  ArrayCursor indices;
  ArrayCursor data;

  explicit EntryCursor(const Hdf5Node& matrix)
      : indices(matrix["indices"], hdf5_type<SmallIndex>()), data(matrix["data"], hdf5_type<Real>()) {}

  void read(Range entries, SparseRows& out) {
    out.columns.resize(entries.size());
    out.values.resize(entries.size());
    indices.read(entries, out.columns.data());
    data.read(entries, out.values.data());
  }
};

RowReader dense_reader(const Hdf5Node& node, Index columns) {
  return [node, columns, dense = std::vector<Real>()](Range rows, SparseRows& out) mutable {
    dense.resize(rows.size() * columns);
    node.read(rows, dense.data());
    out.clear();
    for (Index i = 0; i < rows.size(); ++i) {
      for (Index j = 0; j < columns; ++j) {
        if (dense[i * columns + j] != 0) out.add(j, dense[i * columns + j]);
      }
      out.end_row();
    }
  };
}

}  // namespace

StoredMatrix::StoredMatrix(Hdf5Node node) : node_(std::move(node)) {
  std::vector<Index> shape;
  if (node_.is_group()) {
    const std::string encoding = node_.text_attribute("encoding-type");
    if (encoding != "csr_matrix" && encoding != "csc_matrix") {
      refuse("{} is encoded as '{}', not as an array, csr_matrix or csc_matrix", node_.where(), encoding);
    }
    storage_ = encoding == "csr_matrix" ? Storage::by_rows : Storage::by_columns;
    shape = node_.integer_attribute("shape");
    if (shape.size() != 2 || node_["indptr"].length() - 1 != shape[storage_ == Storage::by_rows ? 0 : 1] ||
        node_["indices"].length() != node_["data"].length()) {
      refuse("{} is damaged: its shape and the lengths of its arrays disagree", node_.where());
    }
  } else {
    shape = node_.shape(2);
  }
  rows_ = shape[0];
  columns_ = shape[1];
  if (rows_ < 1 || columns_ < 1) refuse("{} is empty: {} rows by {} genes", node_.where(), rows_, columns_);
  if (rows_ > most_rows || columns_ > most_columns) {
    refuse("{} has {} rows by {} genes; the limit is {} by {}", node_.where(), rows_, columns_, most_rows,
           most_columns);
  }
}

std::vector<Real> StoredMatrix::probe() const {
  constexpr Index places = 16;
  constexpr Index values_per_place = 1 << 16;
  const bool dense = storage_ == Storage::dense;
  const Hdf5Node source = dense ? node_ : node_["data"];
  const Index width = dense ? columns_ : 1;
  std::vector<Real> values;
  for (Index place = 0; place < places; ++place) {
    const Range part = even_part(dense ? rows_ : source.length(), places, place);
    const Range rows = fixed_piece(part, divide_up(values_per_place, width), 0);
    values.resize(values.size() + rows.size() * width);
    source.read(rows, values.data() + values.size() - rows.size() * width);
  }
  return values;
}

double StoredMatrix::entries() const {
  if (storage_ != Storage::dense) return static_cast<double>(node_["data"].length());
  const std::vector<Real> values = probe();
  const double zeros = static_cast<double>(std::ranges::count(values, 0)) / static_cast<double>(values.size());
  return (1 - zeros) * static_cast<double>(rows_ * columns_);
}

std::vector<Index> StoredMatrix::read_offsets(Range lines) const {
  std::vector<Index> offsets = node_["indptr"].read<Index>({lines.begin, lines.end + 1});
  if (offsets.front() < 0 || !std::ranges::is_sorted(offsets) || offsets.back() > node_["data"].length()) {
    refuse("{} is damaged: its indptr does not fit its data", node_.where());
  }
  return offsets;
}

SparseRows StoredMatrix::transpose_share(Range share) const {
  const std::vector<Index> starts = read_offsets({0, columns_});
  EntryCursor cursor(node_);
  SparseRows piece;
  const auto for_each_own_entry = [&](const auto& visit) {
    SmallIndex column = 0;
    for_each_piece({starts.front(), starts.back()}, 1 << 18, [&](Range entries) {
      cursor.read(entries, piece);
      for (Index e = 0; e < entries.size(); ++e) {
        while (entries.begin + e >= starts[column + 1]) ++column;
        const Index row = piece.columns[e];
        if (row < 0 || row >= rows_)
          refuse("{} is damaged: it has an entry in row {} of {}", node_.where(), row, rows_);
        if (share.contains(row)) visit(row - share.begin, column, piece.values[e]);
      }
    });
  };
  SparseRows rows(columns_);
  rows.offsets.resize(share.size() + 1);
  for_each_own_entry([&](Index row, SmallIndex, Real) { ++rows.offsets[row + 1]; });
  std::partial_sum(rows.offsets.begin(), rows.offsets.end(), rows.offsets.begin());
  rows.columns.resize(rows.offsets.back());
  rows.values.resize(rows.offsets.back());
  std::vector<Index> next = rows.offsets;
  for_each_own_entry([&](Index row, SmallIndex column, Real value) {
    rows.columns[next[row]] = column;
    rows.values[next[row]++] = value;
  });
  return rows;
}

std::vector<RowReader> StoredMatrix::readers(Range share, Index count) const {
  std::vector<RowReader> result(count);
  if (share.size() == 0) return result;
  if (storage_ == Storage::dense) {
    std::ranges::fill(result, dense_reader(node_, columns_));
  } else if (storage_ == Storage::by_columns) {
    const auto loaded = std::make_shared<const SparseRows>(transpose_share(share));
    std::ranges::fill(result, [loaded, share](Range rows, SparseRows& out) {
      out.clear();
      out.append(*loaded, {rows.begin - share.begin, rows.end - share.begin});
    });
  } else {
    const auto offsets = std::make_shared<const std::vector<Index>>(read_offsets(share));
    for (RowReader& reader : result) {
      reader = [offsets, share, cursor = std::make_shared<EntryCursor>(node_)](Range rows, SparseRows& out) {
        const Index* starts = offsets->data() + (rows.begin - share.begin);
        out.offsets.assign(starts, starts + rows.size() + 1);
        for (Index& offset : out.offsets) offset -= starts[0];
        cursor->read({starts[0], starts[rows.size()]}, out);
      };
    }
  }
  return result;
}

}  // namespace spotwise
