#include "app/atlas_tables.hpp"

#include <fmt/format.h>

#include "formats/text/tsv_writer.hpp"

namespace spotwise {
namespace {

/// A replicate's counts per million of a type's RNA. The model's normal can stray below zero, which no gene can.
double per_million(const AtlasResults& results, std::size_t replicate, std::size_t type, std::size_t gene) {
  return 1e6 * std::max(0.0, results.posteriors[replicate].mean[type * results.study.genes.size() + gene]);
}

ExpressionColumn summarise(const AtlasResults& results, Index condition, std::size_t type) {
  std::vector<std::size_t> members;
  for (std::size_t r = 0; r < results.design.replicates.size(); ++r) {
    if (results.design.replicates[r].condition == condition) members.push_back(r);
  }
  ExpressionColumn column{results.types[type], results.design.conditions[condition], {}, {}, std::ssize(members)};
  const auto count = static_cast<double>(members.size());
  const std::size_t genes = results.study.genes.size();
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

void write_profiles(const AtlasResults& results, TsvWriter table) {
  const Design& design = results.design;
  table.add("gene");
  for (const Replicate& replicate : design.replicates) {
    for (const std::string& type : results.types)
      table.add(fmt::format("E({},{},{})", type, design.conditions[replicate.condition], replicate.name));
  }
  table.end_row();
  for (std::size_t g = 0; g < results.study.genes.size(); ++g) {
    table.add(results.study.genes[g]);
    for (std::size_t r = 0; r < design.replicates.size(); ++r) {
      for (std::size_t t = 0; t < results.types.size(); ++t) table.add(per_million(results, r, t, g));
    }
    table.end_row();
  }
  table.close();
}

void write_abundance(const AtlasResults& results, TsvWriter table) {
  table.row("cell_type", "contrast", "baseline_fraction", "fraction", "estimate", "p", "q");
  for (const auto& [type, contrast, before, after, p, q] : results.abundance) {
    table.row(results.types[type], contrast, before, after, std::log2(after / before), p, q);
  }
  table.close();
}

void write_untested(const AtlasResults& results, TsvWriter table) {
  table.row("gene", "cell_type", "contrast", "reason");
  for (const auto& [gene, type, contrast, reason] : results.expression.untested) {
    table.row(gene < 0 ? "" : results.study.genes[gene], type < 0 ? "" : results.types[type], contrast, reason);
  }
  for (const auto& [gene, reason] : results.study.left_out) table.row(gene, "", "", reason);
  table.close();
}

void write_replicates(const AtlasResults& results, const SamplingOptions& options, TsvWriter table) {
  for (const char* name : {"replicate", "condition", "samples", "spots", "counts", "tiles", "burn_in", "draws", "r_hat",
                           "ess", "converged"})
    table.add(name);
  for (const std::string& type : results.types) table.add(fmt::format("fraction({})", type));
  table.end_row();
  for (std::size_t r = 0; r < results.design.replicates.size(); ++r) {
    const Replicate& replicate = results.design.replicates[r];
    const ReplicateSize& size = results.study.sizes[r];
    const Convergence& chains = results.posteriors[r].convergence;
    table.add_all(replicate.name, results.design.conditions[replicate.condition], Index{std::ssize(replicate.samples)},
                  size.spots, Index{std::llround(size.counts)}, size.tiles, chains.burn_in, chains.draws, chains.r_hat,
                  chains.effective_draws, chains.meets(options) ? "yes" : "no");
    for (const double fraction : results.study.fits[r].mean_fractions) table.add(fraction);
    table.end_row();
  }
  table.close();
}

}  // namespace

void write_atlas_tables(const AtlasResults& results, const SamplingOptions& options, const StagedFiles& out) {
  std::vector<ExpressionColumn> columns;
  for (Index c = 0; c < std::ssize(results.design.conditions); ++c) {
    for (std::size_t t = 0; t < results.types.size(); ++t) columns.push_back(summarise(results, c, t));
  }
  write_expression(out.path("expression.tsv"), results.study.genes, columns);
  write_tests(out.path("tests.tsv"), results.study.genes, results.expression.tests);
  write_profiles(results, TsvWriter(out.path("profiles.tsv")));
  write_abundance(results, TsvWriter(out.path("abundance.tsv")));
  write_untested(results, TsvWriter(out.path("untested.tsv")));
  write_replicates(results, options, TsvWriter(out.path("replicates.tsv")));
}

}  // namespace spotwise
