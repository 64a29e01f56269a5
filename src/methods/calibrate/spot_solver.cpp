#include "methods/calibrate/spot_solver.hpp"

#include <cmath>
#include <numeric>

#include "base/linalg/row_primitives.hpp"
#include "base/math.hpp"
#include "base/parallel/for_each.hpp"
#include "methods/calibrate/profiles.hpp"
#include "methods/calibrate/solve_spots.hpp"

namespace spotwise {
namespace {

constexpr Index depth_levels = 64;
constexpr int levels_per_octave = 2;
constexpr Real least_mean = 1e-6F;
constexpr Real least_abundance = 1e-8F;
// Bounds on the ratio that one step is made from.
constexpr Real least_ratio = 1e-3F;
constexpr Real most_ratio = 1e3F;

/// A multiplicative step, over-relaxed by the power 1.5 and carrying half of the last one, as similar types are slow to
/// part. The floor lets a type come back.
KOKKOS_INLINE_FUNCTION void step_abundance(Real up, Real down, Real& momentum, Real& abundance) {
  const Real ratio = smaller(most_ratio, larger(least_ratio, up / down));
  momentum = ratio * sqrtf(ratio * momentum);
  abundance = larger(least_abundance, abundance * momentum);
}

/// The rows of a SpotSolver's by_type_.
enum Quantity : std::uint8_t { bulk, size, trim, trim_limit, prior_counts, prior_exposure, num_quantities };

KOKKOS_INLINE_FUNCTION void to_cell_fractions(const Real* abundance, const Matrix& by_type, Index types,
                                              Real* fractions) {
  Real cells = 0;
  for (Index k = 0; k < types; ++k) cells += abundance[k] / by_type(size, k);
  Real kept = 0;
  for (Index k = 0; k < types; ++k) {
    const Real fraction = abundance[k] / by_type(size, k) / cells;
    fractions[k] = fraction - by_type(trim, k) * smaller(fraction, by_type(trim_limit, k));
    kept += fractions[k];
  }
  for (Index k = 0; k < types; ++k) fractions[k] /= kept;
}

/// Types × a spot's genes, read where the basis lies.
struct BasisInPlace {
  struct Row {
    const Real* all_genes;
    const SmallIndex* genes;
    KOKKOS_INLINE_FUNCTION Real operator[](Index j) const { return all_genes[genes[j]]; }
  };
  StridedRows by_type;
  const SmallIndex* genes;
  KOKKOS_INLINE_FUNCTION Row operator()(Index k) const { return {by_type(k), genes}; }
};

struct SolveSpot {
  SparseMatrix counts;
  Matrix basis;
  Matrix basis_by_type;
  Matrix weights;
  Matrix exposure;
  Matrix by_type;
  Index steps;
  Matrix fractions;
  Vector divergences;

  [[nodiscard]] KOKKOS_INLINE_FUNCTION Index scratch_floats(Index length, bool gathers) const {
    return 3 * num_columns(exposure) + (gathers ? 2 + num_columns(basis) : 2) * round_up(length, simd_padding);
  }

  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void operator()(const Lanes& lanes, Index spot) const {
    const Index types = num_columns(basis);
    const Index length = counts.offsets(spot + 1) - counts.offsets(spot);
    if (length == 0) {
      return lanes.once([&] {
        to_cell_fractions(row_of(by_type, bulk), by_type, types, row_of(fractions, spot));
        divergences(spot) = NAN;
      });
    }
    const SmallIndex* genes = counts.columns.data() + counts.offsets(spot);
    if constexpr (std::is_same_v<Lanes, TeamLanes>) {
      // A deep spot's part of the basis would not fit on the chip, where the caches hold all of it for every warp.
      if (!TeamLanes::is_fast(scratch_floats(length, true)))
        return fit(lanes, spot, BasisInPlace{rows_of(basis_by_type), genes}, length,
                   lanes.scratch(scratch_floats(length, false)));
    }
    const Index width = round_up(length, simd_padding);
    Real* scratch = lanes.scratch(scratch_floats(length, true));
    Real* gathered =
        scratch + scratch_floats(length, false);  // types × the spot's genes, so that the lanes run along the genes
    for (Real* end = gathered - width; end <= gathered + types * width; end += width) {
      lanes.each(simd_padding, [&](Index j) { end[j - simd_padding] = 0; });
    }
    lanes.each(length, [&](Index j) {
      const Real* column = row_of(basis, genes[j]);
      for (Index k = 0; k < types; ++k) gathered[k * width + j] = column[k];
    });
    fit(lanes, spot, StridedRows{gathered, width}, width, scratch);
  }

