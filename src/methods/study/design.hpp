#pragma once
#include <span>

#include "base/index.hpp"
#include "spotwise/data.hpp"

namespace spotwise {

/// The unit of evidence: a donor under one condition, or else a sample.
struct Replicate {
  std::string name;
  Index condition;
  Index block;  ///< Its donor if the design is paired, and otherwise 0.
  std::vector<Index> samples;
};

struct Design {
  std::vector<std::string> conditions;  ///< In the sheet's order.
  std::vector<Replicate> replicates;
  std::vector<std::pair<Index, Index>> contrasts;  ///< The second condition less the first.
  Index blocks = 1;
  bool has_donors = false;

  [[nodiscard]] bool paired() const { return blocks > 1; }
  [[nodiscard]] Index freedom() const { return std::ssize(replicates) - blocks - std::ssize(conditions) + 1; }
  [[nodiscard]] std::string name_of(std::pair<Index, Index> contrast) const {
    return conditions[contrast.second] + '-' + conditions[contrast.first];
  }
  /// In one line, with what was taken as the unit.
  [[nodiscard]] std::string describe() const;
};

/// The design is paired if most replicates' donors come under several conditions, and those link all conditions.
/// @throws InputError if `baseline` is not empty and is no condition.
[[nodiscard]] Design make_design(const std::vector<SampleInfo>& samples, const std::string& baseline);

/// Weighted least squares of one value a replicate on block + condition.
class DesignFit {
 public:
  explicit DesignFit(const Design& design) : design_(design) {}

  /// The weights must be positive.
  void set_weights(std::span<const double> weights);
  /// Of the difference between two conditions, for a residual variance of 1.
  [[nodiscard]] double variance(std::pair<Index, Index> contrast) const;

  /// Each condition's level, at the mean block. It lasts until the next call.
  const std::vector<double>& fit(std::span<const double> values);
  /// Of the last fit; zero without degrees of freedom.
  [[nodiscard]] double residual_variance() const { return residual_variance_; }

 private:
  void average_blocks(std::span<const double> values);

  const Design& design_;
  std::vector<double> weights_;
  std::vector<double> block_weights_;
  std::vector<double> block_means_;
  std::vector<double> inverse_;  ///< Conditions × conditions.
  std::vector<double> levels_;
  double residual_variance_ = 0;
};

}  // namespace spotwise
