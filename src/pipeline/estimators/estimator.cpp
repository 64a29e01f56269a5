#include "pipeline/estimators/estimator.hpp"

#include "base/device.hpp"
#include "base/error.hpp"
#include "data/sort_types.hpp"
#include "methods/stats/final_form.hpp"
#include "methods/stats/misfit.hpp"

namespace spotwise {
namespace {

/// Of the sample and its twin together. The default settings need one learner.
constexpr Index spots_per_learner = 20'000;
/// A batch of the autoencoder has work for so many, which is worth its gradients only where messages are cheap.
constexpr Index ranks_per_batch = 4;
/// Spare ranks are idle afterwards, so they must be a small part of the job.
constexpr Index ranks_per_spare_one = 16;
/// A rank would take longer to read and link more spots than the learners take to learn.
constexpr Index most_spots_ahead = 1'000'000;

Estimates finish_tables(const Application& job, const RawEstimate& raw, const std::vector<std::string>& layers,
                        const LayerUse& use, const Progress& progress) {
  const Layout& input = job.tissue.layout();
  const Index types = std::ssize(job.model.types);
  const std::vector<Index> order = order_by_name(job.model.types);
  Estimates estimates;
  reorder(estimates.types = job.model.types, order);
  estimates.values = RowStore(input.own_rows(), types, job.space);
  Outputs piece;
  for (const std::string& name : layers) {
    piece.push_back({name, Output::Kind::by_type});
    if (std::ranges::count(use.kept, name) > 0) estimates.layers[name] = RowStore(input.own_rows(), types, job.space);
  }
  std::vector<Table> tables(1 + layers.size());
  const auto finish = [&](Range rows, Table& table, RowStore* store) {
    const auto totals = std::span(raw.fits.totals).subspan(rows.begin, rows.size());
    if (!put_in_final_form(table, totals, order, job.model.has_fine_bins()))
      throw std::runtime_error("the fit diverged; lower the learning rates");
    if (store != nullptr) store->write(rows, table.values.data());
  };
  const auto swap_layers = [&] {
    for (std::size_t n = 0; n < layers.size(); ++n) std::swap(tables[1 + n], std::get<Table>(piece[n].values));
  };
  for_each_own_piece(input, piece_rows(types), [&](Range rows) {
    progress(rows.begin, input.own_rows());
    input.comm().together([&] {
      raw.read(rows, tables);
      finish(rows, tables[0], &estimates.values);
      for (std::size_t n = 0; n < layers.size(); ++n) {
        RowStore* store = estimates.layers.contains(layers[n]) ? &estimates.layers[layers[n]] : nullptr;
        if (use.take || store != nullptr) finish(rows, tables[1 + n], store);
      }
    });
    if (!use.take) return;
    swap_layers();
    use.take(rows, piece);
    swap_layers();
  });
  return estimates;
}

}  // namespace

Index Estimator::count_learners(const Settings& settings, Index spots, Index ranks) const {
  if (traits().transductive) return ranks;
  const Index needed = divide_up(std::min(spots, settings.sample_spots) + settings.pseudo.spots, spots_per_learner);
  const bool one_cpu_machine = !device::is_separate() && ranks < ranks_per_spare_one;
  return std::min(ranks, std::max(needed, one_cpu_machine ? ranks_per_batch : 1));
}

Index Estimator::count_spare_ranks(const Settings& settings, Index spots, Index ranks) const {
  const Index learners = count_learners(settings, spots, ranks);
  return learners * ranks_per_spare_one <= ranks && spots <= ranks * most_spots_ahead ? learners : 0;
}

Estimate Estimator::estimate(const Application& job, Curve curve, WorkAhead ahead, const LayerUse& layers,
                             RunLog& log) const {
  const TissueReader& tissue = job.tissue;
  RawEstimate raw = apply(job, std::move(curve), std::move(ahead), log);
  SpotFits& fits = raw.fits;
  const Communicator& comm = tissue.layout().comm();
  Index empty = comm.sum(std::ranges::count(fits.totals, 0));
  if (empty == tissue.layout().total_rows()) tissue.refuse_as_empty();
  for (const Sample& sample : tissue.samples()) empty -= sample.spots.spots_outside;
  if (empty > 0) log.warn(fmt::format("{} spots have no counts in the shared genes, and their rows are empty", empty));
  if (const Index mended = comm.sum(tissue.mended_spots()); mended > 0)
    log.warn(fmt::format("{} spot(s) have a count that is far too large to be real, which is left out", mended));

  log.begin("blend");
  Estimates estimates = finish_tables(job, raw, traits().layers, layers, log.progress());
  remove_depth_trend(comm, fits.totals, fits.divergences);
  estimates.total_counts = std::move(fits.totals);
  estimates.misfit = std::move(fits.divergences);
  estimates.embedding = std::move(fits.embedding);
  estimates.resumed_spots = fits.resumed_spots;
  return {std::move(estimates), std::move(raw.curve)};
}

const Estimator& choose_estimator(const Settings& settings) {
  if (settings.preset == Preset::paper) return paper_estimator();
  return settings.gcn_weight > 0 ? standard_estimator() : likelihood_estimator();
}

void require_reusable(const Settings& settings) {
  if (choose_estimator(settings).traits().transductive)
    refuse("the paper preset learns no model that could be applied again");
}

}  // namespace spotwise
