#include "methods/details/learn_labeller.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/host_tasks.hpp"
#include "base/random.hpp"
#include "methods/calibrate/profiles.hpp"
#include "methods/calibrate/solve_spots.hpp"
#include "methods/details/softmax_regression.hpp"

namespace spotwise {
namespace {

constexpr Index most_types = 200;
constexpr Index wanted_cells = 5000;
constexpr Index fewest_of_a_type = 20;

/// The profiles of the cells whose rows are not of that parity. A type of one cell keeps its own.
Table profiles_without(const Cells& cells, const std::vector<Real>& depths, Index parity) {
  Cells others{cells.types, cells.type_totals, cells.mean_depths, cells.mean_shares, {}, {}};
  for (Index k = 0; k < cells.num_types(); ++k) {
    std::vector<Index> rows = indices_of(cells.of_type(k));
    std::erase_if(rows, [&](Index i) { return i % 2 == parity; });
    if (rows.empty()) continue;
    others.type_totals[k] = static_cast<Real>(rows.size());
    std::fill_n(&others.mean_shares(k, 0), cells.mean_shares.columns, 0);
    for (const Index i : rows) {
      for (Index e = cells.counts.offsets[i]; e < cells.counts.offsets[i + 1]; ++e)
        others.mean_shares(k, cells.counts.columns[e]) += cells.counts.values[e] / depths[i] / others.type_totals[k];
    }
  }
  return smooth_profiles(others).shares;
}

void append_thinned(const SparseRows& counts, Index row, Real kept_share, SparseRows& out) {
  constexpr Real most_tossed = 32;
  if (kept_share >= 1) return out.append(counts, {row, row + 1});
  Random random(0, Purpose::thinned_cells, row);
  for (Index e = counts.offsets[row]; e < counts.offsets[row + 1]; ++e) {
    Real kept = counts.values[e] > most_tossed ? Random::poisson_from(random.bits(), kept_share * counts.values[e]) : 0;
    for (Real left = counts.values[e]; left > 0 && left <= most_tossed; left -= 1)
      kept += random.uniform() < kept_share * std::min<Real>(left, 1) ? 1 : 0;
    if (kept > 0) out.add(counts.columns[e], kept);
  }
  out.end_row();
}

}  // namespace

Affine learn_labeller(const Cells& cells, const Calibration& calibration, Real depth, Index solve_steps) {
  const Index types = cells.num_types();
  if (types > most_types) return {Table(types, types), std::vector<Real>(types)};
  const std::vector<Real> depths = row_totals(cells.counts);
  const auto kept_share = static_cast<Real>(depth / median({depths.begin(), depths.end()}));
  Calibration plain = calibration;
  plain.platform.assign(plain.platform.size(), 1);
  const Real total = std::accumulate(plain.bulk.begin(), plain.bulk.end(), Real{0});
  for (Real& value : plain.bulk) value /= total;

  struct Half {
    SparseRows counts;
    std::vector<SmallIndex> types;
    Table other_profiles;
  };
  std::array<Half, 2> halves;
  run_host_tasks(2, [&](Index parity) {
    Half& half = halves[parity] = {SparseRows(cells.counts.num_columns), {}, profiles_without(cells, depths, parity)};
    for (Index k = 0; k < types; ++k) {
      const Range own = cells.of_type(k);
      const Index stride = 2 * divide_up(own.size(), std::max(fewest_of_a_type, wanted_cells / types));
      for (Index i = own.begin + (own.begin + parity) % 2; i < own.end; i += stride) {
        append_thinned(cells.counts, i, kept_share, half.counts);
        half.types.push_back(static_cast<SmallIndex>(k));
      }
    }
  });
  LabelledPoints examples{Table(0, types), {}, {}};
  for (const Half& half : halves) {
    plain.profiles = half.other_profiles;
    for (const Real fraction : solve_spots(plain, solve_steps, half.counts).values)
      examples.points.values.push_back(std::sqrt(fraction));
    examples.points.rows += half.counts.rows();
    examples.classes.insert(examples.classes.end(), half.types.begin(), half.types.end());
  }
  // The types count about as often as the tissue has them.
  constexpr Real even_part = 0.2F;
  std::ranges::transform(plain.bulk, plain.size, std::back_inserter(examples.class_weights), std::divides());
  const Real all = std::accumulate(examples.class_weights.begin(), examples.class_weights.end(), Real{0});
  for (Real& weight : examples.class_weights) weight = weight / all + even_part / static_cast<Real>(types);
  return fit_softmax_regression(examples);
}

}  // namespace spotwise
