#pragma once
#include <cmath>

#include "methods/study/design.hpp"
#include "methods/study/type_scales.hpp"

namespace spotwise {

/// What was not tested. A negative gene or type stands for all, and an empty contrast too.
struct Untested {
  Index gene;
  Index type;
  std::string contrast;
  const char* reason;
};

/// The design fitted to one gene in one type, on the scale asinh(share / cofactor). That is linear where counting noise
/// rules, and logarithmic where the donors' variation does.
struct GeneFit {
  struct Change {
    double before;
    double after;
    double unscaled;  ///< The difference's variance, for a `variance` of 1.
  };

  SmallIndex type;
  SmallIndex gene;
  double level;     ///< Its share, blind to the design.
  double counting;  ///< The median replicate's standard error of that.
  double cofactor = 0;
  double variance = 0;            ///< Moderated, and about 1.
  double freedom = 0;             ///< Of that.
  double donor_share = 0;         ///< Of that; the rest is from counting.
  std::vector<Change> changes{};  ///< For each contrast.
  std::vector<Real> residuals{};  ///< Of unit length.

  /// Of the share by that scale.
  [[nodiscard]] double derivative() const { return std::hypot(cofactor, level); }
};

/// Those that are worth testing in a type.
[[nodiscard]] std::vector<GeneFit> list_genes(const std::vector<ReplicateFit>& fits, const StudyLevels& levels,
                                              SmallIndex type, std::vector<Untested>& untested);

/// Fills in the rest. They come type by type, with at least a few of each.
void fit_genes(const Design& design, const std::vector<ReplicateFit>& fits, const StudyLevels& levels,
               std::vector<GeneFit>& genes);

}  // namespace spotwise
