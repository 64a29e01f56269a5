#pragma once
#include <vector>

#include "base/host_arrays.hpp"

// Trained networks as plain host data.
namespace spotwise {

/// x · weights + bias
struct Affine {
  Table weights;
  std::vector<Real> bias;
};

/// Maps features to an embedding.
struct Encoder {
  Affine map;
  bool rectified = true;  ///< An autoencoder's is; an SVD's is linear.
};

/// An Encoder that works on counts: embedding = (map(log(1 + counts scaled to `depth`)) - centre) × scale.
struct CountEncoder {
  Encoder encoder;
  Real depth = 1;
  std::vector<Real> centre;
  std::vector<Real> scale;
};

/// Layers with a ReLU between them. The last one's outputs are padded; its first `types` are the logits.
struct GcnWeights {
  /// With self weights a layer has twice as many columns as biases: the node's own, then its neighbours'.
  std::vector<Affine> layers;
  Index types = 0;
  bool corrects_guess = false;  ///< Whether it reads a first guess after the embedding, and its logits correct that.
};

}  // namespace spotwise
