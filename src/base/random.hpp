#pragma once
#include <cstdint>

#include "base/math.hpp"

namespace spotwise {

/// Each use of random numbers has a stream of its own. Append only: the numbers are part of every seeded result.
enum class Purpose : std::uint64_t {
  sample_patches,
  pseudo_cells,
  pseudo_counts,
  batches,
  autoencoder_weights,
  gcn_weights,
  split,
  svd_start,
  simulated_profiles,
  simulated_fields,
  simulated_cells,
  simulated_spots,
  chains,
  chain_start,
  gene_draws,
  proportion_moves,
  permutations,
  composition_sample,
  composition_centres,
  simulated_effects,
  simulated_donors,
  report,
  calibration_clusters,
  twin_types,
  expression_clusters,
  type_groups,
  niche_sample,
  niche_centres,
  block_sample,
  block_centres,
  unknown_cells,
  thinned_cells,
  twin_cells,
  stand_in_cells,
  type_discovery,
};

/// SplitMix64, keyed by seed, purpose and a global index, so that no draw depends on the rank or thread that makes it.
class Random {
 public:
  SPOTWISE_PORTABLE Random(std::uint64_t seed, Purpose purpose, Index index = 0)
      : state_(mix(mix(mix(seed + step) + static_cast<std::uint64_t>(purpose)) + static_cast<std::uint64_t>(index))) {}

  /// The draw that lies `ahead` places on, leaving the stream where it is; this lets a loop of draws vectorise.
  [[nodiscard]] SPOTWISE_PORTABLE std::uint64_t peek(Index ahead) const {
    return mix(state_ + step * static_cast<std::uint64_t>(ahead + 1));
  }
  SPOTWISE_PORTABLE std::uint64_t bits() { return mix(state_ += step); }

  /// In [0, 1).
  SPOTWISE_PORTABLE static Real uniform_from(std::uint64_t bits) {
    return static_cast<Real>(static_cast<std::int32_t>(bits >> 40)) * 0x1p-24F;
  }

  /// Mean 0 and variance 1, as a sum of four uniforms: bell-shaped, with tails that end at 3.46.
  SPOTWISE_PORTABLE static Real bell_from(std::uint64_t bits) {
    const auto sum = (bits & 0xffff) + (bits >> 16 & 0xffff) + (bits >> 32 & 0xffff) + (bits >> 48);
    return static_cast<Real>(static_cast<std::int32_t>(sum) - 2 * 0xffff) * (1.7320508F / 0x10000);
  }

  SPOTWISE_PORTABLE Real uniform() { return uniform_from(bits()); }
  SPOTWISE_PORTABLE Real bell() { return bell_from(bits()); }
  /// In [0, n).
  SPOTWISE_PORTABLE Index below(Index n) { return static_cast<Index>(bits() % static_cast<std::uint64_t>(n)); }

  /// An index in [0, n), in proportion to `weights`.
  SPOTWISE_PORTABLE Index weighted(const Real* weights, Index n) {
    Real total = 0;
    for (Index k = 0; k < n; ++k) total += weights[k];
    Real left = uniform() * total;
    Index k = 0;
    for (; k + 1 < n && left >= weights[k]; ++k) left -= weights[k];
    return k;
  }

  /// Exact for means under 32, and a rounded bell of the same mean and variance above.
  SPOTWISE_PORTABLE static Real poisson_from(std::uint64_t bits, Real mean) {
    if (mean >= least_bell_mean) return larger(0.F, floorf(mean + sqrtf(mean) * bell_from(bits) + 0.5F));
    Real left = uniform_from(bits);
    if (left < 1 - mean) return 0;  // exp(-mean) is at least that, and most means are tiny
    Real count = 0;
    for (Real chance = simd_exp(-mean); left >= chance && (count < mean || chance > least_chance);
         chance *= mean / count) {
      left -= chance;
      count += 1;
    }
    return count;
  }

  SPOTWISE_PORTABLE static std::uint64_t mix(std::uint64_t z) {
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
  }

 private:
  static constexpr std::uint64_t step = 0x9e3779b97f4a7c15;
  static constexpr int least_bell_mean = 32;
  static constexpr Real least_chance = 1e-6F;  ///< Where a Poisson's upper tail is cut off.
  std::uint64_t state_;
};

/// A random permutation of [0, n) that any rank can read at any place without storing it: a Feistel network over the
/// next power of four, applied again until its value falls in range.
class Shuffle {
 public:
  SPOTWISE_PORTABLE Shuffle(Index n, Random keys) : n_(static_cast<std::uint64_t>(n)), keys_(keys) {
    while (std::uint64_t{1} << 2 * half_bits_ < n_) ++half_bits_;
  }

  SPOTWISE_PORTABLE Index operator()(Index place) const {
    const std::uint64_t mask = (std::uint64_t{1} << half_bits_) - 1;
    auto value = static_cast<std::uint64_t>(place);
    do {
      for (Index round = 0; round < feistel_rounds; ++round) {
        const std::uint64_t low = value & mask;
        value = low << half_bits_ | ((value >> half_bits_ ^ Random::mix(keys_.peek(round) + low)) & mask);
      }
    } while (value >= n_);
    return static_cast<Index>(value);
  }

 private:
  static constexpr Index feistel_rounds = 6;
  std::uint64_t n_;
  Random keys_;
  int half_bits_ = 1;
};

}  // namespace spotwise
