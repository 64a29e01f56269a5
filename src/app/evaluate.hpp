#pragma once
#include <filesystem>
#include <string>
#include <vector>

#include "base/index.hpp"

namespace spotwise {

struct Score {
  std::string name;
  double rmse = 0;
  double jsd = 0;  ///< Jensen-Shannon divergence in bits, without a square root.
};

struct Evaluation {
  /// RMSE is pooled over spots and types. JSD is between each spot's two compositions, averaged over the spots.
  Score overall;
  /// A type's JSD is between its two maps, each scaled to sum to 1 over the spots; NaN if either is all zero.
  std::vector<Score> by_type;
  std::vector<std::string> unmatched_types;  ///< That only one table has.
  Index spots = 0;
  /// Spots of the truth that are missing or empty in the estimate, and count as a uniform guess.
  Index unanswered = 0;
};

/// Compares two CSV tables whose first column names the spot, and whose others are an optional "slice" and the types.
/// Rows are matched by spot, or by SLICE:SPOT where barcodes repeat, and scaled to sum to 1. Types are matched by name,
/// and one that a table lacks is zero there.
/// @throws InputError if a table is malformed, if they share no type, or if half of the truth's spots are missing.
[[nodiscard]] Evaluation evaluate(const std::filesystem::path& proportions, const std::filesystem::path& truth);

}  // namespace spotwise
