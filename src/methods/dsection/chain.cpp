#include <numeric>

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

/// Stores value(row, gene) as Sweep wants it.
template <class Value>
Array<double> to_blocks(Index rows, Index genes, double padding, const Value& value) {
  std::vector<double> values(rows * round_up(genes, block_genes), padding);
  for (Index row = 0; row < rows; ++row) {
    for (Index g = 0; g < genes; ++g) values[place_in_blocks(rows, row, g)] = value(row, g);
  }
  return to_device("spotwise::dsection::by_gene", values);
}

std::vector<double> from_blocks(const Array<double>& blocks, Index rows, Index genes, Index divisor) {
  const std::vector<double> stored = to_host(blocks);
  std::vector<double> values(rows * genes);
  for (Index e = 0; e < rows * genes; ++e)
    values[e] = stored[place_in_blocks(rows, e / genes, e % genes)] / static_cast<double>(divisor);
  return values;
}

Sweep upload(const MixingModel& model, const ChainState& state, Index groups) {
  const DoubleTable& y = model.y;
  const bool weighted = model.weights.rows > 0;
  const auto weight = [&](Index j, Index g) { return weighted ? model.weights(j, g) : 1; };
  const auto zeros = [](Index size) { return zero_array<double>("spotwise::dsection::sums", size); };
  Sweep s{};
  s.genes = y.columns;
  s.samples = y.rows;
  s.all_types = model.types();
  s.types = divide_up(s.all_types, groups);
  s.conditions = model.conditions();
  s.weight_rows = weighted ? s.samples : s.conditions;
  s.condition_starts = to_device("spotwise::dsection::condition_starts", model.condition_starts);
  s.weighted_y = to_blocks(s.samples, s.genes, 0, [&](Index j, Index g) { return weight(j, g) * y(j, g); });
  s.weights = to_blocks(s.weight_rows, s.genes, 0, weight);
  s.weighted_squares = to_blocks(1, s.genes, 0, [&](Index, Index g) {
    double sum = 0;
    for (Index j = 0; j < s.samples; ++j) sum += weight(j, g) * y(j, g) * y(j, g);
    return sum;
  });
  s.prior_mean = to_blocks(model.prior_mean.rows, s.genes, 0, model.prior_mean);
  s.prior_precision = to_blocks(model.prior_mean.rows, s.genes, 1, model.prior_precision);
  s.concentration = to_device("spotwise::dsection::concentration", model.concentration.values);
  s.shape = model.shape;
  s.rate = model.rate;
  s.non_negative = model.non_negative;

  s.proportions = to_device("spotwise::dsection::proportions", state.proportions.values);
  s.precision = to_blocks(1, s.genes, 1, [&](Index, Index g) { return state.precision[g]; });
  s.profiles = to_blocks(s.keeps_profiles() ? state.profiles.rows : 0, s.genes, 0, state.profiles);
  s.weighted_rest = zeros(s.is_whole() ? 0 : std::ssize(s.weighted_y));
  s.by_type = zeros(s.types * s.samples);
  s.by_pair = zeros(s.pairs() * s.weight_rows);
  s.partials = zeros(s.blocks() * s.partial_size());
  s.shift_sums = zeros(std::ssize(s.prior_mean));
  s.squared_shift_sums = zeros(std::ssize(s.prior_mean));
  s.proportion_sums = zeros(s.samples * s.all_types);
  return s;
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

ChainDraws run_chain(const MixingModel& model, const MoveOptions& options, Index burn_in, Index draws,
                     ChainState& state, const Progress& progress) {
  const Index groups = options.sampler == Sampler::slice ? divide_up(model.types(), options.joint_types) : 1;
  Sweep sweep = upload(model, state, groups);
  const Index size = sweep.samples * sweep.all_types;
  const Index spacing = divide_up(draws, longest_trace);
  const auto trace = allocate_array<double>("spotwise::dsection::trace", divide_up(draws, spacing) * size);
  for (Index draw = -burn_in; draw < draws; ++draw) {
    progress(burn_in + draw, burn_in + draws);
    const bool traced = draw >= 0 && draw % spacing == 0;
    const Shuffle order(sweep.all_types, Random(state.seed, Purpose::type_groups, state.sweeps));
    for (Index number = 0; number < groups; ++number) {
      const Range group = even_part(sweep.all_types, groups, number);
      sweep.types = group.size();
      const SweepTurn turn{state.seed, state.sweeps++,
                           draw >= 0,  traced ? trace.data() + draw / spacing * size : nullptr,
                           order,      group.begin};
      draw_genes(sweep, turn);
      move_proportions(sweep, options, turn);
    }
  }
  state.proportions.values = to_host(sweep.proportions);
  state.precision = from_blocks(sweep.precision, 1, sweep.genes, 1);
  if (sweep.keeps_profiles()) state.profiles.values = from_blocks(sweep.profiles, state.profiles.rows, sweep.genes, 1);
  ChainDraws result{from_blocks(sweep.shift_sums, model.prior_mean.rows, sweep.genes, draws),
                    from_blocks(sweep.squared_shift_sums, model.prior_mean.rows, sweep.genes, draws),
                    to_host(sweep.proportion_sums), to_host(trace)};
  for (double& sum : result.proportions) sum /= static_cast<double>(draws);
  return result;
}

}  // namespace spotwise
