#include "methods/stats/intervals.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Core>

#include <algorithm>
#include <cmath>

#include "base/eigen_views.hpp"
#include "base/host_tasks.hpp"
#include "methods/calibrate/type_separation.hpp"
#include "methods/stats/interval_signs.hpp"

namespace spotwise {
namespace {

using Eigen::ArrayXd;
using Eigen::MatrixXd;

constexpr Index depth_octaves = IntervalTables::depth_octaves;
constexpr double rarest_share = 0.003;
constexpr double least_noise = 0.02;

/// Each type's share of the tissue's counts.
ArrayXd tissue_shares(const Calibration& calibration) {
  const ArrayXd counts =
      as_array(calibration.bulk).cast<double>() * to_matrix(calibration.basis()).rowwise().sum().array() + 1e-30;
  return counts / counts.sum();
}

/// Fills those rows of the tables, for a typical spot. `members` is groups × types, of zeros and ones.
Table tabulate_log_variances(const Calibration& calibration, const ArrayXd& bulk, const MatrixXd& members,
                             double agreement) {
  constexpr double even_weight = 0.2;  // of equal shares in that spot, beside the tissue's
  constexpr double wrong_reference_sd = 0.1;
  const double of_profiles = std::pow(wrong_reference_sd * (1 - agreement), 2);
  const MatrixXd shares = to_matrix(rows_to_one(calibration.basis()));
  const Index types = shares.rows();
  const ArrayXd typical = shares.transpose() * ((1 - even_weight) * bulk + even_weight * bulk.mean()).matrix();
  const ArrayXd excess = as_array(calibration.excess).cast<double>();

  Table logs(IntervalTables::rows, members.rows());
  run_host_tasks(depth_octaves, [&](Index octave) {
    const double depth = std::exp2(octave);
    const Eigen::VectorXd weights = (depth / (typical * (1 + depth * typical * excess) + 1e-30)).sqrt();
    // Fisher's information, beside that of a prior under which each fraction has a variance of 1 / types.
    MatrixXd information = static_cast<double>(types) * MatrixXd::Identity(types, types);
    information.selfadjointView<Eigen::Lower>().rankUpdate(shares * weights.asDiagonal());
    const MatrixXd covariance = information.llt().solve(MatrixXd::Identity(types, types));
    as_matrix(logs).row(octave) = ((members * covariance).cwiseProduct(members).rowwise().sum().array() + of_profiles)
                                      .log()
                                      .cast<Real>()
                                      .transpose();
  });
  return logs;
}

/// `parts` has each type's share of its group.
void find_loans(const MatrixXd& likeness, const MatrixXd& members, const MatrixXd& parts, IntervalTables& tables) {
  constexpr double least_loan = 0.01;
  Real* const kept = &tables.by_type(IntervalTables::kept, 0);
  std::fill_n(kept, members.rows(), 1);
  for (SmallIndex taker = 0; taker < members.rows(); ++taker) {
    const ArrayXd shares = parts * (likeness * members.row(taker).asDiagonal()).rowwise().maxCoeff();
    for (SmallIndex giver = 0; giver < members.rows(); ++giver) {
      if (giver == taker || shares(giver) < least_loan) continue;
      tables.loans.push_back({taker, giver, static_cast<Real>(shares(giver))});
      kept[giver] = std::min(kept[giver], std::max<Real>(0, 1 - tables.loans.back().share));
    }
  }
}

IntervalTables tabulate(const Model& model, Index columns, double agreement, std::span<const SmallIndex> groups) {
  const ArrayXd bulk = tissue_shares(model.calibration);
  MatrixXd members = MatrixXd::Zero(columns, bulk.size());
  for (Index k = 0; k < members.cols(); ++k) members(groups.empty() ? k : groups[k], k) = 1;
  IntervalTables tables{tabulate_log_variances(model.calibration, bulk, members, agreement), {}};
  const ArrayXd sizes = members * bulk.matrix();
  as_matrix(tables.by_type).row(IntervalTables::log_shares) = (sizes + rarest_share).log().cast<Real>().transpose();
  const MatrixXd parts = sizes.inverse().matrix().asDiagonal() * members * bulk.matrix().asDiagonal();
  const TypeSeparation separation = measure_separation(model);
  as_matrix(tables.by_type).row(IntervalTables::log_noise) =
      ((parts * as_array(separation.noise).matrix()).array() + least_noise).log().cast<Real>().transpose();
  find_loans(to_matrix(separation.distances.likeness), members, parts, tables);
  return tables;
}

}  // namespace

IntervalMaker::IntervalMaker(const Model& model, double agreement, std::span<const SmallIndex> groups)
    : tables_(std::make_shared<IntervalTables>(
          tabulate(model, groups.empty() ? std::ssize(model.types) : std::ranges::max(groups) + 1, agreement, groups))),
      rounded_(model.has_fine_bins()) {}

Table list_interval_signs(const Model& model, const Table& fractions, const SpotEvidence& evidence) {
  const Index types = fractions.columns;
  const IntervalTables tables = tabulate(model, types, evidence.agreement, {});
  Table listed(std::ssize(fractions.values), num_interval_signs + 2);
  for (Index i = 0; i < fractions.rows; ++i) {
    if (evidence.depths[i] == 0) continue;
    const SpotSigns signs(tables.by_type.values.data(), types, evidence.depths[i], evidence.misfit[i]);
    std::vector<Real> most(fractions.row(i).begin(), fractions.row(i).end());
    add_loans(tables.loans.data(), std::ssize(tables.loans), fractions.row(i).data(), most.data());
    for (Index k = 0; k < types; ++k) {
      Real* const row = &listed(i * types + k, 0);
      signs.read(k, fractions(i, k), [&](IntervalSign sign, Real value) { row[sign] = value; });
      row[num_interval_signs] = signs.least(k, fractions(i, k));
      row[num_interval_signs + 1] = most[k];
    }
  }
  return listed;
}

}  // namespace spotwise
