#include "app/report/expression_views.hpp"

#include <algorithm>

#include "app/report/page.hpp"
#include "app/sampling_json.hpp"
#include "pipeline/bulk_estimates.hpp"
#include "pipeline/study_tables.hpp"

namespace spotwise {
namespace {

Json describe_list(const std::vector<std::string>& genes, const GeneTests& list, Index points) {
  std::vector<GeneTests::Row> rows = list.rows;
  const bool tested = std::ranges::any_of(rows, [](const GeneTests::Row& row) { return !std::isnan(row.p); });
  std::erase_if(rows, [&](const GeneTests::Row& row) { return tested && std::isnan(row.p); });
  std::ranges::stable_sort(rows, std::greater(), [&](const GeneTests::Row& row) {
    return std::pair(row.q < 0.05, std::abs(tested ? row.t : row.estimate));
  });
  std::vector<Index> histogram(20);
  for (const GeneTests::Row& row : rows) {
    if (tested) ++histogram[std::min<Index>(static_cast<Index>(20 * row.p), 19)];
  }

  // Half of the points are the strongest, and the others are evenly spaced through the rest.
  const Index strongest = std::min(std::ssize(rows), points / 2);
  const Index spacing = std::max<Index>(1, divide_up(std::ssize(rows) - strongest, points - strongest));
  std::vector<std::string> names;
  std::vector<Real> values;
  for (Index i = 0; i < std::ssize(rows); i += i < strongest ? 1 : spacing) {
    names.push_back(genes[rows[i].gene]);
    for (const double value :
         {rows[i].estimate, -std::log10(std::max(rows[i].p, 1e-300)), -std::log10(std::max(rows[i].q, 1e-300))}) {
      values.push_back(static_cast<Real>(value));
    }
  }
  return {{"type", list.cell_type},
          {"contrast", list.contrast},
          {"method", list.method},
          {"tested", tested ? rows.size() : 0},
          {"calls", std::ranges::count_if(rows, [](const GeneTests::Row& row) { return row.q < 0.05; })},
          {"histogram", histogram},
          {"genes", names},
          {"values", encode_bytes(values)}};
}

Json describe_chains(const std::string& name, const DoubleTable& prior, const Posterior& posterior,
                     const SamplingOptions& options) {
  Json fit = describe(posterior.convergence, options);
  fit.update({{"name", name},
              {"chains", options.chains},
              {"worst", posterior.convergence.worst},
              {"prior", encode_levels(prior.values, 0, 1)},
              {"posterior", encode_levels(posterior.proportions, 0, 1)},
              {"trace", encode_bytes(std::vector<Real>(posterior.worst_trace.begin(), posterior.worst_trace.end()))}});
  return fit;
}

Json describe_tests(const std::vector<std::string>& genes, const std::vector<GeneTests>& tests) {
  Json lists = Json::array();
  const Index points = std::clamp<Index>(80'000 / std::max<Index>(1, std::ssize(tests)), 20, 4000);
  for (const GeneTests& list : tests) lists.push_back(describe_list(genes, list, points));
  return lists;
}

Json describe_abundance(const StudyEstimates& found) {
  const Design& design = found.design;
  Json tests = Json::array();
  for (const auto& [type, contrast, before, after, estimate, p, q] : found.abundance)
    tests.push_back({{"type", type}, {"contrast", contrast}, {"values", {before, after, estimate, p, q}}});
  Json replicates = Json::array();
  for (std::size_t r = 0; const Replicate& replicate : design.replicates)
    replicates.push_back({{"name", replicate.name},
                          {"condition", replicate.condition},
                          {"fractions", found.study.fits[r++].mean_fractions}});
  return {{"tests", tests}, {"conditions", design.conditions}, {"replicates", replicates}};
}

}  // namespace

Json describe_expression(const Expression& expression) {
  const StudyEstimates& found = *expression.estimates;
  const Design& design = found.design;
  Json fits = Json::array();
  for (std::size_t r = 0; r < design.replicates.size(); ++r) {
    const std::string name = design.replicates[r].name + ", " + design.conditions[design.replicates[r].condition];
    fits.push_back(
        describe_chains(name, found.study.tiles[r].proportions, found.posteriors[r], found.options.sampling));
  }
  return {{"types", found.types},
          {"unit", design.slope ? "log2 change per unit" : "log2 fold change"},
          {"abundance", describe_abundance(found)},
          {"fits", fits},
          {"tests", describe_tests(found.study.genes, found.tests.tests)},
          {"summary", design.describe()}};
}

Json describe_expression(const BulkFit& fit) {
  const BulkEstimates& found = *fit.estimates;
  Json fits = Json::array();
  for (const Posterior& posterior : found.posteriors) {
    fits.push_back(describe_chains(fits.empty() ? "All samples" : "Ignoring the conditions, for the tests",
                                   found.study.prior, posterior, found.options.sampling));
  }
  return {{"types", found.study.types},
          {"unit", "difference"},
          {"fits", fits},
          {"tests", describe_tests(found.study.genes, found.tests)},
          {"summary", found.summary}};
}

}  // namespace spotwise
