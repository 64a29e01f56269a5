#pragma once
#include <span>
#include <string>
#include <vector>

#include "base/index.hpp"

namespace spotwise {

/// `text`, behind an apostrophe if a spreadsheet might take it for a formula. A signed number is left alone, as is a
/// name made of coordinates such as -12.5_40.
[[nodiscard]] std::string guard_formula(std::string text);

/// Undoes that, for a table that may be one of ours.
[[nodiscard]] std::string without_guard(const std::string& text);

/// Users' text as one field: guarded, and quoted as RFC 4180 asks.
[[nodiscard]] std::string csv_field(std::string text, char delimiter = ',');

/// Adds that to a `line` of a CSV file.
void append_csv_field(std::string_view text, std::string& line);

/// The first line of a table of proportions: spot, slice, then the types.
[[nodiscard]] std::string proportions_header(const std::vector<std::string>& types);

/// Appends a comma and six decimals for each fraction, or the commas alone if they are NaN, and ends the line.
void append_fractions(std::span<const Real> fractions, std::string& line);
/// How much that appends.
[[nodiscard]] Index fractions_length(Index types, bool blank);

}  // namespace spotwise
