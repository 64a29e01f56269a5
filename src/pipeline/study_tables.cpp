#include "pipeline/study_tables.hpp"

#include <fmt/format.h>

#include "methods/study/presence.hpp"
#include "pipeline/data_frames.hpp"

namespace spotwise {
namespace {

/// A replicate's counts per million of a type's RNA. The model's normal can stray below zero, which no gene can.
double per_million(const StudyEstimates& results, std::size_t replicate, std::size_t type, std::size_t gene) {
  return 1e6 * std::max(0.0, results.posteriors[replicate].mean[type * results.study.genes.size() + gene]);
}

/// Blank where the condition does not show the type, as its profile there is its prior and its neighbours' counts.
ExpressionColumn summarise(const StudyEstimates& results, Index condition, std::size_t type) {
  const std::size_t genes = results.study.genes.size();
  if (why_absent(results.design, results.study.fits, static_cast<Index>(type), condition) != nullptr)
    return {results.types[type], results.design.conditions[condition], std::vector<double>(genes, NAN),
            std::vector<double>(genes, NAN), 0};
  std::vector<std::size_t> members;
  for (std::size_t r = 0; r < results.design.replicates.size(); ++r) {
    if (results.design.replicates[r].condition == condition) members.push_back(r);
  }
  ExpressionColumn column{results.types[type], results.design.conditions[condition], {}, {}, std::ssize(members)};
  const auto count = static_cast<double>(members.size());
  for (std::size_t g = 0; g < genes; ++g) {
    double mean = 0;
    double squares = 0;
    for (const std::size_t r : members) mean += per_million(results, r, type, g) / count;
    for (const std::size_t r : members) squares += std::pow(per_million(results, r, type, g) - mean, 2);
    column.mean.push_back(mean);
    column.deviation.push_back(count > 1 ? std::sqrt(squares / (count - 1))
                                         : 1e6 * results.posteriors[members[0]].deviation[type * genes + g]);
  }
  return column;
}

}  // namespace

DataFrame tabulate_conditions(const StudyEstimates& results) {
  std::vector<ExpressionColumn> columns;
  for (Index c = 0; c < std::ssize(results.design.conditions); ++c) {
    for (std::size_t t = 0; t < results.types.size(); ++t) columns.push_back(summarise(results, c, t));
  }
  return tabulate_expression(results.study.genes, std::move(columns));
}

DataFrame tabulate_profiles(const StudyEstimates& results) {
  const Design& design = results.design;
  DataFrame frame{{{"gene", to_factor(results.study.genes)}}};
  for (std::size_t r = 0; r < design.replicates.size(); ++r) {
    const Replicate& replicate = design.replicates[r];
    for (std::size_t t = 0; t < results.types.size(); ++t) {
      std::vector<double> values(results.study.genes.size());
      for (std::size_t g = 0; g < values.size(); ++g) values[g] = per_million(results, r, t, g);
      frame.columns.push_back(
          {fmt::format("E({},{},{})", results.types[t], design.conditions[replicate.condition], replicate.name),
           std::move(values)});
    }
  }
  return frame;
}

DataFrame tabulate_replicates(const StudyEstimates& results) {
  std::vector<std::string> names{"replicate", "condition", "samples", "spots", "counts",   "tiles",
                                 "burn_in",   "draws",     "r_hat",   "ess",   "converged"};
  for (const std::string& type : results.types) names.push_back(fmt::format("fraction({})", type));
  FrameBuilder table(names, "ttwwwwwwnnt" + std::string(results.types.size(), 'n'));
  for (std::size_t r = 0; r < results.design.replicates.size(); ++r) {
    const Replicate& replicate = results.design.replicates[r];
    const ReplicateSize& size = results.study.sizes[r];
    const Convergence& chains = results.posteriors[r].convergence;
    table.add(replicate.name, results.design.conditions[replicate.condition], Index{std::ssize(replicate.samples)},
              size.spots, Index{std::llround(size.counts)}, size.tiles, chains.burn_in, chains.draws, chains.r_hat,
              chains.effective_draws, chains.meets(results.options.sampling) ? "yes" : "no");
    for (const double fraction : results.study.fits[r].mean_fractions) table.add(fraction);
  }
  return table.finish();
}

DataFrame tabulate_abundance(const StudyEstimates& results) {
  FrameBuilder table({"cell_type", "contrast", "baseline_fraction", "fraction", "estimate", "p", "q"}, "ttnnnnn");
  for (const auto& [type, contrast, before, after, estimate, p, q] : results.abundance)
    table.add(results.types[type], contrast, before, after, estimate, p, q);
  return table.finish();
}

DataFrame tabulate_untested(const StudyEstimates& results, const std::vector<Untested>& untested) {
  FrameBuilder table({"gene", "cell_type", "contrast", "reason"}, "tttt");
  for (const auto& [gene, type, contrast, reason] : untested)
    table.add(gene < 0 ? "" : results.study.genes[gene], type < 0 ? "" : results.types[type], contrast, reason);
  for (const auto& [gene, reason] : results.study.left_out) table.add(gene, "", "", reason);
  return table.finish();
}

}  // namespace spotwise
