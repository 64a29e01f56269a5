#include "methods/calibrate/calibrate.hpp"

#include <cmath>
#include <numeric>
#include <optional>

#include "base/host_tasks.hpp"
#include "base/parallel/block_sums.hpp"
#include "base/parallel/exact_sums.hpp"
#include "base/parallel/fetch_rows.hpp"
#include "base/parallel/share_tasks.hpp"
#include "methods/calibrate/agreement.hpp"
#include "methods/calibrate/cell_sizes.hpp"
#include "methods/calibrate/dispersion.hpp"
#include "methods/calibrate/kinship.hpp"
#include "methods/calibrate/mixed_model.hpp"
#include "methods/calibrate/refine_profiles.hpp"
#include "methods/calibrate/solve_spots.hpp"
#include "methods/calibrate/spillover.hpp"
#include "methods/calibrate/spot_solver.hpp"
#include "methods/stats/k_means.hpp"

namespace spotwise {
namespace {

constexpr Real typical_theta = 10;
/// Of the spots' fractions under each of two first guesses. Any one clustering is partly chance.
constexpr Index clusterings = 2;
/// A small sample gets a cluster for every so many spots, down to `fewest_clusters`.
constexpr Index spots_per_cluster = 4;
constexpr Index fewest_clusters = 3;
constexpr Index gathered_spots = 5000;
constexpr Index compared_spots = 2500;
/// In the tissue's composition, so that each spot's fit can find any type.
constexpr Real least_share = 1e-4F;
constexpr double pseudo_count = 0.5;  ///< Added to each gene's total, so that no platform factor is zero.

std::vector<Real> with_floor(std::vector<Real> abundance) {
  const Real total = std::accumulate(abundance.begin(), abundance.end(), Real{0});
  for (Real& value : abundance) value = value / total + least_share;
  return abundance;
}

/// Moves `from` that `part` of the way to `to`.
MixedFit blend(MixedFit from, const MixedFit& to, double part) {
  const auto t = static_cast<Real>(part);
  std::ranges::transform(from.profiles.values, to.profiles.values, from.profiles.values.begin(),
                         [&](Real a, Real b) { return a * std::pow(b / a, t); });
  std::ranges::transform(from.composition, to.composition, from.composition.begin(),
                         [&](Real a, Real b) { return std::lerp(a, b, t); });
  from.platform_sd = std::lerp(from.platform_sd, to.platform_sd, part);
  return from;
}

std::vector<double> flatten(const MixedFit& fit) {
  std::vector<double> values(fit.profiles.values.begin(), fit.profiles.values.end());
  values.insert(values.end(), fit.composition.begin(), fit.composition.end());
  values.push_back(fit.platform_sd);
  return values;
}

/// Into a fit of the same shape.
MixedFit unflatten(const std::vector<double>& values, MixedFit fit) {
  auto next = values.begin();
  for (std::vector<Real>* part : {&fit.profiles.values, &fit.composition}) {
    for (Real& value : *part) value = static_cast<Real>(*next++);
  }
  fit.platform_sd = *next;
  return fit;
}

/// This rank's rows among at most `count` evenly spaced ones.
std::vector<Index> evenly_spaced(const Layout& spots, Index count) {
  return spots.own_every(divide_up(spots.total_rows(), count));
}

/// Evenly spaced rows, on every rank.
Table gather_some(const Layout& spots, const Table& own) {
  Table some = gather_rows(spots.comm(), own, evenly_spaced(spots, gathered_spots));
  spots.comm().broadcast(some);
  return some;
}

struct Thinned {
  Layout spots;
  SparseRows counts;
};

/// The calibration solves each spot a dozen times, to learn what the spots have in common. Deep ones show that well in
/// smaller numbers, which are taken in patches so that they keep their neighbours. Collective.
std::optional<Thinned> thin_deep_sample(const Layout& spots, const SparseRows& own_spots, Index types) {
  constexpr Index enough_entries = 1'500'000;
  constexpr Index fewest_spots = 1000;
  constexpr Index fewest_spots_per_type = 40;
  constexpr Index most_thinning = 4;  // so that a larger sample still counts
  constexpr Index patch_spots = 50;
  const Index all = spots.total_rows();
  const Index entries = spots.comm().sum(std::ssize(own_spots.values));
  const Index wanted = std::max(
      {enough_entries * all / (entries + 1), fewest_spots, fewest_spots_per_type * types, all / most_thinning});
  const Index patches = divide_up(wanted, patch_spots);
  if (patches >= all / patch_spots) return {};
  const Layout fewer(spots.comm(), spots.owners(), patches * patch_spots);
  const std::vector<Index> rows = transformed(indices_of(fewer.own()), [&](Index row) {
    return even_part(all / patch_spots, patches, row / patch_spots).begin * patch_spots + row % patch_spots;
  });
  return Thinned{fewer, fetch_rows(spots, own_spots, rows)};
}

class Calibrator {
 public:
  Calibrator(const Cells& cells, const Layout& spots, const SparseRows& own_spots, const CalibrationOptions& options,
             Index solve_steps)
      : spots_(spots),
        own_spots_(own_spots),
        counts_(borrow(own_spots)),
        sameness_(measure_sameness(smooth_profiles(cells), cells)),
        reference_(pool_same_types(smooth_profiles(cells), sameness_)),
        reference_depths_(cells.mean_depths),
        totals_(sum_groups(std::vector<SmallIndex>(own_spots.rows()), 1)),
        options_(options),
        solve_steps_(solve_steps) {
    fit_.prior = reference_.shares;
    std::ranges::transform(cells.type_totals, cells.mean_depths, std::back_inserter(fit_.reference_counts),
                           std::multiplies());
    fit_.theta.assign(own_spots.num_columns, typical_theta);
  }

