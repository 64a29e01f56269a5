#include "app/simulate/organ.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "base/error.hpp"

namespace spotwise {
namespace {

constexpr Index states_per_type = 12;

/// `profile`, with each gene scaled by a log-normal factor.
std::vector<Real> vary(std::vector<Real> profile, double spread, Random& random) {
  for (Real& value : profile) value *= std::exp(static_cast<Real>(spread) * random.bell());
  return profile;
}

std::vector<Real> add_markers(std::vector<Real> profile, Random& random) {
  for (Real& value : profile) {
    if (random.uniform() < 0.04F) value *= 3 + 12 * random.uniform();
  }
  return profile;
}

std::vector<Real> running_shares(std::vector<Real> profile) {
  std::partial_sum(profile.begin(), profile.end(), profile.begin());
  const Real total = profile.back();
  for (Real& value : profile) value /= total;
  return profile;
}

}  // namespace

Organ::Organ(const SimulationOptions& options)
    : options_(options),
      reference_states_(options.types),
      tissue_profiles_(options.types),
      tissue_states_(options.types) {
  Random random(options.seed, Purpose::simulated_profiles);
  const std::vector<Real> flat(options.genes, 1);
  const std::vector<Real> common = vary(flat, 1.5, random);
  const std::vector<Real> platform = vary(flat, options.platform_spread, random);
  std::vector<Real> family;
  for (Index k = 0; k < options.types; ++k) {
    if (k % 2 == 0) family = add_markers(vary(common, 0.4, random), random);
    const std::vector<Real> profile = add_markers(vary(family, 0.2, random), random);
    for (Index state = 0; state < states_per_type; ++state) {
      reference_states_[k].push_back(running_shares(vary(profile, 0.4, random)));
      std::vector<Real> read = vary(profile, 0.4, random);
      std::ranges::transform(read, platform, read.begin(), std::multiplies());
      tissue_profiles_[k].push_back(read);
      tissue_states_[k].push_back(running_shares(read));
    }
  }
  if (options.study) choose_effects();
}

void Organ::choose_effects() {
  constexpr double expressed = 1e-4;
  const DoubleTable profiles = mean_profiles();
  Random random(options_.seed, Purpose::simulated_effects);
  const Shuffle order(options_.genes, Random(options_.seed, Purpose::simulated_effects, 1));
  for (Index i = 0; i < options_.genes && std::ssize(effects_) < options_.effect_genes; ++i) {
    const Index type = std::ssize(effects_) % options_.types;
    const double sign = random.uniform() < 0.5F ? -1 : 1;
    if (profiles(type, order(i)) >= expressed)
      effects_.push_back({order(i), type, sign * std::log2(options_.effect_fold)});
  }
  if (std::ssize(effects_) < options_.effect_genes)
    refuse("only {} genes can carry an effect; lower --effect-genes", effects_.size());
}

void Organ::choose_donor(Index slice) {
  Random random(options_.seed, Purpose::simulated_donors, slice);
  const std::vector<Real> donor = vary(std::vector<Real>(options_.genes, 1), options_.donor_spread, random);
  for (Index k = 0; k < options_.types; ++k) {
    std::vector<Real> factors = vary(donor, options_.donor_spread, random);
    for (const Effect& effect : effects_) {
      if (effect.type == k && is_treated(slice)) factors[effect.gene] *= static_cast<Real>(std::exp2(effect.log2_fold));
    }
    for (Index state = 0; state < states_per_type; ++state) {
      std::vector<Real> profile = tissue_profiles_[k][state];
      std::ranges::transform(profile, factors, profile.begin(), std::multiplies());
      tissue_states_[k][state] = running_shares(profile);
    }
  }
}

DoubleTable Organ::mean_profiles() const {
  DoubleTable profiles(options_.types, options_.genes);
  for (Index k = 0; k < profiles.rows; ++k) {
    for (const State& state : tissue_states_[k]) {
      for (Index g = 0; g < profiles.columns; ++g)
        profiles(k, g) += (state[g] - (g > 0 ? state[g - 1] : 0.0)) / states_per_type;
    }
  }
  return profiles;
}

std::vector<Real> Organ::type_weights(Index slice, std::array<double, 2> position) const {
  constexpr int waves = 3;
  constexpr double turn = 2 * std::numbers::pi;
  Random random(options_.seed, Purpose::simulated_fields, slice);
  std::vector<Real> weights(options_.types);
  for (Real& weight : weights) {
    double field = 0;
    for (int wave = 0; wave < waves; ++wave) {
      double phase = random.uniform();
      for (const double along : position) phase += along * random.bell() / 40;  // regions some 15 spots across
      field += std::cos(static_cast<Real>(turn * (phase - std::floor(phase))));
    }
    weight = std::exp(static_cast<Real>(1.4 * field));
  }
  if (is_treated(slice)) weights[0] *= static_cast<Real>(options_.abundance_fold);
  return weights;
}

Index Organ::most_molecules(Index rows, double median) {
  // A row's mean is 1.08 medians, and its most is 4.
  return rows + std::llround(median * (1.2 * static_cast<double>(rows) + 1000));
}

void Organ::add_molecules(const std::vector<const State*>& cells, double median, Random& random,
                          SparseRows& counts) const {
  std::vector<SmallIndex> genes(std::max<Index>(1, std::llround(median * std::exp(0.4 * random.bell()))));
  for (SmallIndex& gene : genes) {
    const State& cell = *cells[random.below(std::ssize(cells))];
    const Real drawn = random.uniform();
    gene = 0;
    for (auto span = static_cast<SmallIndex>(options_.genes); span > 1; span -= span / 2) {
      gene += cell[gene + span / 2 - 1] <= drawn ? span / 2 : 0;  // a bisection without branches to mispredict
    }
  }
  std::ranges::sort(genes);
  for (auto first = genes.begin(); first != genes.end();) {
    const auto last = std::find_if(first, genes.end(), [&](SmallIndex gene) { return gene != *first; });
    counts.add(*first, static_cast<Real>(last - first));
    first = last;
  }
  counts.end_row();
}

SmallIndex Organ::draw_cell(Index cell, SparseRows& counts) const {
  Random random(options_.seed, Purpose::simulated_cells, cell);
  const auto type = static_cast<SmallIndex>(cell % options_.types);
  add_molecules({&reference_states_[type][random.below(states_per_type)]}, options_.cell_counts, random, counts);
  return type;
}

void Organ::draw_spot(Index spot, Index slice, std::array<double, 2> position, SparseRows& counts, Real* truth) const {
  Random random(options_.seed, Purpose::simulated_spots, spot);
  const std::vector<Real> weights = type_weights(slice, position);
  std::vector<const State*> cells(options_.cells_per_spot);
  std::fill_n(truth, options_.types, 0);
  for (const State*& cell : cells) {
    const Index type = random.weighted(weights.data(), options_.types);
    cell = &tissue_states_[type][random.below(states_per_type)];
    truth[type] += 1;
  }
  for (Index k = 0; k < options_.types; ++k) truth[k] /= static_cast<Real>(options_.cells_per_spot);
  add_molecules(cells, options_.spot_counts, random, counts);
}

}  // namespace spotwise
