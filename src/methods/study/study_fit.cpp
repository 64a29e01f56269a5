#include "methods/study/study_fit.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Core>

#include <numeric>

#include "base/eigen_views.hpp"
#include "base/error.hpp"
#include "base/host_tasks.hpp"
#include "methods/dsection/posterior.hpp"
#include "methods/study/count_sums.hpp"
#include "methods/study/unmeasured_genes.hpp"

namespace spotwise {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr double least_gene_share = 2e-5;
constexpr double pooled_even_share = 0.1;   ///< Of the profiles that weight the spots, which keeps them positive.
constexpr Index fewest_rich_spots = 5;      ///< For a type to count as present in a replicate,
constexpr Index spots_per_rich_one = 1000;  ///< or one in so many.
constexpr double prior_fitted_share = 0.7;
constexpr double prior_reference_share = 0.3;
constexpr double reference_even_share = 0.05;

VectorXd row_of(const DoubleTable& table, Index row) { return as_array(table.row(row)); }

double sum_of(std::span<const double> values) { return std::accumulate(values.begin(), values.end(), 0.0); }

/// The ridge matters only for a type that is absent.
MatrixXd inverse_of(const double* gram, Index types, double ridge = 1) {
  const MatrixXd identity = MatrixXd::Identity(types, types);
  return MatrixXd(Eigen::Map<const MatrixXd>(gram, types, types) + ridge * identity).llt().solve(identity);
}

/// From the first sample's genes to those of all samples.
Table common_shares(const KnownTypes& known, const GeneMap& first_sample) {
  Table shares(known.shares.rows, first_sample.num_columns);
  for (Index t = 0; t < shares.rows; ++t) {
    for (Index g = 0; g < known.shares.columns; ++g) {
      if (known.shares(t, g) > 0 && first_sample.columns[g] >= 0)
        shares(t, first_sample.columns[g]) = known.shares(t, g);
    }
  }
  return shares;
}

/// The genes that all samples have, whether or not the reference does. The others are added to `left_out`.
SharedGenes match_samples(const std::vector<Sample>& samples, std::map<std::string, const char*>& left_out) {
  const auto leave_out = [&](const GeneNames& genes, const std::vector<SmallIndex>& places) {
    for (std::size_t g = 0; g < places.size(); ++g) {
      if (places[g] < 0 && !genes.lists[0][g].empty()) left_out[genes.lists[0][g]] = "not in every sample";
    }
  };
  const GeneNames first = genes_of(samples[0].spots);
  GeneMatcher matcher(first, first);
  for (const Sample& sample : samples) {
    const GeneNames genes = genes_of(sample.spots);
    leave_out(genes, matcher.add(genes));
  }
  SharedGenes common = matcher.shared();
  leave_out(first, common.reference.columns);
  return common;
}

/// Positive profiles, good enough to weight the spots by.
Table pool_profiles(const StudySums& sums, const std::vector<SmallIndex>& genes, double total_counts) {
  const Index types = sums.gram.rows;
  const MatrixXd inverse = inverse_of(sums.gram.values.data(), types, 1e-9 * total_counts);
  Table pooled(types, std::ssize(genes));
  for (Index j = 0; j < pooled.columns; ++j) {
    const VectorXd response = row_of(sums.response, genes[j]);
    const VectorXd x = inverse * response;
    for (Index t = 0; t < types; ++t)
      pooled(t, j) = static_cast<Real>((1 - pooled_even_share) * std::clamp(x(t), 0.0, 1.0) +
                                       pooled_even_share * response.sum() / total_counts);
  }
  return pooled;
}

/// The weighted least squares of each replicate in turn, and their sums over the study.
class ProfileFitter {
 public:
  explicit ProfileFitter(const Table& pooled)
      : pooled_(pooled),
        types_(pooled.rows),
        grams_(pooled.columns, types_ * types_),
        responses_(pooled.columns, types_),
        pearson_(pooled.columns) {}

