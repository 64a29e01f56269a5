#include "methods/discover/discover_types.hpp"

#include <Eigen/Eigenvalues>

#include "base/eigen_views.hpp"
#include "base/host_tasks.hpp"
#include "base/linalg/eigen_products.hpp"
#include "methods/stats/k_means.hpp"

namespace spotwise {
namespace {

using Eigen::MatrixXf;
using Eigen::VectorXf;
using EigenSolver = Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd>;

MatrixXf draw_normal(Index rows, Index columns, Random random) {
  MatrixXf values(rows, columns);
  for (Real& value : values.reshaped()) value = random.bell();
  return values;
}

/// The nearest matrix whose columns are orthonormal.
MatrixXf orthonormal(const MatrixXf& values) {
  const Eigen::MatrixXd wide = values.cast<double>();
  const EigenSolver gram(product(wide.transpose(), wide));
  const Eigen::VectorXd scales = gram.eigenvalues().array().max(1e-12 * gram.eigenvalues().maxCoeff() + 1e-30).rsqrt();
  return product(wide, (gram.eigenvectors() * scales.asDiagonal() * gram.eigenvectors().transpose()).eval())
      .cast<Real>();
}

/// The first principal components of the roots of the spots' shares.
struct Components {
  MatrixXf places;  ///< Spots × components, each of variance 1.
  VectorXf spreads;

