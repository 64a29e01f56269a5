#include "methods/calibrate/slice_correction.hpp"

#include <algorithm>
#include <cmath>

#include "base/eigen_views.hpp"
#include "base/host_tasks.hpp"
#include "base/parallel/exact_sums.hpp"
#include "methods/calibrate/profiles.hpp"
#include "methods/calibrate/slice_factors.hpp"

namespace spotwise {
namespace {

/// A slice of this many spots is corrected half way: in so few, the cells' own variation passes for efficiencies.
constexpr double half_trusted_spots = 3;
/// So many are summed at a time, in a table that is four times as wide as the one that is kept.
constexpr Index batch_slices = 128;
constexpr Index summed_spots = 2000;
/// Rows are read in runs, as files are stored in chunks.
constexpr Index run_rows = 64;

}  // namespace

SliceCorrection::SliceCorrection(TissueReader& tissue, const GeneMaps& genes, Index pooled_bins)
    : sizes_(tissue.slices().size()), by_slice_(std::ssize(sizes_), genes.num_columns()) {
  const Communicator& comm = tissue.layout().comm();
  const SpotList& spots = tissue.own_spots();
  for (const Spot& spot : spots) ++sizes_[spot.slice];
  comm.add_up(sizes_);
  for (Index& size : sizes_) size = divide_up(size, pooled_bins);

  Parcels<Index> rows_by_batch(divide_up(by_slice_.rows, batch_slices));
  for (const Spot& spot : spots) {
    const Index stride = std::max<Index>(1, sizes_[spot.slice] / summed_spots);
    if (spot.input_row / run_rows % stride == 0) rows_by_batch[spot.slice / batch_slices].push_back(spot.input_row);
  }
  const Index first_row = tissue.layout().own().begin;
  for_each_piece({0, by_slice_.rows}, batch_slices, [&](Range batch) {
    const std::vector<Index>& rows = rows_by_batch[batch.begin / batch_slices];
    CountSums sums(batch.size(), by_slice_.columns);
    comm.together([&] {
      Counts counts;
      for_each_piece({0, std::ssize(rows)}, 4096, [&](Range piece) {
        tissue.read_counts(std::span(rows).subspan(piece.begin, piece.size()), genes, counts);
        for (Index i = 0; i < piece.size(); ++i)
          sums.add(spots[rows[piece.begin + i] - first_row].slice - batch.begin, counts.rows, i);
      });
    });
    std::ranges::transform(sums.total(comm).values, &by_slice_(batch.begin, 0),
                           [](double sum) { return static_cast<Real>(sum); });
  });
}

std::vector<double> SliceCorrection::gene_totals() const {
  return mix_profiles(std::vector<Real>(by_slice_.rows, 1), by_slice_);
}

void SliceCorrection::fit(const Communicator& comm, const Table& pooled) {
  for_each_piece({0, by_slice_.rows}, batch_slices, [&](Range batch) {
    const Range own = even_part(batch.size(), comm.size(), comm.rank());
    Table fitted(own.size(), by_slice_.columns);
    run_host_tasks(own.size(), [&](Index i) {
      const Index slice = batch.begin + own.begin + i;
      const std::vector<double> totals(by_slice_.row(slice).begin(), by_slice_.row(slice).end());
      const double trust = 1 / (1 + std::pow(half_trusted_spots / static_cast<double>(sizes_[slice]), 2));
      std::ranges::transform(slice_efficiencies(totals, pooled), &fitted(i, 0),
                             [&](Real efficiency) { return static_cast<Real>(std::pow(efficiency, -trust)); });
    });
    std::ranges::copy(comm.gather_all(fitted.values), &by_slice_(batch.begin, 0));
  });
}

std::vector<double> SliceCorrection::variances() const {
  const Eigen::ArrayXXd logs = to_matrix(by_slice_).array().log();
  const Eigen::ArrayXd variances = (logs.rowwise() - logs.colwise().mean()).square().colwise().mean();
  return {variances.begin(), variances.end()};
}

void SliceCorrection::apply(std::span<const Spot> spots, SparseRows& counts) const {
  run_host_tasks({0, counts.rows()}, 1024, [&](Range rows) {
    for (Index i = rows.begin; i < rows.end; ++i) {
      const std::span<const Real> multipliers = by_slice_.row(spots[i].slice);
      for (Index e = counts.offsets[i]; e < counts.offsets[i + 1]; ++e)
        counts.values[e] *= multipliers[counts.columns[e]];
    }
  });
}

}  // namespace spotwise
