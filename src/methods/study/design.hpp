#pragma once
#include <map>

#include "base/host_arrays.hpp"
#include "base/run_log.hpp"

namespace spotwise {

/// The unit of evidence: a donor or else a sample, under one condition or in one region. Of a lone one, a spatial
/// block.
struct Replicate {
  std::string name;
  Index condition;  ///< Its level of what is tested; along a slope, the lower half or the upper.
  Index block;      ///< Its donor if the design is paired, and otherwise 0.
  std::vector<Index> samples;
  double value = 0;  ///< Along a slope.
};

/// A column of the sheet as numbers for each replicate: its values, or the share of each of its levels but the first.
struct Covariate {
  std::string name;
  DoubleTable values;
};

/// Two conditions, or two places along a slope.
struct Contrast {
  std::string name;
  Index from;
  Index to;
  std::vector<double> before;  ///< As a row of the design's terms.
  std::vector<double> after;
  double span = 1;  ///< Between the two, in a slope's unit.
};

inline constexpr Index most_paired_regions = 15;  ///< That are compared without a baseline.

enum class Unit { sample, donor, spatial_block };

/// value ~ block + what is tested + covariates
struct Design {
  std::string tested = "condition";  ///< Its column.
  bool slope = false;
  bool within_slices = false;
  Unit unit = Unit::sample;
  std::string donor_column;
  /// Each sample's value in the unused columns, if nothing has said that any samples share a donor.
  std::map<std::string, std::vector<std::string>> possible_donors;
  std::vector<std::string> conditions;  ///< In the order in which they first come.
  std::vector<std::string> levels;      ///< The order in which they are contrasted, if that is another.
  std::vector<Replicate> replicates;
  std::vector<std::string> notes;  ///< What was decided or left out, for the log.
  std::vector<std::string> warnings;
  /// The least factor on the variance that is not from counting, where the units are not independent.
  double inflation = 1;

  // complete_design() sets these.
  Index blocks = 1;
  DoubleTable terms;  ///< Replicates × columns: the design matrix without the blocks. The covariates are centred.
  std::vector<std::string> covariates;
  std::vector<Contrast> contrasts;

  [[nodiscard]] bool paired() const { return blocks > 1; }
  [[nodiscard]] Index freedom() const { return std::ssize(replicates) - blocks - terms.columns; }
  [[nodiscard]] double effective_freedom() const {
    return static_cast<double>(freedom()) / (unit == Unit::spatial_block ? 1 : inflation);
  }
  /// In one line, with what was taken as the unit.
  [[nodiscard]] std::string describe() const;
};

void log_design(const Design& design, RunLog& log);

/// From the replicates, whose blocks are their donors. It is paired if most have partners, and those show every
/// contrast.
/// @throws InputError if `baseline` is no condition, or the covariates cannot be told from what is tested or each
/// other.
void complete_design(Design& design, const std::vector<Covariate>& covariates, const std::string& baseline);

}  // namespace spotwise