  Components() = default;
  Components(const MatrixXf& counts, Index count, Random random) {
    constexpr int iterations = 4;
    MatrixXf roots = as_shares(counts).cwiseSqrt();
    roots.colwise() -= roots.rowwise().mean().eval();
    const MatrixXf by_spot = roots.transpose();
    places = draw_normal(counts.cols(), count, random);
    for (int n = 0; n < iterations; ++n) places = orthonormal(product(by_spot, orthonormal(product(roots, places))));
    const MatrixXf loadings = product(roots, places);
    const EigenSolver gram(product(loadings.transpose(), loadings).cast<double>());
    places *= gram.eigenvectors().rowwise().reverse().cast<Real>() * std::sqrt(static_cast<Real>(counts.cols()));
    spreads = gram.eigenvalues().reverse().cwiseMax(0).cwiseSqrt().cast<Real>();
  }
};

/// Types × spots, by k-means.
MatrixXf start_in_clusters(const Components& all, Index types, Random random) {
  constexpr Real kept_spread = 0.3F;  // as a power, so that a rare type's direction counts too
  const Index used = std::min(types + 2, all.places.cols());
  Table points(all.places.rows(), used);
  as_matrix(points) =
      all.places.leftCols(used) * all.spreads.head(used).array().pow(kept_spread).matrix().eval().asDiagonal();
  MatrixXf members = 1e-4F * draw_normal(types, points.rows, random).cwiseAbs();  // a cluster may be empty
  for (Index i = 0; const SmallIndex cluster : nearest_centres(find_centres(points, types, random), points))
    members(cluster, i++) = 1;
  return members;
}

/// A type is absent from most spots, so its fractions are skewed. This turns the components until they are most so.
MatrixXf start_in_skew(const Components& all, Index types, Random random) {
  constexpr int iterations = 40;
  const MatrixXf places = all.places.leftCols(types);
  const MatrixXf transposed = places.transpose();
  MatrixXf turn = orthonormal(draw_normal(types, types, random));
  for (int n = 0; n < iterations; ++n)
    turn = orthonormal(product(transposed, product(places, turn).cwiseAbs2().eval()) + 1e-3F * turn);
  Eigen::ArrayXXf scores = product(places, turn);
  scores.rowwise() *= scores.cube().colwise().sum().sign().eval();
  return as_shares(scores.max(0).square().transpose() + 0.05F);
}

/// Between the rows of the two.
MatrixXf correlations(const MatrixXf& one, const MatrixXf& other) {
  const auto standard = [](const MatrixXf& rows) -> MatrixXf {
    const MatrixXf centred = rows.colwise() - rows.rowwise().mean();
    return (centred.rowwise().norm().array() + 1e-12F).inverse().matrix().eval().asDiagonal() * centred;
  };
  return product(standard(one), standard(other).transpose().eval());
}

/// Joins the two types that are most alike in their genes and their places, and rather small ones.
void merge_two(Factors& fit, const VectorXf& weights) {
  constexpr Real size_power = 0.3F;
  constexpr Real place_weight = 3;
  const Index last = fit.fractions.rows() - 1;
  const MatrixXf roots = as_shares(weights.asDiagonal() * fit.profiles).cwiseSqrt();
  const VectorXf sizes = fit.fractions.rowwise().sum();
  const MatrixXf inverse = sizes.cwiseInverse().replicate(1, last + 1);
  MatrixXf costs = (1 - product(roots.transpose(), roots).array()).max(1e-9F).log() -
                   size_power * (inverse + inverse.transpose()).array().log() -
                   place_weight * correlations(fit.fractions, fit.fractions).array();
  costs.triangularView<Eigen::Lower>().setConstant(HUGE_VALF);
  Index kept = 0;
  Index joined = 1;
  costs.minCoeff(&kept, &joined);
  fit.profiles.col(kept) = as_shares(sizes(kept) * fit.profiles.col(kept) + sizes(joined) * fit.profiles.col(joined));
  fit.fractions.row(kept) += fit.fractions.row(joined);
  fit.profiles.col(joined) = fit.profiles.col(last);
  fit.fractions.row(joined) = fit.fractions.row(last);
  fit.profiles.conservativeResize(Eigen::NoChange, last);
  fit.fractions.conservativeResize(last, Eigen::NoChange);
}

struct Matched {
  MatrixXf fractions;
  Real likeness = 0;
};

/// In the order of the `target`'s types. The best pairs are settled first.
Matched match_types(const MatrixXf& fractions, const MatrixXf& target) {
  MatrixXf alike = correlations(fractions, target);
  Matched matched{target};
  for (Index n = 0; n < target.rows(); ++n) {
    Index from = 0;
    Index to = 0;
    matched.likeness += alike.maxCoeff(&from, &to);
    matched.fractions.row(to) = fractions.row(from);
    alike.row(from).setConstant(-2);
    alike.col(to).setConstant(-2);
  }
  return matched;
}

MatrixXf find_consensus(const std::vector<MatrixXf>& fits) {
  const std::vector<double> centrality = transformed(fits, [&](const MatrixXf& centre) {
    double sum = 0;
    for (const MatrixXf& fit : fits) sum += match_types(fit, centre).likeness;
    return sum;
  });
  MatrixXf centre = fits[highest_first(centrality, 1)[0]];
  for (int round = 0; round < 2; ++round) {
    MatrixXf sum = 0 * centre;
    for (const MatrixXf& fit : fits) sum += match_types(fit, centre).fractions;
    centre = as_shares(sum);
  }
  const Eigen::VectorXd totals = centre.rowwise().sum().cast<double>();
  return centre(highest_first({totals.begin(), totals.end()}, totals.size()), Eigen::indexing::all);
}

}  // namespace

MatrixXf discover_types(const MatrixXf& counts, Index types, std::uint64_t seed) {
  constexpr std::array dampings{0.4F, 1.F};
  constexpr std::array starts{start_in_clusters, start_in_skew};
  constexpr Index spare_components = 6;
  constexpr Index rounds = 30;
  // A common type's states take up places that rare types need, so some fits have more, and merge them.
  const Index most = std::min(counts.rows(), counts.cols()) - 1;
  const std::array widths{std::min(most, std::max(types + 2, divide_up(3 * types, 2))), types};

  std::array<Components, dampings.size()> components;
  run_host_tasks(std::ssize(dampings), [&](Index d) {
    components[d] = {damp_genes(counts, dampings[d]).asDiagonal() * counts,
                     std::min(most, widths[0] + spare_components), Random(seed, Purpose::type_discovery, -1 - d)};
  });
  const MatrixXf bulk = as_shares(counts.rowwise().sum());
  std::vector<MatrixXf> fits(dampings.size() * starts.size() * widths.size());
  run_host_tasks(std::ssize(fits), [&](Index n) {
    const Index width = widths[n / 4];
    const VectorXf weights = damp_genes(counts, dampings[n % 2]);
    const MatrixXf members = starts[n / 2 % 2](components[n % 2], width, Random(seed, Purpose::type_discovery, n));
    Factors fit{(0.9F * as_shares(product(counts, members.transpose()))).colwise() + 0.1F * bulk.col(0),
                members.array() + 0.5F / static_cast<Real>(width)};
    fit = factorise(counts, weights, fit, rounds);
    while (fit.fractions.rows() > types) merge_two(fit, weights);
    fits[n] = std::move(fit.fractions);
  });
  return find_consensus(fits);
}

}  // namespace spotwise
