#include "pipeline/review.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "app/report/tissue_report.hpp"
#include "base/parallel/fetch_rows.hpp"
#include "base/random.hpp"
#include "methods/calibrate/agreement.hpp"
#include "methods/calibrate/unexplained.hpp"

namespace spotwise {
namespace {

constexpr Index most_spots = 5000;
constexpr std::size_t most_listed_genes = 12;

/// On every rank, without `chosen`.
ReviewedSpots pick_spots(const Inputs& inputs, Tissue& tissue, const Estimates& estimates) {
  const Layout& layout = tissue.layout();
  const Communicator& comm = layout.comm();
  const std::vector<Real>& totals = estimates.total_counts;
  const Index filled = layout.total_rows() - comm.sum(std::ranges::count(totals, 0));
  std::vector<Index> places;
  std::vector<Index> rows;
  std::vector<Spot> spots;
  for (Index i = 0; i < layout.own_rows(); ++i) {
    const Spot& spot = tissue.own_spots()[i];
    if (totals[i] == 0 ||
        Random(inputs.settings.seed, Purpose::report, -1 - spot.input_row).below(filled) >= most_spots)
      continue;
    places.push_back(i);
    rows.push_back(spot.input_row);
    spots.push_back(spot);
  }
  const GeneMaps genes =
      inputs.model ? inputs.genes.tissue.narrowed(inputs.genes.reference.columns) : inputs.genes.tissue;
  Counts counts;
  comm.together([&] { tissue.read_counts(rows, genes, counts); });
  return {comm.gather_all(spots),
          gather_rows(comm, counts.rows),
          {},
          gather_rows(comm, estimates.fractions, places),
          gather_rows(comm, estimates.embedding, places)};
}

/// Types that stay under 15% in all but a few spots, lead none, and are under 2% of the tissue. Collective.
std::vector<std::string> find_unseen_types(const Communicator& comm, const Estimates& estimates) {
  constexpr Real telling_fraction = 0.15F;
  constexpr Real unit = 0x1p20F;
  const Table& fractions = estimates.fractions;
  enum Tally : std::uint8_t { spots, telling, leading, summed, tallies };
  TableOf<Index> sums(tallies, fractions.columns);
  for (Index i = 0; i < fractions.rows; ++i) {
    for (Index k = 0; estimates.total_counts[i] > 0 && k < fractions.columns; ++k) {
      sums(spots, k) += 1;
      sums(telling, k) += fractions(i, k) >= telling_fraction ? 1 : 0;
      sums(leading, k) += fractions(i, k) > 0.5F ? 1 : 0;
      sums(summed, k) += static_cast<Index>(unit * fractions(i, k));
    }
  }
  comm.add_up(sums.values);
  std::vector<std::string> unseen;
  for (Index k = 0; k < fractions.columns; ++k) {
    const double mean = static_cast<double>(sums(summed, k)) / unit / static_cast<double>(sums(spots, k));
    if (sums(leading, k) == 0 && 1000 * sums(telling, k) <= sums(spots, k) && mean < 0.02)
      unseen.push_back(estimates.types[k]);
  }
  return unseen;
}

Json describe_genes(const Model& model, const Unexplained& found) {
  Json names = Json::array();
  for (std::size_t n = 0; n < std::min(found.genes.size(), most_listed_genes); ++n)
    names.push_back(model.shared_genes[0][found.genes[n]]);
  return {{"genes", names}, {"gene_count", found.genes.size()}, {"share_of_counts", found.share}};
}

/// Also says in which slice most of the region lies, and which type has taken its place.
Json describe_region(const Model& model, const Tissue& tissue, const ReviewedSpots& some, const Unexplained& region) {
  std::vector<double> by_slice(tissue.slices().size());
  std::vector<double> by_type(model.types.size());
  for (const Index i : region.spots) {
    by_slice[some.spots[i].slice] += 1;
    std::ranges::transform(by_type, some.fractions.row(i), by_type.begin(), std::plus());
  }
  Json described = describe_genes(model, region);
  described["share_of_spots"] = static_cast<double>(region.spots.size()) / static_cast<double>(some.spots.size());
  described["main_slice"] = tissue.slices()[highest_first(by_slice, 1)[0]];
  described["read_as"] = model.types[highest_first(by_type, 1)[0]];
  return described;
}

std::string first_genes(const Json& described) {
  auto names = described["genes"].get<std::vector<std::string>>();
  names.resize(std::min<std::size_t>(names.size(), 5));
  return fmt::format("{}", fmt::join(names, ", "));
}

Review judge(const Model& model, const Tissue& tissue, const ReviewedSpots& some,
             const std::vector<std::string>& unseen, RunLog& log) {
  /// Levels this close rule out another organ, even where the spots vary too little to show it.
  constexpr double matching_spread = 0.45;
  const Agreement agreement = measure_agreement(model.calibration, some.chosen);
  const bool predicts = agreement.variation >= least_agreement;
  const bool poor = !predicts && agreement.level_spread > matching_spread;
  const std::vector<Unexplained> regions = find_unexplained_regions(some.counts, model.highest_shares);

  Json details{{"agreement", agreement.variation},
               {"level_spread", agreement.level_spread},
               {"unexplained", describe_genes(model, find_unexplained_genes(some.counts, model.highest_shares))},
               {"unexplained_regions", Json::array()},
               {"unseen_types", unseen}};
  for (const Unexplained& region : regions)
    details["unexplained_regions"].push_back(describe_region(model, tissue, some, region));

  if (poor) {
    log.warn(fmt::format(
        "the reference fits this tissue poorly: its types do not predict how the spots differ (agreement {:.2f}, where "
        "{} is needed). It may be of another organ, or the tissue may be nearly uniform. See report.html before you "
        "use the fractions",
        agreement.variation, least_agreement));
  } else if (!regions.empty()) {
    double share = 0;
    for (const Json& region : details["unexplained_regions"]) share += region["share_of_spots"].get<double>();
    log.warn(fmt::format(
        "the reference fits this tissue only partly: {:.0f}% of the spots are rich in genes that none of its types "
        "explains, such as {}. It may lack a type or a state; report.html shows where",
        100 * share, first_genes(details["unexplained_regions"][0])));
  }
  const Json record{{"reference_fit", poor              ? "poor"
                                      : regions.empty() ? "good"
                                                        : "partial"},
                    {"reference_fit_details", details}};
  Json page = describe_fit(model, some);
  page.update(record);
  page["regionSpots"] = Json::array();
  for (const Unexplained& region : regions) page["regionSpots"].push_back(region.spots);
  return {predicts || poor ? std::max(0.0, agreement.variation) : 1, record, page};
}

}  // namespace

Review review_fit(const Model& model, const Inputs& inputs, Tissue& tissue, const SliceCorrection* correction,
                  const Estimates& estimates, RunLog& log) {
  const Communicator& comm = tissue.layout().comm();
  ReviewedSpots some = pick_spots(inputs, tissue, estimates);
  const std::vector<std::string> unseen = find_unseen_types(comm, estimates);
  const Index shallow = comm.sum(std::ranges::count_if(estimates.total_counts, [](Real total) { return total < 10; }));
  Review review;
  comm.on_root([&] {
    some.chosen = select_columns(some.counts, model.genes);
    if (correction != nullptr) correction->apply(some.spots, some.chosen);
    review = judge(model, tissue, some, unseen, log);
    review.page["shallowSpots"] = shallow;
  });
  comm.maximise({&review.agreement, 1});
  return review;
}

}  // namespace spotwise
