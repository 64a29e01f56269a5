#pragma once
#include "spotwise/model.hpp"

// What speaks for each type in one segmented cell. On the reference's own platform, the labeller that its cells have
// taught knows best. The more the platforms differ, the more the cell's likelihood and fractions take over.
namespace spotwise {

enum LabelSign : std::uint8_t {
  learned_logit,
  near_on_own_platform,  ///< The log of the neighbours' fraction, like the next.
  near_on_other_platform,
  // These count only on another platform.
  log_likelihood,
  log_fraction,
  plain_fraction,
  log_frequency,
  num_label_signs
};

/// For a second type in the cell.
enum DoubletSign : std::uint8_t { any_cell, gain_from_second, surplus_depth, num_doublet_signs };

/// What the signs need of the model and of the whole tissue.
struct LabelTables {
  Table shares;                   ///< Types × genes. Each row sums to 1.
  std::vector<Real> sizes;        ///< Counts in a cell of each type.
  std::vector<Real> frequencies;  ///< The tissue's mean fractions.
  Affine labeller;                ///< Without rows, if the reference has taught none.
  Real foreignness = 1;           ///< Of the platform, from 0 to 1.
};

[[nodiscard]] LabelTables tabulate_labels(const Model& model, std::vector<Real> frequencies);

}  // namespace spotwise
