#pragma once
#include "base/progress.hpp"
#include "methods/nn/features.hpp"
#include "spotwise/options.hpp"

namespace spotwise {

/// Trains an autoencoder with Adam, data-parallel, and returns its first half; or finds the features' leading right
/// singular vectors by orthogonal iteration. Collective.
[[nodiscard]] Encoder train_encoder(const Features& features, const EmbeddingOptions& options, std::uint64_t seed,
                                    const Progress& progress);

}  // namespace spotwise
