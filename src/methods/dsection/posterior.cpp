#include "methods/dsection/posterior.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "base/host_tasks.hpp"
#include "base/random.hpp"
#include "methods/stats/convergence.hpp"

namespace spotwise {
namespace {

constexpr std::array draw_parts{&ChainDraws::shift, &ChainDraws::squared_shift, &ChainDraws::proportions,
                                &ChainDraws::trace};

void pack(const ChainDraws& draws, std::vector<double>& parcel) {
  for (const auto part : draw_parts) {
    parcel.push_back(static_cast<double>((draws.*part).size()));
    parcel.insert(parcel.end(), (draws.*part).begin(), (draws.*part).end());
  }
}

ChainDraws unpack(const double*& next) {
  ChainDraws draws;
  for (const auto part : draw_parts) {
    const auto size = static_cast<Index>(*next++);
    (draws.*part).assign(next, next + size);
    next += size;
  }
  return draws;
}

std::vector<double> mean_over(const std::vector<ChainDraws>& chains, std::vector<double> ChainDraws::*part) {
  std::vector<double> mean((chains[0].*part).size());
  for (const ChainDraws& chain : chains) std::ranges::transform(mean, chain.*part, mean.begin(), std::plus());
  for (double& value : mean) value /= static_cast<double>(chains.size());
  return mean;
}

DoubleTable trace_of(const std::vector<ChainDraws>& chains, Index place) {
  const Index size = std::ssize(chains[0].proportions);
  DoubleTable trace(std::ssize(chains), std::ssize(chains[0].trace) / size);
  for (Index c = 0; c < trace.rows; ++c) {
    for (Index draw = 0; draw < trace.columns; ++draw) trace(c, draw) = chains[c].trace[draw * size + place];
  }
  return trace;
}

Posterior pool(const MixingModel& model, const std::vector<ChainDraws>& chains) {
  constexpr double resolution = 1e-6;  // of a proportion
  Posterior posterior{mean_over(chains, &ChainDraws::shift),
                      mean_over(chains, &ChainDraws::squared_shift),
                      mean_over(chains, &ChainDraws::proportions),
                      {},
                      {}};
  for (std::size_t e = 0; e < posterior.mean.size(); ++e) {
    posterior.deviation[e] = std::sqrt(std::max(0.0, posterior.deviation[e] - posterior.mean[e] * posterior.mean[e]));
    posterior.mean[e] += model.prior_mean.values[e];
  }
  std::vector<Mixing> mixing(posterior.proportions.size());
  run_host_tasks(std::ssize(mixing),
                 [&](Index place) { mixing[place] = measure_mixing(trace_of(chains, place), resolution); });
  Convergence& convergence = posterior.convergence;
  convergence.worst = std::ranges::max_element(mixing, {}, &Mixing::r_hat) - mixing.begin();
  convergence.r_hat = mixing[convergence.worst].r_hat;
  convergence.effective_draws = std::ranges::min(mixing, {}, &Mixing::effective_draws).effective_draws;
  const DoubleTable worst = trace_of(chains, convergence.worst);
  for (Index e = 0; e < worst.rows * trace_points; ++e) {
    posterior.worst_trace.push_back(
        worst(e / trace_points, even_part(worst.columns, trace_points, e % trace_points).begin));
  }
  return posterior;
}

/// The chains of this rank, as they go on from round to round.
class Chains {
 public:
  Chains(const Communicator& comm, const SamplingOptions& options) : comm_(comm), options_(options) {}

  /// Advances the chains of `models`, and returns their posteriors on the ranks of their first chains.
  std::vector<Posterior> run(const std::vector<const NumberedModel*>& models, Index burn_in, Index draws,
                             const Progress& progress) {
    std::vector<Chain> own;
    std::vector<int> poolers;
    Parcels<double> parcels(comm_.size());
    comm_.together([&] {
      for (const NumberedModel* model : models) {
        for (Index chain = 0; chain < options_.chains; ++chain) {
          if (rank(model, chain) != comm_.rank()) continue;
          own.push_back({&model->model, &state(*model, chain)});
          poolers.push_back(rank(model, 0));
        }
      }
      std::vector<ChainDraws> found = run_chains(own, options_.moves, burn_in, draws, progress);
      for (std::size_t i = 0; i < own.size(); ++i) pack(std::exchange(found[i], {}), parcels[poolers[i]]);
    });
    parcels = comm_.exchange(std::move(parcels));

    std::vector<const double*> next(comm_.size());
    std::ranges::transform(parcels, next.begin(), [](const std::vector<double>& parcel) { return parcel.data(); });
    std::vector<Posterior> posteriors(models.size());
    for (std::size_t m = 0; m < models.size(); ++m) {
      if (rank(models[m], 0) != comm_.rank()) continue;
      std::vector<ChainDraws> chains(options_.chains);
      for (Index chain = 0; chain < options_.chains; ++chain) chains[chain] = unpack(next[rank(models[m], chain)]);
      posteriors[m] = pool(models[m]->model, chains);
    }
    return posteriors;
  }

 private:
  [[nodiscard]] int rank(const NumberedModel* model, Index chain) const {
    return rank_of_chain(comm_, model->number, options_.chains, chain);
  }

  ChainState& state(const NumberedModel& model, Index chain) {
    const std::uint64_t seed = Random(options_.seed, Purpose::chains, model.number).peek(chain);
    if (!states_.contains(seed)) states_[seed] = start_chain(model.model, seed);
    return states_[seed];
  }

  Communicator comm_;
  SamplingOptions options_;
  std::map<std::uint64_t, ChainState> states_;
};

/// From the one rank that has it.
Posterior share(const Communicator& comm, Posterior posterior) {
  const std::vector<Convergence> own(posterior.mean.empty() ? 0 : 1, posterior.convergence);
  posterior.convergence = comm.gather_all(own)[0];
  for (std::vector<double>* part :
       {&posterior.mean, &posterior.deviation, &posterior.proportions, &posterior.worst_trace}) {
    *part = comm.gather_all(*part);
  }
  return posterior;
}

}  // namespace

int rank_of_chain(const Communicator& comm, Index model_number, Index chains, Index chain) {
  return static_cast<int>((model_number * chains + chain) % comm.size());
}

bool runs_a_chain(const Communicator& comm, Index model_number, Index chains) {
  return (comm.rank() - rank_of_chain(comm, model_number, chains, 0) + comm.size()) % comm.size() < chains;
}

std::vector<Posterior> sample_posteriors(const Communicator& comm, const std::vector<NumberedModel>& models,
                                         const SamplingOptions& options, const Progress& progress) {
  const Index max_draws = options.draw_limit();
  std::vector<const NumberedModel*> open(models.size());
  std::ranges::transform(models, open.begin(), [](const NumberedModel& model) { return &model; });
  std::vector<Posterior> posteriors(models.size());
  Chains chains(comm, options);
  for (Index made = 0, draws = options.draws; !open.empty(); made += draws, draws = std::min(2 * draws, max_draws)) {
    std::vector<Posterior> found = chains.run(open, made == 0 ? options.burn_in : 0, draws, progress);
    for (std::size_t m = 0; m < open.size(); ++m) {
      Posterior& posterior = posteriors[open[m] - models.data()] = share(comm, std::move(found[m]));
      posterior.convergence.burn_in = options.burn_in + made;
      posterior.convergence.draws = draws;
    }
    std::erase_if(open, [&](const NumberedModel* model) {
      return draws >= max_draws || posteriors[model - models.data()].convergence.meets(options);
    });
  }
  return posteriors;
}

}  // namespace spotwise
