#include "data/count_reader.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>
#include <utility>

#include "base/error.hpp"
#include "base/host_tasks.hpp"
#include "base/kept_entries.hpp"

namespace spotwise {
namespace {

constexpr Real largest_count = 1e12F;  // keeps the likelihood's products within single precision

bool valid_count(Real value) {
  return static_cast<bool>(static_cast<int>(value >= 0) & static_cast<int>(value <= largest_count));
}

/// Sorts a row and adds up its repeats, in time that follows its length.
class ColumnSorter {
 public:
  explicit ColumnSorter(Index num_columns) : sums_(num_columns), present_(divide_up(num_columns, 64)) {}

  /// Returns the new length.
  Index sort(SmallIndex* columns, Real* values, Index length) {
    for (Index e = 0; e < length; ++e) {
      sums_[columns[e]] += values[e];
      present_[columns[e] / 64] |= std::uint64_t{1} << columns[e] % 64;
    }
    length = 0;
    for (SmallIndex word = 0; word < std::ssize(present_); ++word) {
      for (std::uint64_t& bits = present_[word]; bits != 0; bits &= bits - 1) {
        columns[length] = 64 * word + std::countr_zero(bits);
        values[length] = std::exchange(sums_[columns[length]], 0);
        ++length;
      }
    }
    return length;
  }