  /// Without a platform effect, the summed counts alone give the composition, and clusters would only add their own
  /// biases.
  void fit_profiles() {
    const MixedModel model(reference_, options_.mixed);
    const MixedFit whole = model.fit(totals_);
    std::vector<DoubleTable> sums;
    for (const MixedFit& guess : {unfitted(reference_), whole}) {
      adopt(guess);
      sum_clusters(sums);
    }
    const Parcels<double> fits = share_tasks(spots_.comm(), std::ssize(sums),
                                             [&](Index n) { return flatten(model.fit(sums[n], whole.composition)); });
    MixedFit mean = unflatten(fits[0], whole);
    for (std::size_t n = 1; n < fits.size(); ++n)
      mean = blend(mean, unflatten(fits[n], whole), 1 / static_cast<double>(n + 1));
    platform_evidence_ = std::pow(mean.platform_sd / std::hypot(mean.platform_sd, options_.platform_sd), 2);
    adopt(blend(whole, mean, platform_evidence_ * trust_in_clusters()));
  }

  /// Genes that fit worse than most get less weight. So do those that differ between the slices, as a gene that
  /// responds to a condition in some types would pass for a change of type.
  void fit_dispersion(std::span<const double> slice_variances) {
    constexpr double slice_variance_weight = 4;
    fit_.excess = excess_variance(fit_, spots_, counts_, fractions());
    const double typical = median({fit_.excess.begin(), fit_.excess.end()});
    std::ranges::transform(fit_.excess, fit_.theta.begin(),
                           [&](Real excess) { return typical_theta * static_cast<Real>(std::sqrt(typical / excess)); });
    for (std::size_t g = 0; g < slice_variances.size(); ++g)
      fit_.theta[g] /= static_cast<Real>(1 + fit_.theta[g] * slice_variance_weight * slice_variances[g]);
  }

  [[nodiscard]] std::vector<Real> measure_room() const {
    return room_for_spillover(fit_, gather_some(spots_, to_host(fractions())), totals_.row(0));
  }

  void fit_spillover(std::vector<Real>& room) {
    const Matrix found = fractions(0);  // without prior counts, which would look like spillover
    Table spillover = estimate_spillover(spots_, found);
    for (Real& value : spillover.values) value *= static_cast<Real>(platform_evidence_);
    std::vector<Real> means = sum_columns(spots_, found);
    for (Real& value : means) value /= static_cast<Real>(spots_.total_rows());
    fit_into_room(means, spillover, room);
    absorb_spillover(spillover, fit_);
    std::vector<Real> abundance = sum_columns(spots_, fractions(0));
    std::ranges::transform(abundance, fit_.size, abundance.begin(), std::multiplies());
    set_bulk(abundance);
  }

  /// Shallow spots have little say, as the profiles would learn the noise in their fractions.
  /// Only the last round decides the profiles, and it reads the `whole` sample.
  void refine(const SparseRows& whole) {
    constexpr Real prior_counts = 1;
    constexpr double half_trusted_depth = 800;
    const double depth =
        std::reduce(totals_.values.begin(), totals_.values.end()) / static_cast<double>(spots_.total_rows());
    ReferenceProfiles trusted = reference_;
    for (Real& value : trusted.variance.values) value /= static_cast<Real>(1 + std::pow(half_trusted_depth / depth, 4));
    const Table start = fit_.profiles;
    for (Index round = 0; round < options_.profile_rounds; ++round) {
      const SparseRows& spots = round + 1 < options_.profile_rounds ? own_spots_ : whole;
      const Table found = to_host(SpotSolver(fit_, solve_steps_, prior_counts).solve(borrow(spots)).fractions);
      fit_.profiles = refine_profiles(spots_.comm(), start, trusted, sameness_, fit_, spots, found);
    }
  }

  /// On the whole sample, as a spot has only one depth however deep it is.
  void fit_sizes(const Layout& whole, const SparseRows& own) {
    Table depths(own.rows(), 1);
    depths.values = row_totals(own);
    fit_.size = refine_cell_sizes(fit_, gather_some(whole, solve_spots(fit_, solve_steps_, own)),
                                  gather_some(whole, depths).values, options_.depth_weight);
  }

