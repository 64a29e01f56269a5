#include "methods/study/replicate_chains.hpp"

#include "base/device.hpp"

namespace spotwise {
namespace {

/// By their share of the replicate. In the order of their names, those would change the random draws.
std::vector<Index> order_types(const Tiles& tiles) {
  std::vector<double> totals(tiles.proportions.columns);
  for (Index k = 0; k < tiles.proportions.rows; ++k)
    std::ranges::transform(totals, tiles.proportions.row(k), totals.begin(), std::plus());
  return highest_first(totals, std::ssize(totals));
}

MixingModel reorder_types(MixingModel model, const std::vector<Index>& order) {
  reorder(model.concentration.values, order);
  for (DoubleTable* table : {&model.prior_mean, &model.prior_precision}) reorder(table->values, order, table->columns);
  return model;
}

void restore_types(Posterior& posterior, const std::vector<Index>& order) {
  const Index types = std::ssize(order);
  std::vector<Index> back(types);
  for (Index t = 0; t < types; ++t) back[order[t]] = t;
  reorder(posterior.proportions, back);
  for (std::vector<double>* values : {&posterior.mean, &posterior.deviation})
    reorder(*values, back, std::ssize(*values) / types);
  Index& worst = posterior.convergence.worst;
  worst += order[worst % types] - worst % types;
}

class SavedPosteriors {
 public:
  SavedPosteriors(const StudyOptions& options, const StudyFit& study, const Checkpoint* checkpoint)
      : study_(study),
        trace_(options.sampling.chains * trace_points),
        checkpoint_(checkpoint),
        series_{"replicates", (2 * std::ssize(study.prior.values) + options.tiles * study.prior.rows + trace_) *
                                      Index{sizeof(double)} +
                                  Index{sizeof(Convergence)}} {}

  void save(Index replicate, Posterior& p) const {
    if (checkpoint_ != nullptr)
      with_parts(p, [&](auto... parts) { checkpoint_->save(series_, replicate, {parts...}); });
  }

  [[nodiscard]] bool load(Index replicate, Posterior& p) const {
    if (checkpoint_ == nullptr || !checkpoint_->resumed()) return false;
    p.mean = p.deviation = study_.prior.values;
    p.proportions = study_.tiles[replicate].proportions.values;
    p.worst_trace.resize(trace_);
    bool loaded = false;
    with_parts(p, [&](auto... parts) { loaded = checkpoint_->load(series_, replicate, {parts...}); });
    return loaded;
  }

 private:
  template <class Use>
  static void with_parts(Posterior& p, const Use& use) {
    const auto bytes = [](std::vector<double>& values) { return std::as_writable_bytes(std::span(values)); };
    use(bytes(p.mean), bytes(p.deviation), bytes(p.proportions), bytes(p.worst_trace),
        std::as_writable_bytes(std::span(&p.convergence, 1)));
  }

  const StudyFit& study_;
  Index trace_;
  const Checkpoint* checkpoint_;
  Checkpoint::Series series_;
};

}  // namespace

ReplicateProfiles sample_replicates(const Communicator& comm, const StudyFit& study, const ReplicateModels& replicates,
                                    const StudyOptions& options, const Checkpoint* checkpoint,
                                    const Progress& progress) {
  const SavedPosteriors saved(options, study, checkpoint);
  ReplicateProfiles profiles{std::vector<Posterior>(study.tiles.size())};
  std::vector<Index> open;
  for (Index r = 0; r < std::ssize(study.tiles); ++r) {
    const bool loaded = saved.load(r, profiles.posteriors[r]);
    if (comm.sum(loaded ? 1 : 0) < comm.size()) open.push_back(r);
  }
  profiles.resumed = std::ssize(study.tiles) - std::ssize(open);

  // A wave gives every rank the same number of chains, and bounds what a kill can lose. A GPU needs many at once.
  const Index replicates_per_rank = device::is_separate() ? 8 : 1;
  for_each_piece({0, std::ssize(open)}, comm.size() * replicates_per_rank, [&](Range wave) {
    std::vector<NumberedModel> models;
    for (const Index r : std::span(open).subspan(wave.begin, wave.size()))
      models.push_back({r, reorder_types(replicates.for_chains(r), order_types(study.tiles[r]))});
    const Progress share = [&](Index done, Index total) {
      progress(wave.begin * total + wave.size() * done, std::ssize(open) * total);
    };
    std::vector<Posterior> found = sample_posteriors(comm, models, options.sampling, share);
    const auto extends = [&](std::size_t m) {
      return rank_of_chain(comm, models[m].number, options.sampling.chains, 0) == comm.rank();
    };
    comm.together([&] {
      for (std::size_t m = 0; m < models.size(); ++m) {
        restore_types(found[m], order_types(study.tiles[models[m].number]));
        if (extends(m)) replicates.extend(models[m].number, found[m]);
      }
    });
    for (std::size_t m = 0; m < models.size(); ++m) {
      for (std::vector<double>* part : {&found[m].mean, &found[m].deviation})
        *part = comm.gather_all(extends(m) ? *part : std::vector<double>());
      comm.on_root([&] { saved.save(models[m].number, found[m]); });
      profiles.posteriors[models[m].number] = std::move(found[m]);
    }
  });
  return profiles;
}

}  // namespace spotwise
