#include "pipeline/material.hpp"

#include "base/error.hpp"
#include "base/freed_memory.hpp"
#include "methods/calibrate/cell_width.hpp"
#include "methods/calibrate/profiles.hpp"
#include "methods/genes/choose_genes.hpp"
#include "methods/unknown/unknown_types.hpp"
#include "pipeline/estimators/learning.hpp"
#include "pipeline/settings.hpp"
#include "pipeline/usable_genes.hpp"

namespace spotwise {
namespace {

/// If the `sample` proves to be of bins smaller than a cell, this notes their scale in the model, and replaces it by
/// pools that are deep enough to calibrate on. It then returns some of the bins. Collective.
std::optional<LearningSample> pool_fine_bins(LearningSample& sample,
                                             const std::function<LearningSample(SampleShape)>& draw, const Cells& cells,
                                             Model& model) {
  constexpr double pooled_counts = 250;
  constexpr double most_pooled_cells = 4;  // larger pools would be too much alike
  constexpr double shallow_depth = 50;
  constexpr Index wide_patch = 1024;  // which holds a few dozen cells
  const Settings& settings = model.settings;
  const double depth = mean_depth(sample);
  if (settings.spatial.neighbours == 0 || !may_be_fine_bins(depth, cells)) return {};
  const Index twin_bins = 2 * settings.sample_spots;
  model.cell_width = depth < shallow_depth ? find_cell_width(draw({2 * twin_bins, wide_patch}), cells)
                                           : find_cell_width(sample, cells);
  if (!model.has_fine_bins()) return {};
  model.pooled_bins =
      std::max(1LL, std::llround(std::min(pooled_counts / depth, most_pooled_cells * model.bins_per_cell())));
  const Index patch = round_up(100 * model.pooled_bins, model.pooled_bins > 4 ? wide_patch : 1);
  if (model.pooled_bins > 1) sample = draw({model.pooled_bins * settings.sample_spots, patch});
  LearningSample bins = thin_sample(sample, {twin_bins, std::min(patch, wide_patch)});
  sample = pool_runs(sample, model.pooled_bins);
  return bins;
}

}  // namespace

void check_settings(const Settings& settings, const Communicator& comm) {
  check_options(settings);
  if (settings.graph_operator == OperatorKind::petsc && !comm.has_network())
    refuse("--operator petsc needs the cluster build, and its ranks");
}

void release_if_deep(const TissueReader& tissue) {
  constexpr double deep_entries = 3000;  // of a spot
  if (tissue.rows_holding(deep_entries) == 1) release_freed_memory();
}

Material gather_material(const Estimator& estimator, const Reference& reference, TissueReader& tissue,
                         const SharedGenes& matched, const Curve& curve, const Settings& settings, RunLog& log) {
  const Layout& layout = tissue.layout();
  log.begin("reference");
  const Learners learners(layout.comm(), estimator.count_learners(settings, layout.total_rows(), layout.comm().size()));
  UsableGenes usable =
      read_usable_genes(layout.comm(), reference, matched, settings, estimator.traits().drops_state_genes, log);
  const SharedGenes& shared = usable.shared;
  Cells& cells = usable.cells;
  layout.comm().broadcast(cells.type_offsets);
  if (learners.include_this_rank()) learners.side().broadcast(cells.counts);

  log.begin("sample");
  const Index wanted = estimator.traits().transductive ? layout.total_rows() : settings.sample_spots;
  const auto draw = [&](SampleShape shape) {
    return draw_sample(tissue, shared.tissue, curve, learners.ranks(), shape, settings.seed);
  };
  LearningSample sample = draw({wanted});
  Model model;
  model.settings = settings;
  model.origin = reference.origin;
  std::optional<LearningSample> bins;
  if (!estimator.traits().transductive) bins = pool_fine_bins(sample, draw, cells, model);
  if (bins && settings.calibration.spillover_rounds > CalibrationOptions().spillover_rounds)
    log.warn("--leak-rounds has no effect on bins smaller than a cell");
  Table totals(sample.counts.rows(), 1);
  totals.values = row_totals(sample.counts);

  log.begin("genes");
  model.training = {cells.type_offsets.back(), sample.spots.layout.total_rows(), {}};
  model.shared_genes = shared.names;
  model.unknown_types = add_unknown_types(sample, model, cells);
  model.types = cells.types;
  model.shares = smooth_profiles(cells).shares;
  model.type_cells = cells.type_totals;
  model.highest_shares.resize(cells.mean_shares.columns);
  for (Index k = 0; k < cells.num_types(); ++k) {
    std::ranges::transform(model.highest_shares, cells.mean_shares.row(k), model.highest_shares.begin(),
                           std::ranges::max);
  }
  bool in_vain = false;
  learners.work_apart(log, [&] {
    sample.spots.layout = sample.spots.layout.among(learners.side());
    model.genes = choose_genes(cells, sample.spots.layout, sample.counts, settings.genes);
    sample.counts = select_columns(sample.counts, model.genes);
    if (bins) {
      bins->spots.layout = bins->spots.layout.among(learners.side());
      bins->counts = select_columns(bins->counts, model.genes);
    }
    cells = keep_genes(cells, model.genes);
    in_vain = settings.unknown_types < 0 && !model.unknown_types.empty() &&
              fits_poorly_with_unknown_types(sample, model, cells);
  });
  layout.comm().broadcast(model.genes, in_vain);
  if (in_vain) {
    Settings without = settings;
    without.unknown_types = 0;
    Material plain = gather_material(estimator, reference, tissue, matched, curve, without, log);
    plain.model.settings = settings;
    return plain;
  }
  return {learners,
          model,
          std::move(cells),
          std::move(sample),
          std::move(bins),
          std::move(totals),
          shared.tissue.narrowed(model.genes)};
}

double material_bytes(const JobSize& size, double sample, double more) {
  const double cells = entry_bytes * size.cell_entries;
  const double spots = size.sample_bytes(sample);
  const double scores =
      3 * real_bytes * size.shared_genes * (sample / default_block_rows / size.learners + 4 * size.types);
  const double sampling = cells + 1.5 * spots;
  const double choosing = 2.4 * cells + 1.1 * spots + scores;
  return std::max({sampling, choosing, size.chosen_share() * (cells + spots) + more});
}

}  // namespace spotwise
