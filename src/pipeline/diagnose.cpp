#include <fmt/ranges.h>

#include "base/error.hpp"
#include "base/parallel/exact_sums.hpp"
#include "base/parallel/fetch_rows.hpp"
#include "base/random.hpp"
#include "base/session.hpp"
#include "methods/calibrate/agreement.hpp"
#include "methods/calibrate/unexplained.hpp"
#include "pipeline/reviewed_spots.hpp"
#include "pipeline/sort_types.hpp"
#include "pipeline/tissue_state.hpp"

namespace spotwise {
namespace {

constexpr Index most_spots = 5000;
constexpr std::size_t most_listed_genes = 12;
/// Levels this close rule out another organ, even where the spots vary too little to show it.
constexpr double matching_spread = 0.45;
// An unseen type has a telling fraction in hardly any spot, leads none, and is a small part of the tissue.
constexpr Real telling_fraction = 0.15F;
constexpr double spots_per_telling_one = 1000;
constexpr double least_seen_share = 0.02;

void pick_spots(TissueReader& tissue, const GeneMaps& genes, const Fractions& fractions, ReviewedSpots& some) {
  const Layout& layout = tissue.layout();
  const Communicator& comm = layout.comm();
  const std::vector<Real>& totals = fractions.total_counts;
  const Index filled = layout.total_rows() - comm.sum(std::ranges::count(totals, 0));
  std::vector<Index> places;
  std::vector<Index> rows;
  for (Index i = 0; i < layout.own_rows(); ++i) {
    const Spot& spot = tissue.own_spots()[i];
    if (totals[i] == 0 ||
        Random(some.model.settings.seed, Purpose::report, -1 - spot.input_row).below(filled) >= most_spots)
      continue;
    places.push_back(i);
    rows.push_back(spot.input_row);
    some.spots.push_back(spot);
  }
  Counts counts;
  comm.together([&] { tissue.read_counts(rows, genes, counts); });
  some.slices = tissue.slices();
  some.spots = comm.gather(some.spots);
  some.counts = gather_rows(comm, counts.rows);
  some.fractions = gather_rows(comm, fractions.values, places);
  some.embedding = gather_rows(comm, fractions.embedding, places);
}

std::vector<std::string> find_unseen_types(const Communicator& comm, const Fractions& fractions) {
  const Table& values = fractions.values;
  enum Tally : std::uint8_t { spots, telling, leading, summed, tallies };
  ExactSums sums(tallies, values.columns, 0x1p20);
  for (Index i = 0; i < values.rows; ++i) {
    if (fractions.total_counts[i] == 0) continue;
    sums.add(spots, 0, 1);
    for (Index k = 0; k < values.columns; ++k) {
      sums.add(telling, k, values(i, k) >= telling_fraction ? 1 : 0);
      sums.add(leading, k, values(i, k) > 0.5F ? 1 : 0);
      sums.add(summed, k, values(i, k));
    }
  }
  sums.add_up(comm);
  std::vector<std::string> unseen;
  for (Index k = 0; k < values.columns; ++k) {
    if (sums(leading, k) == 0 && spots_per_telling_one * sums(telling, k) <= sums(spots, 0) &&
        sums(summed, k) / sums(spots, 0) < least_seen_share)
      unseen.push_back(fractions.types[k]);
  }
  return unseen;
}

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

/// The two halves of the work go to two ranks, if there are two. Only the root has the results. Collective.
Agreement examine(const Communicator& comm, ReviewedSpots& some, Diagnosis& diagnosis) {
  const Model& model = some.model;
  const bool compares = comm.rank() == std::min(1, comm.size() - 1);
  const Layout on_root(comm, Range{0, 1}, comm.sum(some.chosen.rows()));
  const SparseRows chosen = fetch_rows(on_root, some.chosen, indices_of({0, compares ? on_root.total_rows() : 0}));
  std::vector<Agreement> agreement;
  comm.together([&] {
    if (compares) agreement.push_back(measure_agreement(model.calibration, chosen));
    if (!comm.is_root()) return;
    diagnosis.unexplained = name_genes(model, find_unexplained_genes(some.counts, model.highest_shares));
    for (const Unexplained& region : find_unexplained_regions(some.counts, model.highest_shares)) {
      diagnosis.unexplained_regions.push_back(locate(some, region));
      some.regions.push_back(region.spots);
    }
  });
  agreement = comm.gather(agreement);
  return comm.is_root() ? agreement[0] : Agreement();
}

void judge(const Agreement& agreement, Diagnosis& diagnosis) {
  diagnosis.agreement = agreement.variation;
  diagnosis.level_spread = agreement.level_spread;
  const bool predicts = agreement.variation >= least_agreement;
  const bool poor = !predicts && agreement.level_spread > matching_spread;
  diagnosis.reference_fit = poor ? "poor" : diagnosis.unexplained_regions.empty() ? "good" : "partial";
  diagnosis.trust = predicts || poor ? std::max(0.0, agreement.variation) : 1;  // else it cannot be told
}

void warn_unless_good(const Diagnosis& diagnosis, RunLog& log) {
  if (diagnosis.reference_fit == "poor") {
    log.warn(fmt::format(
        "the reference fits this tissue poorly: its types do not predict how the spots differ (agreement {:.2f}, where "
        "{} is needed). It may be of another organ, or the tissue may be nearly uniform. See report.html before you "
        "use the fractions",
        diagnosis.agreement, least_agreement));
  } else if (diagnosis.reference_fit == "partial") {
    double share = 0;
    for (const UnexplainedRegion& region : diagnosis.unexplained_regions) share += region.share_of_spots;
    const std::span genes = diagnosis.unexplained_regions[0].unexplained.genes;
    log.warn(fmt::format(
        "the reference fits this tissue only partly: {:.0f}% of the spots are rich in genes that none of its types "
        "explains, such as {}. It may lack a type or a state; report.html shows where",
        100 * share, fmt::join(genes.first(std::min<std::size_t>(genes.size(), 5)), ", ")));
  }
}

}  // namespace

void require_predicted(const Fractions& fractions, const Model& model, Index spots) {
  if (fractions.types != model.types || std::ssize(fractions.values.values) != spots * std::ssize(model.types) ||
      std::ssize(fractions.total_counts) != spots || std::ssize(fractions.misfit) != spots)
    refuse("these fractions are not what that model predicted for this tissue");
}

Diagnosis diagnose(const Context& context, const Model& model, const Tissue& tissue, const Fractions& fractions) {
  const Call call(context);
  const Communicator& comm = call.comm();
  TissueState& state = tissue.state();
  Model adapted = model;
  const ModelGenes genes = state.match_model(adapted, call.log());
  const SliceCorrection* correction = model.pooled.rows > 0 ? &state.correction(adapted, genes, call.log()) : nullptr;

  call.log().begin("review");
  const auto some = std::make_shared<ReviewedSpots>();
  some->model = with_sorted_types(std::move(adapted));
  comm.together([&] { require_predicted(fractions, some->model, std::ssize(tissue.own_spots())); });
  pick_spots(state.reader(), genes.to_models_shared(), fractions, *some);
  Diagnosis diagnosis;
  diagnosis.reviewed = some;
  diagnosis.unseen_types = find_unseen_types(comm, fractions);
  const Index shallow =
      comm.sum(std::ranges::count_if(fractions.total_counts, [](Real total) { return total < shallow_counts; }));
  some->chosen = select_columns(some->counts, model.genes);
  if (correction != nullptr) correction->apply(some->spots, some->chosen);
  const Agreement agreement = examine(comm, *some, diagnosis);
  comm.on_root([&] {
    judge(agreement, diagnosis);
    diagnosis.findings = list_findings(diagnosis, shallow, tissue.total_spots());
    warn_unless_good(diagnosis, call.log());
  });
  comm.maximise({&diagnosis.trust, 1});
  return diagnosis;
}

}  // namespace spotwise
