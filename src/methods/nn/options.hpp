#pragma once
#include <vector>

#include "base/index.hpp"

namespace spotwise {

enum class Embedding { autoencoder, svd };

struct EmbeddingOptions {
  Embedding method = Embedding::autoencoder;
  Index width = 64;
  Index epochs = 3;  ///< Passes over the spots, by either method.
  Index batch_size = 300;
  double learning_rate = 1e-3;
  double weight = 0.2;  ///< Its spread as the GCN reads it beside a first guess; 0 leaves it out.
};

struct GcnOptions {
  Index hidden_width = 32;
  bool self_weights = true;  ///< Separate weights for a node and for its neighbours.
  Index epochs = 80;
  Index patience = 10;  ///< Training stops after this many epochs without a better validation loss.
  double learning_rate = 0.01;
  double weight_decay = 0.01;
  double validation_share = 0.1;
  double test_share = 0.1;
};

/// How training went. Losses are mean cross-entropies in nats.
struct GcnReport {
  Index epochs = 0;
  Index best_epoch = 0;
  double validation_loss = 0;
  Index test_spots = 0;
  double test_loss = 0;
  double test_rmse = 0;
  double test_jsd = 0;
  std::vector<Real> training_curve;  ///< The loss before each epoch, and after the last.
  std::vector<Real> validation_curve;
};

}  // namespace spotwise
