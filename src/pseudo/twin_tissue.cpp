#include <cmath>

#include "cell_pool.hpp"
#include "spotwise/linalg/row_primitives.hpp"
#include "spotwise/linalg/sparse_ops.hpp"
#include "spotwise/parallel/for_each.hpp"
#include "spotwise/pseudo/pseudo_spots.hpp"

namespace spotwise {
namespace {

/// For each spot of the sample, the chance of each type and, in a last column, the depth.
Matrix make_recipes(const Matrix& fractions, const Vector& depths, GraphOperator& neighbours) {
  constexpr Real neighbour_share = 0.2F;  // more would make the twin smoother than the tissue
  constexpr Real uniform_share = 0.05F;   // so that the GCN meets every type everywhere
  const Index types = num_columns(fractions);
  Matrix recipes = allocate_matrix("spotwise::pseudo::recipes", num_rows(fractions), types + 1);
  neighbours.apply(fractions, slice_columns(recipes, {0, types}));
  for_each(
      "spotwise::pseudo::recipes", num_rows(recipes), KOKKOS_LAMBDA(Index i) {
        Real linked = 0;  // 1 with neighbours, 0 without
        for (Index k = 0; k < types; ++k) linked += recipes(i, k);
        for (Index k = 0; k < types; ++k) {
          const Real local = (1 - neighbour_share * linked) * fractions(i, k) + neighbour_share * recipes(i, k);
          recipes(i, k) = (1 - uniform_share) * local + uniform_share / static_cast<Real>(types);
        }
        recipes(i, types) = depths(i);
      });
  return recipes;
}

/// The cells with the size and the own profile that calibration gives their type.
SparseRows adapt_cells(const Cells& cells, const CalibratedSample& fit) {
  SparseRows adapted = cells.counts;
  const std::vector<Real> depths = row_totals(adapted);
  for (Index k = 0; k < cells.num_types(); ++k) {
    for (const Index cell : indices_of(cells.of_type(k))) {
      for (Index e = adapted.offsets[cell]; e < adapted.offsets[cell + 1]; ++e) {
        const SmallIndex g = adapted.columns[e];
        adapted.values[e] *= (fit.calibration.profiles(k, g) - fit.foreign(k, g)) / fit.calibration.prior(k, g) /
                             std::sqrt(depths[cell]);
      }
    }
  }
  return adapted;
}

template <class Lanes>
KOKKOS_INLINE_FUNCTION Real factor_to_reach(const Lanes& lanes, Real target, const Real* values, Index length) {
  const Real total = lanes.sum(length, [&](Index j) { return values[j]; });
  return total > 0 ? target / total : 0;
}

/// Of a type's own signal, this much comes from drawn cells and the rest from its mean: they are noisier than real
/// ones.
constexpr Real cell_share = 0.85F;

struct FillTwinSpot {
  CellPool pool;
  Matrix recipes;
  Matrix typical;  ///< Types × padded genes: the part of size × profile that drawn cells do not bring.
  Vector drawn;    ///< For each type, the sum of the part that they do.
  Vector platform;
  Vector noise;  ///< Each gene's spread on the log scale.
  PseudoOptions options;
  std::uint64_t seed;
  Index first_spot;
  Matrix counts;
  Matrix truth;

  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void operator()(const Lanes& lanes, Index i) const {
    const Index types = num_rows(typical);
    const Index genes = num_columns(counts);
    const Index padded = num_columns(typical);
    Real* mean = lanes.scratch(2 * padded);
    Real* smooth = mean + padded;

    Random random(seed, Purpose::pseudo_cells, first_spot + i);
    const auto fewest = static_cast<Real>(options.min_cells);
    const Real size = fewest * powf(static_cast<Real>(options.max_cells + 1) / fewest, random.uniform());
    pool.draw(lanes, random, smaller(static_cast<Index>(size), options.max_cells), row_of(recipes, i), mean,
              row_of(truth, i));
    combine_rows(lanes, row_of(truth, i), types, rows_of(typical), padded, smooth);

    const Real from_cells = lanes.sum(types, [&](Index k) { return truth(i, k) * drawn(k); });
    const Real cell_factor = factor_to_reach(lanes, from_cells, mean, genes);
    const Random reading(seed, Purpose::pseudo_counts, first_spot + i);
    lanes.each(genes, [&](Index g) {
      const Real efficiency = platform(g) * simd_exp(noise(g) * Random::bell_from(reading.peek(g)));
      mean[g] = (cell_factor * mean[g] + smooth[g]) * efficiency;
    });
    const Real depth_factor = factor_to_reach(lanes, recipes(i, types), mean, genes);
    lanes.each(genes,
               [&](Index g) { counts(i, g) = Random::poisson_from(reading.peek(genes + g), depth_factor * mean[g]); });
  }
};

}  // namespace

PseudoSpots twin_tissue(const Cells& cells, const Layout& sample, const SparseRows& own_sample,
                        const CalibratedSample& fit, GraphOperator& neighbours, const PseudoOptions& options,
                        std::uint64_t seed) {
  const Calibration& calibration = fit.calibration;
  const Index copies = std::max<Index>(1, (options.spots + sample.total_rows() / 2) / sample.total_rows());
  const Layout layout(sample.comm(), copies * sample.total_rows());
  std::vector<RowMove> moves;
  for (Index copy = 0; copy < copies; ++copy) {
    const Index first = copy * sample.total_rows() + sample.own().begin;
    for (Index i = 0; i < sample.own_rows(); ++i) moves.push_back({i, first + i});
  }
  const Vector depths = to_device("spotwise::pseudo::depths", row_totals(own_sample));
  const Matrix recipes = allocate_matrix("spotwise::pseudo::own_recipes", layout.own_rows(), cells.num_types() + 1);
  push_rows(make_recipes(fit.fractions, depths, neighbours), moves, layout, recipes);

  Table typical = calibration.profiles;
  std::vector<Real> drawn(typical.rows);
  for (Index k = 0; k < typical.rows; ++k) {
    for (Index g = 0; g < typical.columns; ++g) {
      const Real from_cells = cell_share * (typical(k, g) - fit.foreign(k, g));
      drawn[k] += calibration.size[k] * from_cells;
      typical(k, g) = calibration.size[k] * (typical(k, g) - from_cells);
    }
  }
  std::vector<Real> noise = calibration.excess;  // the cells bring most of it themselves
  for (Real& value : noise) value = 0.3F * std::min(Real{1}, std::sqrt(std::log1p(value)));
  const SparseRows adapted = adapt_cells(cells, fit);
  const FillTwinSpot fill{CellPool(cells, adapted),
                          recipes,
                          to_device("spotwise::pseudo::typical", typical, simd_padding),
                          to_device("spotwise::pseudo::drawn", drawn),
                          to_device("spotwise::pseudo::platform", calibration.platform),
                          to_device("spotwise::pseudo::noise", noise),
                          options,
                          seed,
                          layout.own().begin,
                          allocate_matrix("spotwise::pseudo::counts", layout.own_rows(), typical.columns),
                          allocate_matrix("spotwise::pseudo::truth", layout.own_rows(), typical.rows)};
  launch("spotwise::pseudo::twin_tissue", layout.own_rows(), 2 * num_columns(fill.typical), fill);
  return {layout, compress(fill.counts), fill.truth};
}

}  // namespace spotwise
