#include <numeric>

#include "base/host_tasks.hpp"
#include "methods/dsection/sweep.hpp"
#include "methods/stats/variates.hpp"

namespace spotwise {
namespace {

/// Enough to judge a chain by, and a bound on its memory however long it runs.
constexpr Index longest_trace = 1500;
constexpr double least_prior_proportion = 1e-4;

Index place_in_blocks(Index rows, Index row, Index gene) {
  return (gene / block_genes * rows + row) * block_genes + gene % block_genes;
}

std::vector<double> download(const double* values, Index count) {
  std::vector<double> found(count);
  device::copy(found.data(), values, count * sizeof(double));
  return found;
}

std::vector<double> from_blocks(const double* blocks, Index rows, Index genes, Index divisor) {
  const std::vector<double> stored = download(blocks, rows * round_up(genes, block_genes));
  std::vector<double> values(rows * genes);
  for (Index e = 0; e < rows * genes; ++e)
    values[e] = stored[place_in_blocks(rows, e / genes, e % genes)] / static_cast<double>(divisor);
  return values;
}

/// Makes Sweeps, and owns what they point to.
class Uploader {
 public:
  /// The part that a model's chains share.
  Sweep upload(const MixingModel& model, Index groups) {
    const DoubleTable& y = model.y;
    const bool weighted = model.weights.rows > 0;
    const auto weight = [&](Index j, Index g) { return weighted ? model.weights(j, g) : 1; };
    Sweep s{};
    s.genes = y.columns;
    s.samples = y.rows;
    s.all_types = model.types();
    s.types = divide_up(s.all_types, groups);
    s.conditions = model.conditions();
    s.weight_rows = weighted ? s.samples : s.conditions;
    s.condition_starts =
        starts_.emplace_back(to_device("spotwise::dsection::condition_starts", model.condition_starts)).data();
    s.weighted_y = to_blocks(s.samples, s.genes, 0, [&](Index j, Index g) { return weight(j, g) * y(j, g); });
    s.weights = to_blocks(s.weight_rows, s.genes, 0, weight);
    s.weighted_squares = to_blocks(1, s.genes, 0, [&](Index, Index g) {
      double sum = 0;
      for (Index j = 0; j < s.samples; ++j) sum += weight(j, g) * y(j, g) * y(j, g);
      return sum;
    });
    s.prior_mean = to_blocks(model.prior_mean.rows, s.genes, 0, model.prior_mean);
    s.prior_precision = to_blocks(model.prior_mean.rows, s.genes, 1, model.prior_precision);
    s.concentration = copy(model.concentration.values);
    s.shape = model.shape;
    s.rate = model.rate;
    s.non_negative = model.non_negative;
    return s;
  }

  /// Adds a chain's own part to that.
  Sweep upload(Sweep s, const ChainState& state, Index traced) {
    const Index padded = s.blocks() * block_genes;
    s.seed = state.seed;
    s.turns_before = state.sweeps;
    s.proportions = copy(state.proportions.values);
    s.precision = to_blocks(1, s.genes, 1, [&](Index, Index g) { return state.precision[g]; });
    s.profiles = to_blocks(s.keeps_profiles() ? state.profiles.rows : 0, s.genes, 0, state.profiles);
    s.weighted_rest = zeros(s.is_whole() ? 0 : s.samples * padded);
    s.by_type = zeros(s.types * s.samples);
    s.by_pair = zeros(s.pairs() * s.weight_rows);
    s.partials = zeros(s.blocks() * s.partial_size());
    s.shift_sums = zeros(state.profiles.rows * padded);
    s.squared_shift_sums = zeros(state.profiles.rows * padded);
    s.proportion_sums = zeros(s.samples * s.all_types);
    s.trace = zeros(traced * s.samples * s.all_types);
    return s;
  }

 private:
  double* copy(const std::vector<double>& values) {
    return arrays_.emplace_back(to_device("spotwise::dsection::values", values)).data();
  }
  double* zeros(Index size) {
    return arrays_.emplace_back(zero_array<double>("spotwise::dsection::sums", size)).data();
  }

  /// Stores value(row, gene) as Sweep wants it.
  template <class Value>
  double* to_blocks(Index rows, Index genes, double padding, const Value& value) {
    std::vector<double> values(rows * round_up(genes, block_genes), padding);
    for (Index row = 0; row < rows; ++row) {
      for (Index g = 0; g < genes; ++g) values[place_in_blocks(rows, row, g)] = value(row, g);
    }
    return copy(values);
  }

