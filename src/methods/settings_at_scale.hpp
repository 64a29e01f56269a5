#pragma once
#include "base/index.hpp"
#include "spotwise/model.hpp"

namespace spotwise {

/// The model's settings as they hold for its own spots. They differ only for bins smaller than a cell.
[[nodiscard]] inline Settings settings_at_scale(const Model& model) {
  Settings settings = model.settings;
  if (!model.has_fine_bins()) return settings;
  // The prior counts weigh so much that a bin's fit settles sooner.
  settings.solve_steps = divide_up(settings.solve_steps, 2);
  // A small cell is in most pools of bins, beside a part of a large one, and would pass for that one's spillover.
  settings.calibration.spillover_rounds = 0;
  // Swapping a rare type into the twin would cut through cells.
  settings.pseudo.rare_share = 0;
  // The smaller and the shallower a bin, the less its own fit has to say. The decay pulls towards that fit too.
  constexpr Real counts_per_other_bin = 5;  // at which the fit's share is halved
  settings.gcn_weight = 1 - (1 - static_cast<Real>(settings.gcn_weight)) /
                                (1 + counts_per_other_bin * (model.bins_per_cell() - 1) / model.encoder.depth);
  settings.gcn.weight_decay /= model.bins_per_cell();
  return settings;
}

}  // namespace spotwise
