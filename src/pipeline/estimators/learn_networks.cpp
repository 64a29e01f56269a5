#include "base/parallel/block_sums.hpp"
#include "methods/calibrate/spot_solver.hpp"
#include "methods/nn/corrector.hpp"
#include "methods/nn/train_encoder.hpp"
#include "methods/nn/train_gcn.hpp"
#include "methods/nn/type_network.hpp"
#include "methods/pseudo/twin_tissue.hpp"
#include "pipeline/estimators/learning.hpp"

namespace spotwise {
namespace {

/// Collective.
PooledEvidence pool_evidence(const Model& model, const Shared<Spot>& spots, Index num_slices, Matrix evidence) {
  const SliceFrames frames = slice_frames(spots, num_slices);
  GraphOperator graph(spots.layout, link_spots(spots, frames, model.settings.spatial), model.settings.graph_operator);
  Pyramid pyramid(spots.layout.comm(), plan_pooling(model, spots, frames));
  return {model, std::move(evidence), graph, pyramid};
}

/// The odds are the fractions around each spot, to a power, as a fit smears a spot's few types over their relatives.
Table find_odds(const LearningSample& sample, const FittedSpots& real, const Model& model) {
  const auto raised = [](Table fractions, Real power, Real floor) {
    for (Real& value : fractions.values) value = std::pow(value, power);
    fractions = rows_to_one(std::move(fractions));
    for (Real& value : fractions.values) value += floor / static_cast<Real>(fractions.columns);
    return fractions;
  };
  if (model.has_fine_bins()) {
    const PooledEvidence pooled = pool_evidence(model, sample.spots, sample.num_slices, make_evidence(model, real));
    return raised(to_host(pooled.near_fractions()), 3, 0.03F);
  }
  constexpr Real neighbour_share = 0.2F;  // more would make the twin smoother than the tissue
  const Matrix around = allocate_matrix("spotwise::pipeline::around", num_rows(real.guess), num_columns(real.guess));
  const GraphMatrix links =
      link_spots(sample.spots, slice_frames(sample.spots, sample.num_slices), model.settings.spatial);
  GraphOperator(real.layout, links, model.settings.graph_operator).apply(real.guess, around);
  Table local = to_host(real.guess);
  std::ranges::transform(local.values, to_host(around).values, local.values.begin(),
                         [](Real own, Real mean) { return std::lerp(own, mean, neighbour_share); });
  return raised(std::move(local), 1.5F, 0);
}

std::vector<Index> find_rare_types(const FittedSpots& real, double rare_share) {
  const std::vector<Real> totals = sum_columns(real.layout, real.guess);
  const double rare = rare_share * static_cast<double>(real.layout.total_rows());
  std::vector<Index> types = indices_of({0, std::ssize(totals)});
  std::erase_if(types, [&](Index k) { return totals[k] >= rare; });
  return types;
}

/// Trains the autoencoder on the twin and the real spots, and then the corrector on the twin.
void learn_encoder(const FittedSpots& twin, const Matrix& truth, const FittedSpots& real, Model& model, RunLog& log) {
  const Settings& settings = model.settings;
  {
    const Features features(twin.layout, twin.counts, real.layout, real.counts, model.encoder.depth, Scaling::pooled,
                            to_host(truth));
    const Encoder encoder = train_encoder(features, settings.embedding, settings.seed, log.progress());
    standardise_embedding(features.layout(), features.embed(encoder), model.encoder);
    model.encoder.encoder = features.fold_into(encoder);
  }
  model.corrector = learn_corrector(model, twin, truth);
}

}  // namespace

void learn_networks(const Cells& cells, const LearningSample& sample, Model& model, RunLog& log) {
  const Settings settings = settings_at_scale(model);
  const SpotSolver solver(model);
  const auto fitted = [&](const Layout& layout, const SparseMatrix& counts) {
    return FittedSpots{layout, counts, solver.solve(counts).fractions};
  };
  const FittedSpots real = fitted(sample.spots.layout, borrow(sample.counts));

  log.begin("pseudo-spots");
  const TwinSource source{{real.layout, in_pitches(sample.spots, sample.num_slices)},
                          sample.num_slices,
                          find_odds(sample, real, model),
                          row_totals(sample.counts),
                          find_rare_types(real, settings.pseudo.rare_share)};
  // The GCN gets a twin of its own, or it would trust the encoder on spots that this has been fitted to.
  Random seeds(settings.seed, Purpose::twin_cells);
  const TwinTissue twin =
      twin_tissue(cells, model, source, count_twin_spots(settings, real.layout.total_rows(), model.has_fine_bins()),
                  TwinCells::shared, seeds.bits());
  if (settings.embedding.weight > 0) {
    const TwinTissue other =
        twin_tissue(cells, model, source, settings.pseudo.spots, TwinCells::separate, seeds.bits());
    log.begin("embed");
    learn_encoder(fitted(other.layout, other.counts), other.truth, real, model, log);
  }

  log.begin("train");
  const FittedSpots fitted_twin = fitted(twin.layout, twin.counts);
  centre_corrector(model, fitted_twin);
  TypeNetwork network(
      random_perceptron(settings.gcn.hidden_width, settings.seed), twin.layout,
      pool_evidence(model, {twin.layout, twin.spots}, twin.num_slices, make_evidence(model, fitted_twin)));
  model.training.report = train_gcn(network, {twin.layout, twin.truth, twin.layout.total_rows()}, settings.gcn,
                                    OperatorKind::kernel, settings.seed, log.progress());
  model.perceptron = network.parameters().to_layers()[0].weights;
  centre_corrector(model, real);
}

Index count_twin_spots(const Settings& settings, Index sample_spots, bool fine_bins) {
  const Index wanted = fine_bins ? 2 * settings.pseudo.spots : settings.pseudo.spots / 2;  // bins share their cells
  return sample_spots * std::max<Index>(1, (wanted + sample_spots / 2) / sample_spots);
}

double embedding_bytes(const JobSize& size, const Settings& settings, double sample, double pseudo, double later) {
  const auto width = static_cast<double>(settings.embedding.width);
  const auto chosen = [&](double spots) { return size.chosen_share() * size.sample_bytes(spots); };
  const double mixing = real_bytes * size.genes * pseudo / size.learners + 1.5 * chosen(pseudo) +
                        entry_bytes * size.chosen_share() * size.cell_entries;
  const double features = 2 * chosen(pseudo) + chosen(sample);
  const double fetched =  // a lone learner has every spot at hand
      size.learners > 1 ? std::min(sample + pseudo, 32 * static_cast<double>(settings.embedding.batch_size)) : 0;
  const double embedding =
      real_bytes * size.genes * (2 * width * (5 + 4 / size.learners) + 2048) + 1.5 * chosen(fetched);
  return std::max(mixing, features + std::max(embedding, later));
}

double twin_bytes(const JobSize& size, const Settings& settings, double sample, double twin) {
  const auto other = static_cast<double>(settings.pseudo.spots);
  const double inputs = size.genes + static_cast<double>(settings.embedding.width);
  const double correcting = real_bytes * inputs * other * (1 + size.types / default_block_rows) / size.learners;
  const double training = real_bytes * (num_type_features + 7) * (size.types + 8) * twin / size.learners;
  return std::max(
      embedding_bytes(size, settings, sample, twin, training),
      size.chosen_share() * size.sample_bytes(twin) + embedding_bytes(size, settings, sample, other, correcting));
}

}  // namespace spotwise
