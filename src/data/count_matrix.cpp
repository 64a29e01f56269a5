#include "data/count_matrix.hpp"

#include <limits>
#include <numeric>

#include "base/error.hpp"
#include "base/kept_entries.hpp"

namespace spotwise {
namespace {

constexpr Index sampled_runs = 16;
constexpr Index values_per_run = 1 << 16;
constexpr double absurd_rows_worth = 20;  // of a row's mean total, which is estimated without the largest values
constexpr double least_absurd_count = 1000;
constexpr Real largest_log_value = 20;

bool non_negative(Real value) { return value >= 0 && std::isfinite(value); }

/// Of an array of `length` rows, each `width` wide.
std::vector<Real> sample_runs(const ArrayReader& read, Index length, Index width) {
  std::vector<Real> values;
  for (Index run = 0; run < sampled_runs; ++run) {
    const Range rows = fixed_piece(even_part(length, sampled_runs, run), divide_up(values_per_run, width), 0);
    values.resize(values.size() + rows.size() * width);
    read(rows, values.data() + values.size() - rows.size() * width);
  }
  return values;
}

/// Reads the listed rows of a list that `read` gives in runs.
template <class Read>
auto pick(const std::vector<Index>& rows, Range part, const Read& read) {
  decltype(read(part)) picked;
  if (part.size() == 0) return picked;
  const Index first = rows[part.begin];
  auto all = read(Range{first, rows[part.end - 1] + 1});
  const auto keep = [&](auto& from, auto& to) {
    for (Index i = part.begin; i < part.end && !from.empty(); ++i) to.push_back(std::move(from[rows[i] - first]));
  };
  if constexpr (std::is_same_v<decltype(all), Factor>) {
    picked.levels = std::move(all.levels);
    keep(all.codes, picked.codes);
  } else if constexpr (std::is_same_v<decltype(all), Positions>) {
    for (std::size_t axis = 0; axis < all.size(); ++axis) keep(all[axis], picked[axis]);
  } else {
    keep(all, picked);
  }
  return picked;
}

/// Whether the first rows are whole counts times a factor each, as bin2cell's destriping leaves them. Logs are not.
bool holds_scaled_counts(const CountMatrix& matrix) {
  const Range first{0, std::min<Index>(matrix.rows, 2000)};
  SparseRows rows;
  matrix.readers(first, 1)[0](first, rows);
  Index above_smallest = 0;
  Index whole = 0;
  for (Index i = 0; i < rows.rows(); ++i) {
    const auto values = std::span(rows.values).subspan(rows.offsets[i], rows.entries(i).size());
    Real smallest = HUGE_VALF;
    for (const Real value : values) smallest = value > 0 ? std::min(smallest, value) : smallest;
    for (const Real value : values) {
      const Real ratio = value / smallest;
      above_smallest += ratio > 1.01F ? 1 : 0;
      whole += ratio > 1.5F && std::abs(ratio - std::round(ratio)) < 0.02F ? 1 : 0;
    }
  }
  return above_smallest > 0 && 10 * whole >= 9 * above_smallest;
}

}  // namespace

void check_shape(const CountMatrix& matrix) {
  constexpr Index most_rows = std::numeric_limits<SmallIndex>::max();
  constexpr Index most_columns = 10'000'000;
  if (matrix.rows < 1 || matrix.columns < 1)
    refuse("{} is empty: {} rows by {} genes", matrix.where, matrix.rows, matrix.columns);
  if (matrix.rows > most_rows || matrix.columns > most_columns) {
    refuse("{} has {} rows by {} genes; the limit is {} by {}", matrix.where, matrix.rows, matrix.columns, most_rows,
           most_columns);
  }
}

void survey_values(CountMatrix& matrix, std::vector<Real> sample) {
  ValueSurvey& survey = matrix.values;
  for (const Real value : sample) {
    if (!non_negative(value) && !survey.invalid) survey.invalid = value;
    survey.whole = survey.whole && non_negative(value) && value == std::floor(value);
    survey.highest = std::max(survey.highest, value);
  }
  if (!sample.empty()) survey.mean += sum_entries(sample) / static_cast<double>(sample.size());
  std::erase_if(sample, [](Real value) { return !non_negative(value); });
  std::vector<Real> largest(std::max<Index>(5, std::ssize(sample) / 1000));
  const Index kept = std::ssize(sample) - std::ssize(largest);
  if (kept <= 0) return;
  std::ranges::partial_sort_copy(sample, largest, std::greater());
  const Real limit = largest.back();
  for (Real& value : sample) value = std::min(value, limit);
  const double mean =
      (sum_entries(sample) - double{limit} * static_cast<double>(largest.size())) / static_cast<double>(kept);
  survey.absurd = static_cast<Real>(
      std::max(least_absurd_count, absurd_rows_worth * mean * matrix.entries / static_cast<double>(matrix.rows)));
}

void survey_entries(CountMatrix& matrix, const ArrayReader& read) {
  survey_values(matrix, sample_runs(read, static_cast<Index>(matrix.entries), 1));
}

void survey_dense(CountMatrix& matrix, const ArrayReader& read) {
  std::vector<Real> sample = sample_runs(read, matrix.rows, matrix.columns);
  const auto sampled = static_cast<double>(sample.size());
  const auto zeros = static_cast<double>(std::erase(sample, 0));
  matrix.entries = static_cast<double>(matrix.rows * matrix.columns) * (1 - zeros / sampled);
  survey_values(matrix, std::move(sample));
}

void read_dense_rows(const ArrayReader& read, Range rows, Index columns, std::vector<Real>& buffer, SparseRows& out) {
  out.clear();
  for_each_piece(rows, divide_up(1 << 22, columns), [&](Range piece) {
    buffer.resize(piece.size() * columns);
    read(piece, buffer.data());
    for (Index i = 0; i < piece.size(); ++i, out.end_row()) {
      for (Index j = 0; j < columns; ++j) {
        if (buffer[i * columns + j] != 0) out.add(j, buffer[i * columns + j]);
      }
    }
  });
}

void judge_values(const CountMatrix& matrix, RunLog& log) {
  if (matrix.values.whole) return;
  constexpr auto advice = "give raw counts, with --layer if they are in a layer";
  if (const std::optional<Real> bad = matrix.values.invalid)
    refuse("{} holds {}, which is {}; {}", matrix.where, *bad, std::isfinite(*bad) ? "negative" : "not finite", advice);
  if (matrix.values.highest < largest_log_value && !holds_scaled_counts(matrix))
    refuse("{} looks log-normalised (fractions, all under {}); {}", matrix.where, largest_log_value, advice);
  log.warn(matrix.where + " holds values that are not whole numbers; raw counts give better results");
}

Dataset select_rows(Dataset data, std::vector<Index> listed) {
  const auto rows = std::make_shared<const std::vector<Index>>(std::move(listed));
  data.matrix.rows = std::ssize(*rows);
  data.matrix.readers = [all = std::move(data.matrix.readers), rows](Range share, Index count) {
    std::vector<RowReader> readers = all({(*rows)[share.begin], (*rows)[share.end - 1] + 1}, count);
    for (RowReader& reader : readers) {
      reader = [read = std::move(reader), rows, run = SparseRows()](Range wanted, SparseRows& out) mutable {
        out.clear();
        for (Index i = wanted.begin; i < wanted.end;) {
          Range adjacent{(*rows)[i], (*rows)[i]};
          for (; i < wanted.end && (*rows)[i] == adjacent.end; ++i) ++adjacent.end;
          read(adjacent, run);
          out.append(run);
        }
      };
    }
    return readers;
  };
  const auto narrow = [&](auto& read) {
    if (read) read = [all = std::move(read), rows](Range part) { return pick(*rows, part, all); };
  };
  narrow(data.read_names);
  narrow(data.read_positions);
  narrow(data.read_slides);
  if (data.obs) {
    data.obs->read = [all = std::move(data.obs->read), rows](const std::string& column, Range part) {
      return pick(*rows, part, [&](Range run) { return all(column, run); });
    };
  }
  return data;
}

}  // namespace spotwise
