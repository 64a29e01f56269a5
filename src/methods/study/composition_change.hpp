#pragma once
#include <Eigen/Core>

#include "methods/study/design.hpp"
#include "methods/study/replicate_fit.hpp"

namespace spotwise {

/// Of each type, in natural logs.
struct CompositionChange {
  Eigen::ArrayXd folds;     ///< Of its abundance, up to a factor that all types share.
  Eigen::ArrayXd errors;    ///< Of those, from the genes' noise.
  Eigen::ArrayXd response;  ///< How far its markers stray from that fold, beyond their noise.
  Eigen::ArrayXd scores;    ///< The same in standard errors, and about 1 where nothing responds.
};

/// More cells of a type raise all its genes alike, and a change of state moves some. So a robust regression of the
/// replicates' summed counts on the types' parts in each gene tells the two apart, however the spots were read. One for
/// each contrast, or none if the design has no degrees of freedom.
[[nodiscard]] std::vector<CompositionChange> fit_compositions(const Design& design,
                                                              const std::vector<ReplicateFit>& fits);

}  // namespace spotwise