  std::vector<Array<double>> arrays_;
  std::vector<Array<Index>> starts_;
};

/// Brings `state` up to date too.
ChainDraws download(const Sweep& s, Index draws, Index traced, ChainState& state) {
  const Index size = s.samples * s.all_types;
  const Index rows = state.profiles.rows;
  state.proportions.values = download(s.proportions, size);
  state.precision = from_blocks(s.precision, 1, s.genes, 1);
  if (s.keeps_profiles()) state.profiles.values = from_blocks(s.profiles, rows, s.genes, 1);
  ChainDraws result{from_blocks(s.shift_sums, rows, s.genes, draws),
                    from_blocks(s.squared_shift_sums, rows, s.genes, draws), download(s.proportion_sums, size),
                    download(s.trace, traced * size)};
  for (double& sum : result.proportions) sum /= static_cast<double>(draws);
  return result;
}

void run_side_by_side(std::span<const Chain> chains, const MoveOptions& options, Index burn_in, Index draws,
                      const Progress& progress, std::vector<ChainDraws>& results) {
  const Index types = chains[0].model->types();
  const Index groups = options.sampler == Sampler::slice ? divide_up(types, options.joint_types) : 1;
  const Index spacing = divide_up(draws, longest_trace);
  const Index traced = divide_up(draws, spacing);
  Uploader uploader;
  std::vector<Sweep> sweeps;
  for (std::size_t c = 0; c < chains.size(); ++c) {
    const bool same_model = c > 0 && chains[c].model == chains[c - 1].model;
    sweeps.push_back(uploader.upload(same_model ? sweeps.back() : uploader.upload(*chains[c].model, groups),
                                     *chains[c].state, traced));
  }
  SideBySide all{to_device("spotwise::dsection::chains", sweeps), std::ranges::max(sweeps, {}, &Sweep::samples)};
  all.largest.conditions = std::ranges::max(sweeps, {}, &Sweep::conditions).conditions;

  Index turns = 0;
  for (Index draw = -burn_in; draw < draws; ++draw) {
    progress(burn_in + draw, burn_in + draws);
    for (Index group = 0; group < groups; ++group, ++turns) {
      const Turn turn{turns, turns - group, draw >= 0, draw >= 0 && draw % spacing == 0 ? draw / spacing : -1,
                      even_part(types, groups, group)};
      draw_genes(all, turn);
      move_proportions(all, options, turn);
    }
  }
  for (std::size_t c = 0; c < chains.size(); ++c) {
    chains[c].state->sweeps += turns;
    results.push_back(download(sweeps[c], draws, traced, *chains[c].state));
  }
}

/// A CPU takes only as many as it needs to keep its threads evenly busy, since one chain's arrays fill its caches.
Index most_side_by_side(const MixingModel& model) {
  constexpr Index on_a_gpu = 32;
  constexpr Index blocks_per_thread = 4;
  return device::is_separate() ? on_a_gpu
                               : divide_up(blocks_per_thread * host_threads(), divide_up(model.y.columns, block_genes));
}

}  // namespace

DoubleTable floor_proportions(DoubleTable proportions) {
  for (const double floor : {least_prior_proportion, 0.0}) {
    for (Index j = 0; j < proportions.rows; ++j) {
      const double total = std::accumulate(proportions.row(j).begin(), proportions.row(j).end(), 0.0);
      for (Index t = 0; t < proportions.columns; ++t) proportions(j, t) = std::max(proportions(j, t) / total, floor);
    }
  }
  return proportions;
}

ChainState start_chain(const MixingModel& model, std::uint64_t seed) {
  Random random(seed, Purpose::chain_start);
  DoubleTable start = model.concentration;
  for (double& value : start.values) value *= std::exp(normal_from(random.bits()) / std::sqrt(1 + value));
  ChainState state{seed, 0, floor_proportions(start), std::vector<double>(model.y.columns), model.prior_mean};
  for (double& value : state.profiles.values) value = model.non_negative ? std::max(value, 0.0) : value;

  // Each λ starts at its mean given the prior's x and proportions.
  const DoubleTable prior = floor_proportions(model.concentration);
  for (Index c = 0; c < model.conditions(); ++c) {
    for (const Index j : indices_of(model.samples_of(c))) {
      for (Index g = 0; g < model.y.columns; ++g) {
        double residual = model.y(j, g);
        for (Index t = 0; t < model.types(); ++t) residual -= prior(j, t) * model.prior_mean(c * model.types() + t, g);
        state.precision[g] += (model.weights.rows > 0 ? model.weights(j, g) : 1) * residual * residual;
      }
    }
  }
  for (double& value : state.precision)
    value = (model.shape + static_cast<double>(model.y.rows) / 2) / (model.rate + value / 2);
  return state;
}

std::vector<ChainDraws> run_chains(std::span<const Chain> chains, const MoveOptions& options, Index burn_in,
                                   Index draws, const Progress& progress) {
  std::vector<ChainDraws> results;
  while (results.size() < chains.size()) {
    const Index first = std::ssize(results);
    const MixingModel& model = *chains[first].model;
    const auto suits = [&](const Chain& chain) {
      return chain.model->types() == model.types() && chain.model->y.columns == model.y.columns;
    };
    const auto left = chains.subspan(first);
    const Index count = std::min(std::ranges::find_if_not(left, suits) - left.begin(), most_side_by_side(model));
    const Progress share = [&](Index done, Index total) {
      progress(first * total + count * done, std::ssize(chains) * total);
    };
    run_side_by_side(left.first(count), options, burn_in, draws, share, results);
  }
  return results;
}

}  // namespace spotwise
