#include "pipeline/settings.hpp"

namespace spotwise {

Settings preset_settings(Preset preset) {
  Settings settings;
  settings.preset = preset;
  if (preset == Preset::paper) {
    settings.genes = {.top_genes = 2000, .marker_genes = 0, .tissue_dropout_too = true};
    settings.pseudo = {.spots = 1000, .min_cells = 10, .max_cells = 20};
    settings.spatial.neighbours = 4;
    settings.embedding.width = 200;
    settings.embedding.epochs = 5;
    settings.gcn.hidden_width = 64;
    settings.gcn.epochs = 200;
    settings.gcn.self_weights = false;
    settings.gcn.learning_rate = 0.005;
    settings.gcn.weight_decay = 0;
  }
  return settings;
}

}  // namespace spotwise