  /// `rows` are the basis at the spot's genes, and zero from there up to `width`.
  template <class Lanes, class Rows>
  KOKKOS_INLINE_FUNCTION void fit(const Lanes& lanes, Index spot, const Rows& rows, Index width, Real* scratch) const {
    const Index types = num_columns(basis);
    const Index length = counts.offsets(spot + 1) - counts.offsets(spot);
    const SmallIndex* genes = counts.columns.data() + counts.offsets(spot);
    const Real* values = counts.values.data() + counts.offsets(spot);
    const Index padded_types = num_columns(exposure);
    Real* abundance = scratch;
    Real* up = abundance + padded_types;
    Real* momentum = up + padded_types;
    Real* weighted = momentum + padded_types;
    Real* ratio = weighted + width;

    const Real depth = lanes.sum(length, [&](Index j) { return values[j]; });
    const auto level =
        static_cast<Index>(smaller(levels_per_octave * log2f(larger(depth, 1.F)) + 0.5F, depth_levels - 1.F));
    lanes.each(length, [&](Index j) { weighted[j] = values[j] * weights(level, genes[j]); });
    lanes.each(padded_types, [&](Index k) {
      abundance[k] = larger(least_abundance, depth * by_type(bulk, k));
      up[k] = 0;
      momentum[k] = 1;
    });

    const Real* down = row_of(exposure, level);
    const Real* extra_up = row_of(by_type, prior_counts);
    const Real* extra_down = row_of(by_type, prior_exposure);
    const Real per_count = 1 / depth;
    for (Index step = 0; step < steps; ++step) {
      combine_rows(lanes, abundance, types, rows, width, ratio);
      lanes.each(width, [&](Index j) { ratio[j] = weighted[j] / (ratio[j] + least_mean); });
      dot_rows(lanes, ratio, width, rows, types, up);
      lanes.each(padded_types, [&](Index k) {
        step_abundance(up[k] * abundance[k] + extra_up[k], (down[k] + extra_down[k] * per_count) * abundance[k],
                       momentum[k], abundance[k]);
      });
    }
    combine_rows(lanes, abundance, types, rows, width, ratio);
    const Real observed = lanes.sum(width, [&](Index j) { return weighted[j]; });
    const Real log_ratio_sum =
        lanes.sum(length, [&](Index j) { return weighted[j] * simd_log(values[j] / (ratio[j] + least_mean)); });
    lanes.once([&] {
      to_cell_fractions(abundance, by_type, types, row_of(fractions, spot));
      Real expected = 0;  // the last term scales the fit to the spot's own total
      for (Index k = 0; k < types; ++k) expected += abundance[k] * down[k];
      divergences(spot) = log_ratio_sum / observed + simd_log(expected / observed);
    });
  }
};

Table tabulate_types(const Calibration& calibration, const Table& basis, Real extra_counts) {
  Table table(num_quantities, round_up(basis.rows, simd_padding));
  for (Index k = 0; k < basis.rows; ++k) {
    table(bulk, k) = calibration.bulk[k];
    table(size, k) = calibration.size[k];
    table(prior_exposure, k) = extra_counts * std::accumulate(basis.row(k).begin(), basis.row(k).end(), Real{0});
    table(prior_counts, k) = table(prior_exposure, k) * calibration.bulk[k];
  }
  std::ranges::copy(calibration.trim, &table(trim, 0));
  std::ranges::copy(calibration.trim_limit, &table(trim_limit, 0));
  return table;
}

}  // namespace

SpotSolver::SpotSolver(const Calibration& calibration, Index steps, Real prior_counts) : steps_(steps) {
  const Table basis = calibration.basis();
  const Index types = basis.rows;
  const Index genes = basis.columns;
  const std::vector<double> shares = mix_profiles(calibration.bulk, basis);
  Table by_gene(genes, types);
  for (Index g = 0; g < genes; ++g) {
    for (Index k = 0; k < types; ++k) by_gene(g, k) = basis(k, g);
  }
  Table weights(depth_levels, genes);
  Table exposure(depth_levels, round_up(types, simd_padding), 1);
  for (Index level = 0; level < depth_levels; ++level) {
    const double depth = std::exp2(static_cast<double>(level) / levels_per_octave);
    std::vector<double> sums(types);
    for (Index g = 0; g < genes; ++g) {
      const double weight = calibration.theta[g] / (calibration.theta[g] + depth * shares[g]);
      weights(level, g) = static_cast<Real>(weight);
      for (Index k = 0; k < types; ++k) sums[k] += weight * by_gene(g, k);
    }
    for (Index k = 0; k < types; ++k) exposure(level, k) = static_cast<Real>(sums[k]);
  }
  basis_ = to_device("spotwise::calibrate::basis_by_gene", by_gene);
  basis_by_type_ = to_device("spotwise::calibrate::basis", basis);
  weights_ = to_device("spotwise::calibrate::weights", weights);
  exposure_ = to_device("spotwise::calibrate::exposure", exposure);
  by_type_ = to_device("spotwise::calibrate::by_type", tabulate_types(calibration, basis, prior_counts));
}

void SpotSolver::solve(const SparseMatrix& counts, const Matrix& fractions, const Vector& divergences) const {
  const SolveSpot kernel{counts, basis_, basis_by_type_, weights_, exposure_, by_type_, steps_, fractions, divergences};
  Index scratch = kernel.scratch_floats(num_rows(basis_), true);
  if (Workers::current().simd_width() == 1)
    scratch = std::max(kernel.scratch_floats(num_rows(basis_), false),
                       std::min(scratch, TeamLanes::most_fast_bytes / Index{sizeof(Real)}));
  launch("spotwise::calibrate::solve", counts.rows(), Scratch::mostly_on_chip(scratch), kernel);
}

SpotSolver::Solved SpotSolver::solve(const SparseMatrix& counts) const {
  Solved solved{allocate_matrix("spotwise::calibrate::fractions", counts.rows(), num_columns(basis_)),
                allocate_array<Real>("spotwise::calibrate::divergences", counts.rows())};
  solve(counts, solved.fractions, solved.divergences);
  return solved;
}

Table solve_spots(const Calibration& calibration, Index steps, const SparseRows& counts) {
  return to_host(SpotSolver(calibration, steps).solve(borrow(counts)).fractions);
}

}  // namespace spotwise
