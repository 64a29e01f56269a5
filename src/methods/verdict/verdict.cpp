#include <fmt/ranges.h>

#include <numeric>

#include "base/first_few.hpp"
#include "data/gene_kinds.hpp"
#include "methods/calibrate/agreement.hpp"
#include "methods/calibrate/unexplained.hpp"
#include "methods/fitted_weights.hpp"
#include "methods/unknown/missing_type.hpp"
#include "methods/unknown/unknown_types.hpp"
#include "methods/verdict/reviewed_spots.hpp"

namespace spotwise {
namespace {

constexpr std::size_t most_listed_genes = 12;
/// Unknown types with less of the cells than this do not count against the reference.
constexpr double least_unknown_share = 0.02;

UnexplainedGenes name_genes(const Model& model, const Unexplained& found) {
  UnexplainedGenes named{{}, std::ssize(found.genes), found.share};
  for (std::size_t n = 0; n < std::min(found.genes.size(), most_listed_genes); ++n)
    named.genes.push_back(model.shared_genes[0][found.genes[n]]);
  return named;
}

UnexplainedRegion locate(const ReviewedSpots& some, const Unexplained& region) {
  std::vector<double> by_slice(some.slices.size());
  std::vector<double> by_type(some.model.types.size());
  for (const Index i : region.spots) {
    by_slice[some.spots[i].slice] += 1;
    std::ranges::transform(by_type, some.fractions.row(i), by_type.begin(), std::plus());
  }
  return {name_genes(some.model, region),
          static_cast<double>(region.spots.size()) / static_cast<double>(some.spots.size()),
          some.slices[highest_first(by_slice, 1)[0]], some.model.types[highest_first(by_type, 1)[0]]};
}

/// The spots that have at least half as much of it as the richest cluster.
Unexplained region_of(const Programme& programme, const ExpressionClusters& clusters, const SparseRows& counts) {
  Unexplained region{{}, programme.markers};
  const Real richest = std::ranges::max(programme.cluster_shares);
  for (Index i = 0; i < counts.rows(); ++i) {
    if (2 * programme.cluster_shares[clusters.of_spot[i]] >= richest) region.spots.push_back(i);
  }
  const std::vector<double> totals = column_totals(counts, region.spots);
  for (const Index g : region.genes) region.share += totals[g];
  region.share /= std::accumulate(totals.begin(), totals.end(), 1e-30);
  return region;
}

double unknown_share(const Diagnosis& diagnosis) {
  double share = 0;
  for (const UnknownShare& unknown : diagnosis.unknown_types) share += unknown.share_of_cells;
  return share;
}

void warn_of_unknown_types(const Diagnosis& diagnosis, RunLog& log) {
  std::vector<std::string> parts;
  parts.reserve(diagnosis.unknown_types.size());
  for (const auto& [type, share] : diagnosis.unknown_types)
    parts.push_back(
        fmt::format("'{}' is {:.0f}% of the cells, and marked by {}", type.name, 100 * share, first_few(type.genes)));
  log.warn(fmt::format(
      "the reference fits this tissue only partly, so what it lacks was learned from the tissue: {}. Add such cells to "
      "the reference if you can; --unknown-types sets how many types are learned",
      fmt::join(parts, "; ")));
}

std::string describe_region(const Diagnosis& diagnosis) {
  const auto& [unexplained, share, slice, type] = diagnosis.unexplained_regions[0];
  return fmt::format(
      "a region of {:.0f}% of the spots, most of them in '{}', is read as '{}' but is rich in genes that no type "
      "explains, such as {}. If they mark a type that the reference lacks, learn it with --unknown-types {}; "
      "report.html maps the region",
      100 * share, slice, type, first_few(unexplained.genes), diagnosis.unknown_types.size() + 1);
}

}  // namespace

void judge_reference(ReviewedSpots& some, Diagnosis& diagnosis) {
  const Model& model = some.model;
  const std::vector<bool> ignored = find_haemoglobin_genes(model.shared_genes);
  std::vector<Real> highest_shares = model.highest_shares;
  for (std::size_t g = 0; g < ignored.size(); ++g) highest_shares[g] += ignored[g] ? 1 : 0;
  diagnosis.unexplained = name_genes(model, find_unexplained_genes(some.counts, highest_shares));
  const ExpressionClusters clusters = cluster_for_search(some.counts, ignored);
  std::vector<Unexplained> regions = find_unexplained_regions(some.counts, clusters, highest_shares);

  Calibration known = model.calibration;
  std::vector<Real> unknown = set_aside_unknown_types(model, some.fractions, known);
  const std::vector<Programme> programmes =
      model.shares.rows > 0 ? find_programmes(clusters, model.shares, ignored) : std::vector<Programme>();
  diagnosis.missing_type_chance = programmes.empty() ? 0 : programmes[0].chance;
  if (diagnosis.missing_type_chance >= fitted::possible_missing_type) {
    regions.insert(regions.begin(), region_of(programmes[0], clusters, some.counts));
    for (std::size_t i = 0; i < unknown.size(); ++i)
      unknown[i] += (1 - unknown[i]) * programmes[0].cluster_shares[clusters.of_spot[i]];
  }
  for (Unexplained& region : regions) {
    diagnosis.unexplained_regions.push_back(locate(some, region));
    some.regions.push_back(std::move(region.spots));
  }

  const Agreement agreement = measure_agreement(known, some.chosen, {}, unknown);
  diagnosis.agreement = agreement.variation;
  diagnosis.level_spread = agreement.level_spread;
  const bool predicts = agreement.variation >= least_agreement;
  const bool poor = agreement.is_poor();
  const bool whole = regions.empty() && unknown_share(diagnosis) < least_unknown_share;
  diagnosis.reference_fit = poor ? "poor" : whole ? "good" : "partial";
  diagnosis.trust = predicts || poor ? std::max(0.0, agreement.variation) : 1;  // else it cannot be told
}

void warn_unless_good(const Diagnosis& diagnosis, RunLog& log) {
  if (diagnosis.reference_fit == "poor") {
    // A main type that is missing leaves as little agreement as another organ does, until it has been learned.
    const bool may_lack_type = diagnosis.unknown_types.empty() && !diagnosis.unexplained_regions.empty();
    log.warn(fmt::format(
        "the reference fits this tissue poorly: its types do not predict how the spots differ (agreement {:.2f}, where "
        "{} is needed), so do not rely on the fractions. {}",
        diagnosis.agreement, least_agreement,
        may_lack_type ? "It may lack a main type: " + describe_region(diagnosis)
                      : "It may be of another organ, or the tissue may be nearly uniform; see report.html"));
  } else if (!diagnosis.top_genes.empty()) {
    log.note("types that are learned from the tissue get no intervals, no verdict and no search for unknown types");
  } else if (diagnosis.reference_fit == "partial") {
    if (unknown_share(diagnosis) >= least_unknown_share) warn_of_unknown_types(diagnosis, log);
    if (!diagnosis.unexplained_regions.empty())
      log.warn("the reference fits this tissue only partly: " + describe_region(diagnosis));
  }
}

}  // namespace spotwise
