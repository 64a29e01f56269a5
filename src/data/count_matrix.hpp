#pragma once
#include "base/host_arrays.hpp"
#include "base/run_log.hpp"
#include "spotwise/data.hpp"

namespace spotwise {

/// @throws InputError if it is empty or past the limits.
void check_shape(const CountMatrix& matrix);

/// Reads whole rows of an array into `out`.
using ArrayReader = std::function<void(Range rows, Real* out)>;

/// Sets `values` of a matrix that has its shape and entries, from a sample of its stored values.
void survey_values(CountMatrix& matrix, std::vector<Real> sample);
/// From runs all over its array of entries.
void survey_entries(CountMatrix& matrix, const ArrayReader& read);
/// From runs all over a dense matrix. It sets `entries` too.
void survey_dense(CountMatrix& matrix, const ArrayReader& read);

/// Sets `out` to those rows of a dense matrix, by way of `buffer`.
void read_dense_rows(const ArrayReader& read, Range rows, Index columns, std::vector<Real>& buffer, SparseRows& out);

/// Unless the values are whole: refuses any that cannot be counts or that look like logs, and warns of others.
void judge_values(const CountMatrix& matrix, RunLog& log);

/// Only the listed rows, which must ascend.
[[nodiscard]] Dataset select_rows(Dataset data, std::vector<Index> rows);

}  // namespace spotwise