 private:
  std::vector<Real> sums_;
  std::vector<std::uint64_t> present_;
};

}  // namespace

GeneMap GeneMap::narrowed(std::span<const SmallIndex> chosen) const {
  std::vector<SmallIndex> renumbered(num_columns, counted);
  for (SmallIndex j = 0; j < std::ssize(chosen); ++j) {
    if (chosen[j] >= 0) renumbered[chosen[j]] = j;
  }
  GeneMap result{columns, std::ssize(chosen)};
  for (SmallIndex& column : result.columns) {
    if (column >= 0) column = renumbered[column];
  }
  return result;
}

void CountReader::refuse_values(Range rows, const SparseRows& stored) const {
  for (Index i = 0; i < rows.size(); ++i) {
    for (Index e = stored.offsets[i]; e < stored.offsets[i + 1]; ++e) {
      const Index gene = stored.columns[e];
      const Real value = stored.values[e];
      if (gene < 0 || gene >= matrix_.columns) {
        refuse("{} is damaged: it has an entry for gene {} of {}", matrix_.where, gene, matrix_.columns);
      }
      if (valid_count(value)) continue;
      refuse(
          "{} holds {} at row {}, gene {} (from 0), which is {}; give raw counts, with --layer if they are in a layer",
          matrix_.where, value, rows.begin + i, gene,
          !std::isfinite(value) ? "not finite"
          : value < 0           ? "negative"
                                : "too large");
    }
  }
  throw std::logic_error("no invalid count to report");
}

void CountReader::drop_absurd_counts(Range rows, const GeneMap& genes, Worker& worker) const {
  SparseRows& stored = worker.stored;
  for (Index i = 0; i < rows.size(); ++i) {
    std::vector<Index> entries = indices_of(stored.entries(i));
    std::erase_if(entries, [&](Index e) { return genes.columns[stored.columns[e]] == GeneMap::ignored; });
    double rest = 0;
    for (const Index e : entries) rest += stored.values[e] <= matrix_.values.absurd ? stored.values[e] : 0;
    for (const Index e : entries) {
      if (stored.values[e] <= std::max<double>(matrix_.values.absurd, rest)) continue;
      stored.values[e] = 0;
      worker.mended_rows.push_back(rows.begin + i);
    }
  }
}

void CountReader::clean(Range rows, const GeneMap& genes, Worker& worker) const {
  SparseRows& stored = worker.stored;
  // These loops have no branch on the data, and so vectorise.
  unsigned faults = 0;
  unsigned absurd = 0;
  const auto limit = static_cast<unsigned>(matrix_.columns);
  const Real most = matrix_.values.absurd;
  for (const Real value : stored.values) {
    faults |= static_cast<unsigned>(!valid_count(value));
    absurd |= static_cast<unsigned>(value > most);
  }
  for (const SmallIndex gene : stored.columns) faults |= static_cast<unsigned>(static_cast<unsigned>(gene) >= limit);
  if (faults != 0) refuse_values(rows, stored);
  if (absurd != 0) drop_absurd_counts(rows, genes, worker);

  const SmallIndex* map = genes.columns.data();
  SmallIndex* stored_columns = stored.columns.data();
  Real* stored_values = stored.values.data();
  SparseRows& cleaned = worker.cleaned.rows;
  Index kept = cleaned.offsets.back();
  if (const std::size_t room = kept + stored.values.size(); cleaned.values.size() < room) {
    cleaned.columns.resize(room);
    cleaned.values.resize(room);
  }
  SmallIndex* columns = cleaned.columns.data();
  Real* values = cleaned.values.data();
  std::optional<ColumnSorter> sorter;
  for (Index i = 0; i < rows.size(); ++i) {
    const Range entries = stored.entries(i);
    const Index first = kept;
    for (Index e = entries.begin; e < entries.end; ++e) stored_columns[e] = map[stored_columns[e]];
    for (Index e = entries.begin; e < entries.end; ++e) {
      const auto bits = std::bit_cast<std::int32_t>(stored_values[e]);  // positive just if the value is
      stored_values[e] = std::bit_cast<Real>(bits & -static_cast<int>(stored_columns[e] != GeneMap::ignored));
      stored_columns[e] |= -static_cast<int>(bits <= 0);
    }
    const double total = sum_entries({stored_values + entries.begin, stored_values + entries.end});
    kept += keep_entries({stored_columns + entries.begin, stored_columns + entries.end}, stored_values + entries.begin,
                         columns + kept, values + kept);
    unsigned disorder = 0;
    for (Index e = first + 1; e < kept; ++e) disorder |= static_cast<unsigned>(columns[e - 1] >= columns[e]);
    if (disorder != 0) {
      if (!sorter) sorter.emplace(genes.num_columns);
      kept = first + sorter->sort(columns + first, values + first, kept - first);
    }
    cleaned.offsets.push_back(kept);
    worker.cleaned.totals.push_back(static_cast<Real>(total));
  }
}

Index rows_holding(const CountMatrix& matrix, double entries) {
  return 1 + static_cast<Index>(entries * static_cast<double>(matrix.rows) / (matrix.entries + 1));
}

Index room_for(const CountMatrix& matrix, Index rows) {
  return static_cast<Index>(1.5 * matrix.entries * static_cast<double>(rows) / static_cast<double>(matrix.rows));
}

void CountReader::read(std::span<const Index> rows, const GeneMap& genes, Counts& out) {
  constexpr double entries_per_thread = 1e6;  // as each holds its part until all have theirs
  for_each_piece({0, std::ssize(rows)}, host_threads() * rows_holding(matrix_, entries_per_thread),
                 [&](Range piece) { read_piece(rows.subspan(piece.begin, piece.size()), genes, out); });
  out.rows.num_columns = genes.num_columns;
}

void CountReader::read_piece(std::span<const Index> rows, const GeneMap& genes, Counts& out) {
  const Index longest_run = rows_holding(matrix_, 3e4);  // what is read is still in cache when it is cleaned
  if (unused_readers_.empty()) unused_readers_ = matrix_.readers(share_, host_threads());
  while (workers_.size() < unused_readers_.size()) workers_.push_back({unused_readers_[workers_.size()], {}, {}, {}});
  run_host_tasks(std::ssize(workers_), [&](Index w) {
    Worker& worker = workers_[w];
    worker.cleaned.rows.offsets.resize(1);
    worker.cleaned.totals.clear();
    const Range part = even_part(std::ssize(rows), std::ssize(workers_), w);
    for (Index next = part.begin; next < part.end;) {
      Range run{rows[next], rows[next]};
      for (; next < part.end && rows[next] == run.end && run.size() < longest_run; ++next) ++run.end;
      worker.read(run, worker.stored);
      clean(run, genes, worker);
    }
  });
  for (Worker& worker : workers_) {
    for (const Index row : std::exchange(worker.mended_rows, {})) mended_rows_.insert(row);
    out.rows.append(worker.cleaned.rows);
    out.totals.insert(out.totals.end(), worker.cleaned.totals.begin(), worker.cleaned.totals.end());
  }
}

}  // namespace spotwise