  ReplicateFit add(const ReplicateSums& sums, const Table& centres) {
    const Table expected = expected_shares(centres, pooled_);
    ReplicateFit fit{
        DoubleTable(types_, pooled_.columns), DoubleTable(types_, pooled_.columns), sums.mean_fractions, {}};
    for (const Index rich : sums.rich_spots)
      fit.present.push_back(rich >= std::max(fewest_rich_spots, sums.spots / spots_per_rich_one));
    fit.depth = sum_of(sums.tile_grams.values) / static_cast<double>(sums.spots);
    fit.gene_counts.resize(pooled_.columns);
    fit.type_counts.resize(types_);
    for (Index k = 0; k < centres.rows; ++k) {
      for (Index g = 0; g < pooled_.columns; ++g) fit.gene_counts[g] += sums.tile_counts(k, g);
      for (Index t = 0; t < types_; ++t)
        fit.type_counts[t] += sum_of(sums.tile_grams.row(k).subspan(t * types_, types_));
    }
    const MatrixXd by_tile = to_matrix(sums.tile_grams);
    for (Index t = 0; t < types_; ++t)
      fit.purities.push_back(by_tile.col(t * types_ + t).sum() / (fit.type_counts[t] + 1e-9));
    freedom_ += sums.spots - types_;
    const Eigen::Map<const MatrixXd> tile_grams(sums.tile_grams.values.data(), types_ * types_, centres.rows);
    run_host_tasks({0, pooled_.columns}, 64, [&](Range genes) {
      VectorXd weights(centres.rows);
      for (Index g = genes.begin; g < genes.end; ++g) {
        for (Index k = 0; k < centres.rows; ++k) weights(k) = 1 / expected(k, g);
        const VectorXd gram = tile_grams * weights;
        const MatrixXd inverse = inverse_of(gram.data(), types_);
        const VectorXd response = row_of(sums.response, g);
        const VectorXd x = inverse * response;
        pearson_[g] += sums.squares[g] - x.dot(response) - x.squaredNorm();
        Eigen::Map<VectorXd>(&grams_(g, 0), gram.size()) += gram;
        for (Index t = 0; t < types_; ++t) {
          fit.shares(t, g) = x(t);
          fit.variance(t, g) = inverse(t, t);
          responses_(g, t) += response(t);
        }
      }
    });
    return fit;
  }

  /// Scales a fit's variances by each gene's dispersion over the whole study.
  void add_dispersion(ReplicateFit& fit) const {
    for (Index e = 0; e < std::ssize(fit.variance.values); ++e) {
      fit.variance.values[e] *= std::max(pearson_[e % pooled_.columns] / static_cast<double>(freedom_), 1e-6);
    }
  }

  [[nodiscard]] VectorXd whole_study(Index gene) const {
    return inverse_of(grams_.row(gene).data(), types_) * row_of(responses_, gene);
  }

  [[nodiscard]] Table confusion() const {
    Table all(pooled_.columns, types_ * types_);
    run_host_tasks(all.rows, [&](Index g) {
      const MatrixXd covariance = inverse_of(grams_.row(g).data(), types_);
      const VectorXd scales = covariance.diagonal().cwiseSqrt().cwiseInverse();
      Eigen::MatrixXf::Map(&all(g, 0), types_, types_) =
          (scales.asDiagonal() * covariance * scales.asDiagonal()).cast<Real>();
    });
    return all;
  }

