#pragma once
#include <vector>

#include "base/index.hpp"

// What every table of fractions goes through before anyone sees it.
namespace spotwise {

/// A bin smaller than a cell has so few counts that finer digits mean nothing, and without them its results take a
/// fifth of the room. Its fractions are whole multiples of one in so many, and their intervals' ends likewise.
inline constexpr Real fraction_steps = 1 << 14;
inline constexpr Real interval_steps = 1 << 10;

/// Column k becomes what column order[k] was, and the rows of spots without counts become NaN. If `rounded`, a row
/// still sums to exactly 1. Returns false if any other row has a value
/// that is no fraction.
[[nodiscard]] bool put_in_final_form(Table& fractions, std::span<const Real> totals, const std::vector<Index>& order,
                                     bool rounded);

}  // namespace spotwise
