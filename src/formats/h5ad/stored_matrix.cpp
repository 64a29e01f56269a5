#include "formats/h5ad/stored_matrix.hpp"

#include <algorithm>
#include <deque>

#include "base/error.hpp"
#include "base/host_tasks.hpp"
#include "formats/hdf5/array_cursor.hpp"

namespace spotwise {
namespace {

/// One thread's way into a long array.
template <class T>
class Cursor {
 public:
  explicit Cursor(Node array) : array_(std::move(array)) {
    if (const Hdf5Node* dataset = array_.hdf5()) decoding_.emplace(*dataset, hdf5_type<T>());
  }

  void read(Range elements, T* out) { decoding_ ? decoding_->read(elements, out) : array_.read(elements, out); }

 private:
  Node array_;
  std::optional<ArrayCursor> decoding_;
};

struct EntryCursor {
  Cursor<SmallIndex> indices;
  Cursor<Real> data;

  explicit EntryCursor(const Node& matrix) : indices(matrix["indices"]), data(matrix["data"]) {}

  void read(Range entries, SparseRows& out) {
    out.columns.resize(entries.size());
    out.values.resize(entries.size());
    indices.read(entries, out.columns.data());
    data.read(entries, out.values.data());
  }
};

/// Where the lines of a compressed matrix start. It keeps a stretch of them, as reads mostly move forward.
class OffsetCursor {
 public:
  explicit OffsetCursor(const Node& matrix)
      : stored_(matrix["indptr"]),
        where_(matrix.where()),
        lines_(matrix["indptr"].length() - 1),
        entries_(matrix["data"].length()) {}

  /// With the end of the last.
  std::span<const Index> read(Range lines) {
    constexpr Index stretch = 1 << 14;
    if (lines.begin < first_ || lines.end >= first_ + std::ssize(held_)) {
      first_ = lines.begin;
      held_.resize(std::clamp(first_ + stretch, lines.end, lines_) + 1 - first_);
      stored_.read({first_, first_ + std::ssize(held_)}, held_.data());
      if (held_.front() < 0 || !std::ranges::is_sorted(held_) || held_.back() > entries_) {
        held_.clear();
        refuse("{} is damaged: its indptr does not fit its data", where_);
      }
    }
    return std::span(held_).subspan(lines.begin - first_, lines.size() + 1);
  }

 private:
  Cursor<Index> stored_;
  std::string where_;
  Index lines_;
  Index entries_;
  Index first_ = 0;
  std::vector<Index> held_;
};

struct RowCursor {
  OffsetCursor offsets;
  EntryCursor entries;

  explicit RowCursor(const Node& matrix) : offsets(matrix), entries(matrix) {}
};

std::vector<RowReader> read_by_rows(const std::function<Node()>& open, Index count) {
  const RowReader reader = [open, cursor = std::shared_ptr<RowCursor>()](Range rows, SparseRows& out) mutable {
    if (!cursor) {
      const auto lock = lock_hdf5();
      cursor = std::make_shared<RowCursor>(open());
    }
    const std::span<const Index> starts = cursor->offsets.read(rows);
    out.offsets.assign(starts.begin(), starts.end());
    for (Index& offset : out.offsets) offset -= starts.front();
    cursor->entries.read({starts.front(), starts.back()}, out);
  };
  return std::vector(count, reader);
}

std::vector<RowReader> read_by_columns(const Node& matrix, Index rows, Index columns, Range share, Index count,
                                       const std::shared_ptr<SpillFile>& spill) {
  OffsetCursor offsets(matrix);
  const std::span<const Index> starts = offsets.read({0, columns});
  const Index tasks = std::min<Index>(host_threads(), 8);  // each holds buckets of its own
  std::vector<RowSorter> sorters(tasks, RowSorter(share, spill));
  std::deque<EntryCursor> cursors;
  for (Index task = 0; task < tasks; ++task) cursors.emplace_back(matrix);
  run_host_tasks(tasks, [&](Index task) {
    const Range part = even_part(starts.back() - starts.front(), tasks, task);
    SparseRows piece;
    SmallIndex column = 0;
    for_each_piece({starts.front() + part.begin, starts.front() + part.end}, 1 << 16, [&](Range entries) {
      cursors[task].read(entries, piece);
      for (Index e = 0; e < entries.size(); ++e) {
        while (entries.begin + e >= starts[column + 1]) ++column;
        const Index row = piece.columns[e];
        if (row < 0 || row >= rows) refuse("{} is damaged: it has an entry in row {} of {}", matrix.where(), row, rows);
        sorters[task].add(row, column, piece.values[e]);
      }
    });
  });
  return RowSorter::readers(std::move(sorters), count);
}

}  // namespace

CountMatrix dense_matrix(const Node& dataset) {
  const std::vector<Index> shape = dataset.shape(2);
  const Index columns = shape[1];
  CountMatrix matrix{dataset.where(), dataset.name(), shape[0], columns};
  check_shape(matrix);
  dataset.refuse_lost_chunks();
  survey_dense(matrix, [&](Range rows, Real* out) { dataset.read(rows, out); });
  const RowReader reader = [open = dataset.opener(), opened = std::optional<Node>(), columns,
                            dense = std::vector<Real>()](Range rows, SparseRows& out) mutable {
    if (!opened) {
      const auto lock = lock_hdf5();
      opened = open();
    }
    read_dense_rows([&](Range part, Real* values) { opened->read(part, values); }, rows, columns, dense, out);
  };
  matrix.readers = [reader](Range /*share*/, Index count) { return std::vector(count, reader); };
  return matrix;
}

CountMatrix compressed_matrix(const Node& group, Index rows, Index columns, bool by_rows,
                              const std::shared_ptr<SpillFile>& spill) {
  const Node data = group["data"];
  const Index entries = data.length();
  CountMatrix matrix{group.where(), group.name(), rows, columns, static_cast<double>(entries)};
  check_shape(matrix);
  if (group["indptr"].length() - 1 != (by_rows ? rows : columns) || group["indices"].length() != entries) {
    refuse("{} is damaged: its shape and the lengths of its arrays disagree", group.where());
  }
  survey_entries(matrix, [&](Range part, Real* out) { data.read(part, out); });
  matrix.readers = [=, open = group.opener()](Range share, Index count) {
    return by_rows ? read_by_rows(open, count) : read_by_columns(open(), rows, columns, share, count, spill);
  };
  return matrix;
}

}  // namespace spotwise