 private:
  const Table& pooled_;
  Index types_;
  DoubleTable grams_;
  DoubleTable responses_;
  std::vector<double> pearson_;
  Index freedom_ = 0;
};

DoubleTable make_prior(const ProfileFitter& fitter, const Table& known_shares, const StudySums& sums,
                       const std::vector<SmallIndex>& genes) {
  const Index types = sums.gram.rows;
  DoubleTable prior(types, std::ssize(genes));
  VectorXd reference(types);
  VectorXd type_counts(types);
  for (Index t = 0; t < types; ++t) type_counts(t) = sum_of(sums.gram.row(t));
  for (Index j = 0; j < prior.columns; ++j) {
    for (Index t = 0; t < types; ++t) reference(t) = known_shares(t, genes[j]);
    reference = (1 - reference_even_share) * reference.array() + reference_even_share * reference.mean() + 1e-9;
    const double platform = sum_of(sums.response.row(genes[j])) / type_counts.dot(reference);
    const VectorXd fitted = fitter.whole_study(j);
    for (Index t = 0; t < types; ++t)
      prior(t, j) = prior_fitted_share * std::max(fitted(t), 0.0) + prior_reference_share * reference(t) * platform;
  }
  return prior;
}

Tiles make_tiles(const ReplicateSums& sums) {
  const Index types = sums.response.columns;
  Tiles tiles{Table(0, sums.tile_counts.columns), {}, DoubleTable(0, types)};
  for (Index k = 0; k < sums.tile_counts.rows; ++k) {
    const double depth = sum_of(sums.tile_grams.row(k));
    if (depth == 0) continue;
    tiles.depths.push_back(depth);
    for (const double count : sums.tile_counts.row(k)) tiles.shares.values.push_back(static_cast<Real>(count / depth));
    for (Index t = 0; t < types; ++t)
      tiles.proportions.values.push_back(sum_of(sums.tile_grams.row(k).subspan(t * types, types)));
  }
  tiles.shares.rows = tiles.proportions.rows = std::ssize(tiles.depths);
  tiles.proportions = floor_proportions(tiles.proportions);
  return tiles;
}

}  // namespace

StudyFit fit_study(TissueReader& tissue, const StudyPlan& plan, const Fractions& fractions, const KnownTypes& known,
                   const StudyOptions& options, RunLog& log) {
  const Communicator& comm = tissue.layout().comm();
  log.begin("tiles");
  StudyFit study;
  SharedGenes common;
  comm.together([&] { common = match_samples(tissue.samples(), study.left_out); });
  const StudySpots spots = tile_spots(tissue, plan, fractions, known.sizes, options);

  log.begin("pool");
  const StudySums sums = sum_study(spots, common.tissue, log.progress());
  const double total_counts = sum_of(sums.gram.values);
  if (total_counts == 0) refuse("no spot with fractions has counts");
  std::vector<SmallIndex> genes;
  for (SmallIndex g = 0; g < sums.response.rows; ++g) {
    if (sum_of(sums.response.row(g)) < least_gene_share * total_counts) {
      study.left_out[common.names[0][g]] = "under 20 counts per million in the study";
      continue;
    }
    genes.push_back(g);
  }
  if (genes.empty()) refuse("no gene has 20 counts per million of the study");

  log.begin("fit");
  Table pooled;
  std::optional<ReplicateCounter> counter;
  const auto count = [&] {
    pooled = pool_profiles(sums, genes, total_counts);
    counter.emplace(spots, common.tissue.narrowed(genes), pooled, sums.most_counts, log.progress());
  };
  count();
  const std::vector<bool> unmeasured = find_unmeasured(counter->take_slice_counts());
  for (std::size_t j = 0; const SmallIndex g : std::exchange(genes, {})) {
    if (unmeasured[j++]) {
      study.left_out[common.names[0][g]] = "some slices have no count at all of it, as if it was not measured there";
    } else {
      genes.push_back(g);
      study.genes.push_back(common.names[0][g]);
    }
  }
  if (genes.empty()) refuse("no gene has counts in every slice");
  if (genes.size() < unmeasured.size()) count();
  ProfileFitter fitter(pooled);
  for (Index r = 0; r < std::ssize(plan.design.replicates); ++r) {
    const ReplicateSums replicate = counter->take(r);
    study.fits.push_back(fitter.add(replicate, spots.centres[r]));
    Tiles tiles = make_tiles(replicate);
    study.sizes.push_back({replicate.spots, sum_of(tiles.depths), tiles.shares.rows});
    if (!runs_a_chain(comm, r, options.sampling.chains)) tiles.shares = {};
    study.tiles.push_back(std::move(tiles));
  }
  for (ReplicateFit& fit : study.fits) fitter.add_dispersion(fit);
  study.prior = make_prior(fitter, common_shares(known, common.reference), sums, genes);
  study.confusion = fitter.confusion();
  return study;
}

}  // namespace spotwise
