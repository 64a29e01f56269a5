#pragma once
#include "formats/json.hpp"
#include "spotwise/results.hpp"

namespace spotwise {

/// For each DSection fit, its prior against its posterior proportions, its worst trace, and whether it converged. For
/// each list of tests, a histogram of p, its top genes, and points for a volcano plot, thinned to fit the page. On the
/// first rank.
[[nodiscard]] Json describe_expression(const Expression& expression);
[[nodiscard]] Json describe_expression(const BulkFit& fit);

}  // namespace spotwise