  [[nodiscard]] const Calibration& calibration() const { return fit_; }

 private:
  [[nodiscard]] DoubleTable sum_groups(const std::vector<SmallIndex>& groups, Index count) const {
    CountSums sums(count, own_spots_.num_columns);
    run_host_tasks(count, [&](Index group) {
      for (Index i = 0; i < own_spots_.rows(); ++i) {
        if (groups[i] == group) sums.add(group, own_spots_, i);
      }
    });
    return sums.total(spots_.comm());
  }

  /// Spots that differ in ways that the types do not predict differ in state, which a mixture would take for types.
  [[nodiscard]] double trust_in_clusters() const {
    SparseRows some = gather_rows(spots_.comm(), select_rows(own_spots_, evenly_spaced(spots_, compared_spots)));
    spots_.comm().broadcast(some);
    return std::clamp(measure_agreement(fit_, some, spots_.comm()).variation / least_agreement, 0.0, 1.0);
  }

  [[nodiscard]] Matrix fractions(Real prior_counts = SpotSolver::default_prior_counts) const {
    return SpotSolver(fit_, solve_steps_, prior_counts).solve(counts_).fractions;
  }

  /// Clusters the spots by the roots of their present fractions, and appends each clustering's summed counts.
  void sum_clusters(std::vector<DoubleTable>& sums) const {
    Table points = to_host(fractions());
    for (Real& value : points.values) value = std::sqrt(value);
    const Table some = gather_some(spots_, points);
    const Index clusters = std::min(options_.clusters, std::max(some.rows / spots_per_cluster, fewest_clusters));
    const Parcels<Real> all_centres = share_tasks(spots_.comm(), clusterings, [&](Index clustering) {
      return find_centres(some, clusters, Random(0, Purpose::calibration_clusters, clustering)).values;
    });
    for (const std::vector<Real>& values : all_centres) {
      Table centres(std::ssize(values) / points.columns, points.columns);
      centres.values = values;
      sums.push_back(sum_groups(nearest_centres(centres, points), clusters));
    }
  }

  /// The platform factors are then what makes the fit add up to the sample's counts.
  void adopt(const MixedFit& fit) {
    fit_.profiles = fit.profiles;
    const std::vector<double> expected = mix_profiles(with_floor(fit.composition), fit.profiles);
    const double all_counts = std::accumulate(totals_.values.begin(), totals_.values.end(), 1.0);
    fit_.platform.resize(expected.size());
    for (Index g = 0; g < totals_.columns; ++g)
      fit_.platform[g] = static_cast<Real>((totals_(0, g) + pseudo_count) / all_counts / expected[g]);
    fit_.size = cell_sizes(fit_, reference_depths_, platform_evidence_);
    set_bulk(fit.composition);
  }

  void set_bulk(const std::vector<Real>& abundance) {
    fit_.bulk = with_floor(abundance);
    const std::vector<double> mixture = mix_profiles(fit_.bulk, fit_.basis());
    const double counts = std::accumulate(mixture.begin(), mixture.end(), 0.0);
    for (Real& value : fit_.bulk) value = static_cast<Real>(value / counts);
  }

  Layout spots_;
  const SparseRows& own_spots_;
  SparseMatrix counts_;
  DoubleTable sameness_;
  ReferenceProfiles reference_;
  std::vector<Real> reference_depths_;
  DoubleTable totals_;  ///< One row: each gene's counts in the whole sample.
  CalibrationOptions options_;
  Index solve_steps_;
  double platform_evidence_ = 1;  ///< For an effect of the platform, from 0 to 1.
  Calibration fit_;
};

}  // namespace

Real median_depth(const Communicator& comm, const SparseRows& own_spots) {
  const std::vector<Real> depths = comm.gather_all(row_totals(own_spots));
  return std::max(Real{1}, static_cast<Real>(median({depths.begin(), depths.end()})));
}

Calibration calibrate(const Cells& cells, const Layout& spots, const SparseRows& own_spots,
                      const CalibrationOptions& options, Index solve_steps, const Progress& progress,
                      std::span<const double> slice_variances) {
  const std::optional<Thinned> fewer = thin_deep_sample(spots, own_spots, cells.num_types());
  Calibrator calibrator(cells, fewer ? fewer->spots : spots, fewer ? fewer->counts : own_spots, options, solve_steps);
  calibrator.fit_profiles();
  calibrator.fit_dispersion(slice_variances);
  std::vector<Real> room = calibrator.measure_room();
  for (Index round = 0; round < options.spillover_rounds; ++round) {
    progress(1 + round, 1 + options.spillover_rounds);
    calibrator.fit_spillover(room);
  }
  calibrator.refine(own_spots);
  calibrator.fit_sizes(spots, own_spots);
  return calibrator.calibration();
}

}  // namespace spotwise
