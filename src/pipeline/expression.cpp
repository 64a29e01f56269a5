#include <fmt/ranges.h>

#include "base/error.hpp"
#include "base/session.hpp"
#include "data/labels.hpp"
#include "data/names.hpp"
#include "data/reference.hpp"
#include "data/unknown_names.hpp"
#include "methods/calibrate/binding.hpp"
#include "methods/calibrate/profiles.hpp"
#include "methods/study/design_fit.hpp"
#include "methods/study/donors.hpp"
#include "methods/study/regions.hpp"
#include "pipeline/data_frames.hpp"
#include "pipeline/details.hpp"
#include "pipeline/settings.hpp"
#include "pipeline/study_tables.hpp"

namespace spotwise {
namespace {

/// All of a source's types, over the genes that it shares with the tissue.
struct MeanProfiles {
  std::vector<std::string> types;
  std::vector<Real> sizes;
  Table shares;
  GeneMap first_sample;
};

MeanProfiles mean_profiles(const Reference& reference, const SharedGenes& genes, const Communicator& comm,
                           RunLog& log) {
  Cells cells = read_reference(comm, reference, genes.reference, 0, log);
  for (Real& depth : cells.mean_depths) depth = std::sqrt(depth);
  return {cells.types, cells.mean_depths, std::move(cells.mean_shares), genes.tissue.of_file(0)};
}

MeanProfiles mean_profiles(const Model& learned, const SharedGenes& shared, const Communicator& /*comm*/, RunLog& log) {
  const Binding genes = bind_genes(learned, shared, log);
  Model model = genes.adapt(learned);
  std::vector<Real> sizes = model.calibration.counts_per_cell();
  if (model.shares.rows == 0)  // older formats know only their chosen genes
    return {model.types, sizes, model.calibration.prior, genes.to_chosen().of_file(0)};
  for (Index k = 0; k < model.shares.rows; ++k) {
    double chosen_share = 0;
    for (const SmallIndex g : model.genes) chosen_share += model.shares(k, g);
    sizes[k] /= static_cast<Real>(chosen_share);
  }
  return {model.types, sizes, std::move(model.shares), genes.to_models_shared().of_file(0)};
}

/// An unknown type among `types` that the source lacks is given the typical size, and the mean profile as its prior.
void add_stand_ins(const std::vector<std::string>& types, MeanProfiles& all) {
  const std::vector<double> mean = mean_profile(all.shares);
  const auto size = static_cast<Real>(median({all.sizes.begin(), all.sizes.end()}));
  for (const std::string& name : name_unknown_types(all.types, most_unknown_types)) {
    if (std::ranges::count(types, name) == 0) continue;
    all.types.push_back(name);
    all.sizes.push_back(size);
    all.shares.values.insert(all.shares.values.end(), mean.begin(), mean.end());
    ++all.shares.rows;
  }
}

KnownTypes know_types(TypeSource source, const SharedGenes& genes, const std::vector<std::string>& types,
                      const Communicator& comm, RunLog& log) {
  MeanProfiles all = std::visit([&](const auto* known) { return mean_profiles(*known, genes, comm, log); }, source);
  add_stand_ins(types, all);
  const std::vector<SmallIndex>& columns = all.first_sample.columns;
  KnownTypes known{{}, Table(std::ssize(types), std::ssize(columns))};
  for (Index t = 0; t < known.shares.rows; ++t) {
    const Index k = place_of_type(all.types, types[t]);
    known.sizes.push_back(all.sizes[k]);
    for (Index g = 0; g < known.shares.columns; ++g)
      known.shares(t, g) = columns[g] >= 0 ? all.shares(k, columns[g]) : 0;
  }
  return known;
}

/// Replicates × the shares of the genes and types that have the least counting noise.
Eigen::MatrixXd best_measured(const std::vector<ReplicateFit>& fits) {
  constexpr Index count = 100;
  Eigen::ArrayXd sums = Eigen::ArrayXd::Zero(std::ssize(fits[0].shares.values));
  Eigen::ArrayXd variances = sums;
  for (const ReplicateFit& fit : fits) {
    sums += as_array(fit.shares.values);
    variances += as_array(fit.variance.values);
  }
  sums /= variances.sqrt();
  const std::vector<Index> best = highest_first({sums.begin(), sums.end()}, count);
  return Eigen::MatrixXd::NullaryExpr(std::ssize(fits), std::ssize(best),
                                      [&](Index r, Index j) { return fits[r].shares.values[best[j]]; });
}

void warn_of_unsettled_chains(const StudyEstimates& estimates, RunLog& log) {
  std::vector<std::string> unsettled;
  for (std::size_t r = 0; r < estimates.posteriors.size(); ++r) {
    const Convergence& chains = estimates.posteriors[r].convergence;
    if (chains.meets(estimates.options.sampling)) continue;
    unsettled.push_back(fmt::format("{} (R-hat {:.2f}, ESS {:.0f})", estimates.design.replicates[r].name, chains.r_hat,
                                    chains.effective_draws));
  }
  if (unsettled.empty()) return;
  log.warn(
      fmt::format("the chains of {} have not converged, so do not rely on their profiles; raise --max-draws. The tests "
                  "do not use the chains",
                  fmt::join(unsettled, ", ")));
}

}  // namespace

GeneNames genes_of(TypeSource types) {
  const auto* const* model = std::get_if<const Model*>(&types);
  return model != nullptr ? genes_of(**model) : std::get<const Reference*>(types)->cells.genes;
}

std::vector<std::string> types_of(TypeSource types) {
  const auto* const* model = std::get_if<const Model*>(&types);
  return model != nullptr ? (*model)->types : types_of(std::get<const Reference*>(types)->labels);
}

StudyPlan plan_study(TypeSource types, const SharedGenes& genes, TissueReader& tissue, const StudyOptions& options,
                     const Fractions* fractions, const Factor* niches) {
  check_options(options);
  if (std::visit([](const auto* source) { return is_tissue_itself(source->origin); }, types))
    refuse_study_of_own_types();
  Index num_types = std::ssize(types_of(types));
  if (fractions != nullptr) {
    num_types = std::ssize(fractions->types);
    tissue.layout().comm().together([&] {
      if (fractions->values.rows != std::ssize(tissue.own_spots()) || fractions->values.columns != num_types)
        refuse("the fractions need a row for each spot, and a column for each type");
    });
  }
  return plan_study(tissue, options, {num_types, genes.tissue, fractions != nullptr ? &fractions->values : nullptr},
                    niches);
}

// A replicate's sums while its spots are read, and every replicate's results. About half of a large panel is kept.
double study_bytes(const JobSize& size, Index all_genes, const Design& design, const StudyOptions& options,
                   Index niches) {
  Index replicates = std::ssize(design.replicates);
  Index contrasts = std::ssize(design.contrasts);
  if (niches > 0) {
    replicates = niches * (replicates == 1 ? most_blocks : replicates);
    contrasts = options.baseline.empty() ? niches * (niches - 1) / 2 : niches - 1;
  }
  const auto types = static_cast<Index>(size.types);
  const Index own = divide_up(replicates, static_cast<Index>(size.ranks)) + 1;
  const Index per_gene =
      own * (options.tiles + types) + 5 * options.tiles + (7 * replicates + types + 6 * contrasts) * types;
  return static_cast<double>(8 * std::min<Index>(all_genes, 10'000) * per_gene);
}

Index count_tested_niches(const TissueReader& tissue, const StudyOptions& options, const DetailOptions& details,
                          bool deconvolves) {
  if (!tests_niches(tissue, options)) return 0;
  if (!deconvolves || details.niches < 2 || !finds_niches(details, tissue))
    refuse(
        "--region-key: the spots have no column 'niche', and the job finds niches only if it deconvolves spots with "
        "positions into at least 2 --niches");
  const double number = to_number(options.baseline);
  if (!options.baseline.empty() && !(number >= 1 && number <= static_cast<double>(details.niches)))
    refuse("--baseline is '{}', and the niches are numbered from 1 to {}", options.baseline, details.niches);
  if (options.baseline.empty() && details.niches > most_paired_regions)
    refuse("--region-key: {} niches make too many pairs; name one with --baseline", details.niches);
  return details.niches;
}

Expression estimate_expression(TypeSource types, const SharedGenes& genes, TissueReader& tissue,
                               const Fractions& fractions, const StudyOptions& options, const Checkpoint* checkpoint,
                               const Factor* niches, RunLog& log) {
  const Communicator& comm = tissue.layout().comm();
  log.begin("tiles");
  const StudyPlan plan = plan_study(types, genes, tissue, options, &fractions, niches);
  if (niches == nullptr && tests_niches(tissue, options)) refuse("--region-key: the spots have no column 'niche'");
  const Design& design = plan.design;
  log_design(design, log);
  const KnownTypes known = know_types(types, genes, fractions.types, comm, log);
  StudyFit study = fit_study(tissue, plan, fractions, known, options, log);

  log.begin("test");
  if (!design.possible_donors.empty()) refuse_hidden_donors(design, model_matrix(design), best_measured(study.fits));
  const std::vector<CompositionChange> compositions = fit_compositions(design, study.fits);
  ExpressionTests tests =
      test_genes(design, study.fits, std::exchange(study.confusion, {}), compositions, fractions.types);
  std::vector<AbundanceTest> abundance = test_abundance(design, study.fits, compositions, fractions.types);

  log.begin("chains");
  const ReplicateModels models(design, study, fractions.types, tests.tests, options.prior_weight);
  ReplicateProfiles profiles = sample_replicates(comm, study, models, options, checkpoint, log.progress());
  const auto estimates = std::make_shared<const StudyEstimates>(
      StudyEstimates{design, options, fractions.types, std::move(study), std::move(tests), std::move(abundance),
                     std::move(profiles.posteriors), profiles.resumed});
  log.begin("tables");
  warn_of_unsettled_chains(*estimates, log);
  if (!comm.is_root()) return {{}, {}, {}, estimates};
  return {tabulate_conditions(*estimates), tabulate_profiles(*estimates), tabulate_replicates(*estimates), estimates};
}

Tests test_expression(const Context& context, const Expression& expression) {
  const Call call(context);
  if (!expression.estimates) refuse("the tests need what estimate_expression() returns");
  const StudyEstimates& estimates = *expression.estimates;
  Tests tests;
  call.comm().on_root([&] {
    const auto& [lists, untested] = estimates.tests;
    for (const auto& [gene, type, contrast, reason] : untested) {
      if (gene >= 0) continue;
      call.log().warn(type < 0 ? fmt::format("nothing is tested: {}", reason)
                               : fmt::format("'{}' is not tested in {}: {}", estimates.types[type], contrast, reason));
    }
    tests = {tabulate_tests(estimates.study.genes, lists), tabulate_abundance(estimates),
             tabulate_untested(estimates, untested)};
  });
  return tests;
}

}  // namespace spotwise
