#include "methods/unknown/unknown_types.hpp"

#include <cmath>
#include <numeric>

#include "base/eigen_views.hpp"
#include "base/parallel/fetch_rows.hpp"
#include "base/random.hpp"
#include "data/gene_kinds.hpp"
#include "data/unknown_names.hpp"
#include "methods/calibrate/profiles.hpp"
#include "methods/fitted_weights.hpp"
#include "methods/unknown/missing_type.hpp"

namespace spotwise {
namespace {

constexpr Index most_unasked_types = 3;
/// A learned profile counts as one of so many cells, and the twin tissue gets as many.
constexpr Index stand_in_cells = 100;

std::vector<Index> searched_rows(const LearningSample& sample) {
  const Layout& layout = sample.spots.layout;
  return layout.own_every(1 + layout.comm().sum(std::ssize(sample.counts.values)) / most_searched_entries);
}

/// The spots of the slice that is richest in a programme, and of the next ones while they are too few to search.
std::vector<Index> find_richest_slices(const Programme& programme, const ExpressionClusters& clusters,
                                       const std::vector<SmallIndex>& slices) {
  constexpr Index fewest_spots = 150;
  Parcels<Index> members(std::ranges::max(slices) + 1);
  for (Index i = 0; i < std::ssize(slices); ++i) members[slices[i]].push_back(i);
  std::vector<double> means;
  for (const std::vector<Index>& spots : members) {
    double sum = 0;
    for (const Index i : spots) sum += programme.cluster_shares[clusters.of_spot[i]];
    means.push_back(sum / static_cast<double>(spots.size() + 1));
  }
  std::vector<Index> rows;
  for (const Index slice : highest_first(means, std::ssize(means))) {
    if (std::ssize(rows) < fewest_spots) std::ranges::copy(members[slice], std::back_inserter(rows));
  }
  return rows;
}

/// Whether a `profile` has all the markers of a known type, at about that type's level.
bool keeps_markers(const Eigen::ArrayXd& profile, Eigen::ArrayXXd known, Index type) {
  constexpr double least_kept = 0.9;
  constexpr double least_marking = 0.02;  // a type with a near twin has only noise for markers
  const Eigen::ArrayXd own = known.row(type);
  known.row(type) = 1e-30;
  const Eigen::ArrayXd marking = (own / known.colwise().maxCoeff().transpose()).log().max(0);
  const Eigen::ArrayXd weights = own.sqrt() * marking;
  return (own * marking).sum() > least_marking &&
         (weights * (profile / own).max(0.01).min(1).log()).sum() > std::log(least_kept) * weights.sum();
}

/// Whether a `profile` suits a fair share of that type's own reference cells better than any known type does.
bool suits_cells(const Eigen::ArrayXd& profile, const Eigen::ArrayXXd& known, Index type, const Cells& cells) {
  constexpr double sure_log_ratio = 3;
  constexpr double least_share = 0.04;
  constexpr double prior_cells = 100;  // a few cells may be doublets
  const Eigen::ArrayXXd log_ratios = (known.rowwise() / profile.transpose()).log();
  const Range rows = cells.of_type(type);
  const auto alike = std::ranges::count_if(indices_of(rows), [&](Index cell) {
    Eigen::ArrayXd by_type = Eigen::ArrayXd::Zero(known.rows());
    for (const Index e : indices_of(cells.counts.entries(cell)))
      by_type += cells.counts.values[e] * log_ratios.col(cells.counts.columns[e]);
    return by_type.maxCoeff() < -sure_log_ratio;
  });
  return static_cast<double>(alike) >= least_share * (static_cast<double>(rows.size()) + prior_cells);
}

/// Whether a programme is only a state of its closest type, such as a tumour's subclone, that this tissue is rich in.
bool is_state(const Programme& programme, const Table& shares, const Cells& cells) {
  constexpr double background = 0.02;  // as the known types have
  const Eigen::ArrayXXd known = to_matrix(shares).array();
  Eigen::ArrayXd profile = as_array(programme.profile).cast<double>();
  profile = (1 - background) * profile / profile.sum() + background * known.colwise().mean().transpose();
  Index closest = 0;
  (known.sqrt().matrix() * profile.sqrt().matrix()).maxCoeff(&closest);
  return keeps_markers(profile, known, closest) || suits_cells(profile, known, closest, cells);
}

/// Its cells are Poisson draws. They are of the known types' usual depth, and deeper if they have much beside the
/// ordinary genes.
void add_type(const std::string& name, const Programme& programme, Cells& cells) {
  const double total = std::accumulate(programme.profile.begin(), programme.profile.end(), 0.0);
  const double depth = std::sqrt(total) * std::exp(as_array(cells.mean_depths).log().mean());
  for (const Real value : programme.profile) cells.mean_shares.values.push_back(static_cast<Real>(value / total));
  const std::span<const Real> shares = cells.mean_shares.row(cells.mean_shares.rows++);
  cells.types.push_back(name);
  cells.type_totals.push_back(stand_in_cells);
  cells.mean_depths.push_back(static_cast<Real>(depth));
  cells.type_offsets.push_back(cells.type_offsets.back() + stand_in_cells);
  if (cells.counts.rows() == 0) return;  // on a rank that does not learn
  Random random(0, Purpose::unknown_cells, cells.num_types());
  for (Index cell = 0; cell < stand_in_cells; ++cell) {
    for (Index g = 0; g < std::ssize(shares); ++g) {
      const Real count = Random::poisson_from(random.bits(), static_cast<Real>(depth * shares[g]));
      if (count > 0) cells.counts.add(g, count);
    }
    if (std::ssize(cells.counts.values) == cells.counts.offsets.back())
      cells.counts.add(std::ranges::max_element(shares) - shares.begin(), 1);
    cells.counts.end_row();
  }
}

}  // namespace

SparseRows gather_searched_spots(const LearningSample& sample) {
  return gather_rows(sample.spots.layout.comm(), select_rows(sample.counts, searched_rows(sample)));
}

std::vector<UnknownType> add_unknown_types(const LearningSample& sample, const Model& model, Cells& cells) {
  const Index asked = model.settings.unknown_types;
  if (asked == 0 || is_tissue_itself(model.origin)) return {};
  const Communicator& comm = sample.spots.layout.comm();
  const std::vector<bool> ignored = find_haemoglobin_genes(model.shared_genes);
  ExpressionClusters clusters;
  const SparseRows some = gather_searched_spots(sample);
  std::vector<SmallIndex> slices;
  for (const Index i : searched_rows(sample)) slices.push_back(sample.spots.own[i].slice);
  slices = comm.gather(slices);
  comm.on_root([&] { clusters = cluster_for_search(some, ignored); });

  std::vector<UnknownType> added;
  for (const std::string& name : name_unknown_types(cells.types, asked > 0 ? asked : most_unasked_types)) {
    Programme best{};
    comm.on_root([&] {
      const Table shares = smooth_profiles(cells).shares;
      const std::vector<Programme> found =
          find_programmes(clusters, shares, ignored, asked > 0 ? 0 : fitted::sure_missing_type);
      if (found.empty() || found[0].profile.empty()) return;
      if (asked < 0 && is_state(found[0], shares, cells)) return;
      // What a patient, a treatment or a chip brings looks like a type between slices, but not within one.
      if (const auto home = find_richest_slices(found[0], clusters, slices); asked < 0 && home.size() < slices.size()) {
        const auto there = find_programmes(cluster_for_search(select_rows(some, home), ignored), shares, ignored);
        if (there.empty() || there[0].chance < fitted::sure_missing_type) return;
      }
      best = found[0];
    });
    comm.broadcast(best.profile, best.markers);
    if (best.profile.empty()) break;
    add_type(name, best, cells);
    UnknownType& type = added.emplace_back(UnknownType{name, {}});
    for (const Index g : best.markers) type.genes.push_back(model.shared_genes[0][g]);
  }
  return added;
}

std::vector<Real> set_aside_unknown_types(const Model& model, const Table& fractions, Calibration& calibration) {
  std::vector<Real> sums(fractions.rows);
  for (const UnknownType& type : model.unknown_types) {
    const Index k = std::ranges::find(model.types, type.name) - model.types.begin();
    std::fill_n(&calibration.prior(k, 0), calibration.prior.columns, 0);
    for (Index i = 0; i < fractions.rows; ++i) sums[i] += fractions(i, k);
  }
  return sums;
}

}  // namespace spotwise
