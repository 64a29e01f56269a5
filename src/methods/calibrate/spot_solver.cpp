#include "methods/calibrate/spot_solver.hpp"

#include <cmath>
#include <numeric>

#include "base/linalg/host_products.hpp"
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
constexpr Real least_exposure = 1e-20F;  ///< Which the padding gets.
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

/// The rows of a SpotSolver's by_type_. They are zero past the last type.
enum Quantity : std::uint8_t { bulk, per_size, trim, trim_limit, prior_counts, prior_exposure, num_quantities };

/// ListedRows, with the list multiplied out beforehand.
struct RowsAtOffsets {
  const Real* all;
  const SmallIndex* offsets;
  KOKKOS_INLINE_FUNCTION const Real* operator()(Index j) const { return all + offsets[j]; }
};

/// How a spot reads the basis.
enum class Form : std::uint8_t {
  in_place,  ///< With the lanes along the types, as those are more than its entries.
  gathered,  ///< From a copy of its genes' part, with the lanes along its entries.
  dense,     ///< Likewise with an entry for every gene, so that one copy serves many spots at once.
};

/// One spot's part of the scratch.
struct Fit {
  Index spot;
  Index length;  ///< Of its entries, which are padded with ones of no weight.
  Index run;     ///< So many are taken at a time, whose part of the basis is still in cache when it is read again.
  Index level;
  Real* abundance;  ///< By type, like the next three.
  Real* up;
  Real* down;
  Real* momentum;
  Real* values;  ///< By entry, like the next two.
  Real* weighted;
  SmallIndex* offsets;
  Real* ratios;        ///< Of one run's weighted counts to their fitted means.
  const Real* copied;  ///< For each run, the basis as types × its entries. Null if it is read in place.

  [[nodiscard]] KOKKOS_INLINE_FUNCTION Range piece(Index number) const { return fixed_piece({0, length}, run, number); }
};

/// A step is one long chain of results that wait for each other, so a few spots take turns. No spot's result depends on
/// its company.
struct SolveSpots {
  static constexpr Index most_spots = 12;
  /// So many floats stay in the nearest cache.
  static constexpr Index cached_floats = 10'000;
  static constexpr Index run_in_place = 16;
  static constexpr Index gathered_run = 192;

  SparseMatrix counts;
  Matrix basis;
  Matrix dense_basis;
  Matrix weights;
  Matrix exposure;
  Matrix by_type;
  Index steps;
  Index item_spots;
  Index most_gathered;  ///< Entries.
  Matrix fractions;
  Vector divergences;

  [[nodiscard]] KOKKOS_INLINE_FUNCTION Index length_of(Index spot) const {
    return counts.offsets(spot + 1) - counts.offsets(spot);
  }
  [[nodiscard]] KOKKOS_INLINE_FUNCTION Index grouped_types() const {
    return round_up(num_columns(fractions), row_group);
  }
  [[nodiscard]] KOKKOS_INLINE_FUNCTION Form form_of(Index length) const {
    if (3 * length > num_rows(basis)) return Form::dense;
    return length >= num_columns(fractions) && length <= most_gathered ? Form::gathered : Form::in_place;
  }
  [[nodiscard]] KOKKOS_INLINE_FUNCTION Index room_for(Index length, Form form) const {
    return round_up(form == Form::dense ? num_rows(basis) : length, simd_padding);
  }
  [[nodiscard]] KOKKOS_INLINE_FUNCTION Index scratch_floats(Index length, Form form) const {
    const Index room = room_for(length, form);
    return 4 * num_columns(basis) + (4 + (form == Form::gathered ? grouped_types() : 0)) * room;
  }
  [[nodiscard]] KOKKOS_INLINE_FUNCTION Index most_scratch_floats() const {
    const Index gathering = scratch_floats(most_gathered, Form::gathered);
    const Index dense = scratch_floats(0, Form::dense);
    return item_spots > 1 ? larger(larger(gathering, cached_floats), item_spots * dense) : larger(gathering, dense);
  }

  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void operator()(const Lanes& lanes, Index item) const {
    const Range spots = fixed_piece({0, counts.rows()}, item_spots, item);
    const auto floats_of = [&](Index spot) { return scratch_floats(length_of(spot), form_of(length_of(spot))); };
    Real* scratch = lanes.scratch(item_spots > 1 ? most_scratch_floats() : floats_of(spots.begin));
    Fit fits[most_spots];
    Index count = 0;
    for (Index spot = spots.begin; spot < spots.end; ++spot) {
      if (form_of(length_of(spot)) != Form::dense) continue;
      fits[count] = start(lanes, spot, scratch + count * floats_of(spot));
      ++count;
    }
    if (count > 0) fit_together(lanes, fits, fits + count, true);
    for (Index spot = spots.begin; spot < spots.end;) {
      count = 0;
      for (Index used = 0, cached = 0; spot < spots.end; ++spot) {
        const Form form = form_of(length_of(spot));
        if (form == Form::dense) continue;
        cached += floats_of(spot);
        if (form == Form::in_place) cached += smaller(length_of(spot), Index{run_in_place}) * num_columns(basis);
        if (count > 0 && cached > cached_floats) break;
        fits[count++] = start(lanes, spot, scratch + used);
        used += floats_of(spot);
      }
      if (count > 0) fit_together(lanes, fits, fits + count, false);
    }
  }

  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void fit_together(const Lanes& lanes, const Fit* first, const Fit* end, bool dense) const {
    for (Index step = 0; step < steps; ++step) {
      dense ? find_dense_gradients(lanes, first, end - first) : find_gradients(lanes, first, end);
      for (const Fit* fit = first; fit < end; ++fit) {
        if (fit->length > 0) move(lanes, *fit);
      }
    }
    for (const Fit* fit = first; fit < end; ++fit) {
      measure_divergence(lanes, *fit);
      write_fractions(lanes, *fit);
    }
  }

  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void find_gradients(const Lanes& lanes, const Fit* first, const Fit* end) const {
    bool more = true;
    for (Index n = 0; more; ++n) {
      more = false;
      for (const Fit* fit = first; fit < end; ++fit) {
        if (fit->piece(n).size() > 0) find_ratios(lanes, *fit, fit->piece(n));
      }
      for (const Fit* fit = first; fit < end; ++fit) {
        if (fit->piece(n).size() > 0) add_gradient(lanes, *fit, fit->piece(n));
        more |= fit->piece(n).end < fit->length;
      }
    }
  }

  /// The fits' scratch is evenly spaced, so their arrays are the rows of matrices.
  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void find_dense_gradients(const Lanes& lanes, const Fit* fits, Index count) const {
    const Index apart = scratch_floats(0, Form::dense);
    const Index room = num_columns(dense_basis);
    const Index width = num_columns(basis);
    multiply_together(lanes, {count, room, num_columns(fractions), fits->abundance, apart, 1, dense_basis.data(), room,
                              fits->ratios, apart});
    for (Index n = 0; n < count; ++n) to_ratios(lanes, fits[n].weighted, room, fits[n].ratios);
    multiply_together(lanes,
                      {count, width, num_rows(basis), fits->ratios, apart, 1, basis.data(), width, fits->up, apart});
  }

  template <class Lanes>
  KOKKOS_INLINE_FUNCTION static void to_ratios(const Lanes& lanes, const Real* weighted, Index count, Real* means) {
    lanes.each(count, [=](Index j) { means[j] = weighted[j] / (means[j] + least_mean); });
  }

  [[nodiscard]] KOKKOS_INLINE_FUNCTION RowsAtOffsets rows_by_entry(const Fit& fit, Range run) const {
    return {basis.data(), fit.offsets + run.begin};
  }
  [[nodiscard]] KOKKOS_INLINE_FUNCTION StridedRows rows_by_type(const Fit& fit, Range run) const {
    return {fit.copied + run.begin * grouped_types(), run.size()};
  }

  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void find_ratios(const Lanes& lanes, const Fit& fit, Range run) const {
    const Real* weighted = fit.weighted + run.begin;
    Real* ratios = fit.ratios;
    if (fit.copied == nullptr) {
      return divide_by_dots(lanes, weighted, fit.abundance, least_mean, num_columns(basis), rows_by_entry(fit, run),
                            run.size(), ratios);
    }
    combine_row_groups(lanes, fit.abundance, grouped_types(), rows_by_type(fit, run), run.size(), ratios);
    to_ratios(lanes, weighted, run.size(), ratios);
  }

  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void add_gradient(const Lanes& lanes, const Fit& fit, Range run) const {
    if (fit.copied == nullptr) {
      return combine_row_groups<true>(lanes, fit.ratios, run.size(), rows_by_entry(fit, run), num_columns(basis),
                                      fit.up);
    }
    dot_rows<true>(lanes, fit.ratios, run.size(), rows_by_type(fit, run), grouped_types(), fit.up);
  }

  template <class Lanes>
  KOKKOS_INLINE_FUNCTION Fit start(const Lanes& lanes, Index spot, Real* memory) const {
    const Index width = num_columns(basis);
    const Index length = length_of(spot);
    const Form form = form_of(length);
    const Index room = room_for(length, form);
    const SmallIndex* genes = counts.columns.data() + counts.offsets(spot);
    const Real* values = counts.values.data() + counts.offsets(spot);
    const Real depth = length > 0 ? lanes.sum(length, [=](Index j) { return values[j]; }) : 1;
    Real* by_entry = memory + 4 * width;
    Real* gathered = by_entry + 4 * room;
    const Fit fit{spot,
                  form == Form::in_place ? round_up(length, row_group) : room,
                  form == Form::in_place ? run_in_place
                  : form == Form::dense  ? room
                                         : gathered_run,
                  static_cast<Index>(smaller(levels_per_octave * log2f(larger(depth, 1.F)) + 0.5F, depth_levels - 1.F)),
                  memory,
                  memory + width,
                  memory + 2 * width,
                  memory + 3 * width,
                  by_entry,
                  by_entry + room,
                  reinterpret_cast<SmallIndex*>(by_entry + 2 * room),
                  by_entry + 3 * room,
                  form == Form::in_place ? nullptr
                  : form == Form::dense  ? dense_basis.data()
                                         : gathered};
    lanes.each(room, [=](Index j) {
      fit.values[j] = fit.ratios[j] = 1;
      fit.weighted[j] = 0;
      fit.offsets[j] = 0;
    });
    const Real* of_gene = row_of(weights, fit.level);
    if (form == Form::dense) {
      lanes.each(length, [=](Index j) {
        fit.values[genes[j]] = values[j];
        fit.weighted[genes[j]] = values[j] * of_gene[genes[j]];
      });
    } else {
      lanes.each(length, [=](Index j) {
        fit.values[j] = values[j];
        fit.weighted[j] = values[j] * of_gene[genes[j]];
        fit.offsets[j] = genes[j] * static_cast<SmallIndex>(width);
      });
    }
    for (Index n = 0; form == Form::gathered && fit.piece(n).size() > 0; ++n) {
      const Range run = fit.piece(n);
      transpose_rows(lanes, rows_by_entry(fit, run), run.size(), grouped_types(),
                     gathered + run.begin * grouped_types());
    }
    const Real* usual = row_of(by_type, bulk);
    const Real* down = row_of(exposure, fit.level);
    const Real* extra_down = row_of(by_type, prior_exposure);
    const Real per_count = 1 / depth;
    lanes.each(width, [=](Index k) {
      fit.abundance[k] = larger(least_abundance, depth * usual[k]);
      fit.up[k] = 0;
      fit.down[k] = larger(least_exposure, down[k] + extra_down[k] * per_count);
      fit.momentum[k] = 1;
    });
    return fit;
  }

  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void move(const Lanes& lanes, const Fit fit) const {
    const Real* extra_up = row_of(by_type, prior_counts);
    lanes.each(num_columns(basis), [=](Index k) {
      step_abundance(fit.up[k] * fit.abundance[k] + extra_up[k], fit.down[k] * fit.abundance[k], fit.momentum[k],
                     fit.abundance[k]);
      fit.up[k] = 0;
    });
  }

  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void measure_divergence(const Lanes& lanes, const Fit fit) const {
    Real observed = 0;
    Real log_ratio_sum = 0;
    for (Index n = 0; fit.piece(n).size() > 0; ++n) {
      const Range run = fit.piece(n);
      const Index padded = round_up(run.size(), simd_padding);
      const Real* weighted = fit.weighted + run.begin;
      const Real* values = fit.values + run.begin;
      find_ratios(lanes, fit, run);
      lanes.each(padded, [=](Index j) {
        fit.ratios[j] = simd_log(weighted[j] > 0 ? fit.ratios[j] * (values[j] / weighted[j]) : 1);
      });
      log_ratio_sum += dot(lanes, weighted, fit.ratios, padded);
      observed += sum_of(lanes, weighted, padded);
    }
    // The last term scales the fit to the spot's own total.
    const Real expected = dot(lanes, fit.abundance, row_of(exposure, fit.level), num_columns(basis));
    lanes.once([&] {
      divergences(fit.spot) = fit.length > 0 ? log_ratio_sum / observed + simd_log(expected / observed) : NAN;
    });
  }

  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void write_fractions(const Lanes& lanes, const Fit fit) const {
    const Index width = num_columns(basis);
    const Real* per_count = row_of(by_type, per_size);
    const Real* trims = row_of(by_type, trim);
    const Real* limits = row_of(by_type, trim_limit);
    const Real per_cell = 1 / dot(lanes, fit.abundance, per_count, width);
    lanes.each(width, [=](Index k) {
      const Real fraction = fit.abundance[k] * per_count[k] * per_cell;
      fit.up[k] = fraction - trims[k] * smaller(fraction, limits[k]);
    });
    const Real kept = sum_of(lanes, fit.up, width);
    Real* row = row_of(fractions, fit.spot);
    lanes.each(width, [=](Index k) { fit.up[k] /= kept; });
    lanes.each(num_columns(fractions), [=](Index k) { row[k] = fit.up[k]; });
  }
};

Table tabulate_types(const Calibration& calibration, const Table& basis, Real extra_counts) {
  Table table(num_quantities, round_up(basis.rows, simd_padding));
  for (Index k = 0; k < basis.rows; ++k) {
    table(bulk, k) = calibration.bulk[k];
    table(per_size, k) = 1 / calibration.size[k];
    table(prior_exposure, k) = extra_counts * std::accumulate(basis.row(k).begin(), basis.row(k).end(), Real{0});
    table(prior_counts, k) = table(prior_exposure, k) * calibration.bulk[k];
  }
  std::ranges::copy(calibration.trim, &table(trim, 0));
  std::ranges::copy(calibration.trim_limit, &table(trim_limit, 0));
  return table;
}

}  // namespace

SpotSolver::SpotSolver(const Calibration& calibration, Index steps, Real prior_counts)
    : types_(calibration.profiles.rows), steps_(steps) {
  const Table basis = calibration.basis();
  const Index types = basis.rows;
  const Index genes = basis.columns;
  const std::vector<double> shares = mix_profiles(calibration.bulk, basis);
  Table by_gene(genes, types);
  for (Index g = 0; g < genes; ++g) {
    for (Index k = 0; k < types; ++k) by_gene(g, k) = basis(k, g);
  }
  Table weights(depth_levels, genes);
  for (Index level = 0; level < depth_levels; ++level) {
    const double depth = std::exp2(static_cast<double>(level) / levels_per_octave);
    for (Index g = 0; g < genes; ++g)
      weights(level, g) = static_cast<Real>(calibration.theta[g] / (calibration.theta[g] + depth * shares[g]));
  }
  Table exposure(depth_levels, types);
  multiply_on_host<Real>({depth_levels, types, genes, weights.values.data(), genes, 1, by_gene.values.data(), types,
                          exposure.values.data(), types});
  basis_ = to_device("spotwise::calibrate::basis_by_gene", by_gene, simd_padding);
  Table grouped(round_up(types, row_group), genes);
  std::ranges::copy(basis.values, grouped.values.begin());
  dense_basis_ = to_device("spotwise::calibrate::dense_basis", grouped, simd_padding);
  weights_ = to_device("spotwise::calibrate::weights", weights);
  exposure_ = to_device("spotwise::calibrate::exposure", exposure, simd_padding);
  by_type_ = to_device("spotwise::calibrate::by_type", tabulate_types(calibration, basis, prior_counts));
}

void SpotSolver::solve(const SparseMatrix& counts, const Matrix& fractions, const Vector& divergences) const {
  SolveSpots kernel{counts,
                    basis_,
                    dense_basis_,
                    weights_,
                    exposure_,
                    by_type_,
                    steps_,
                    SolveSpots::most_spots,
                    num_rows(basis_) / 3,
                    fractions,
                    divergences};
  if (Workers::current().simd_width() == 1) {
    // A GPU hides its waits behind other warps. It gathers only what fits on the chip, as its caches hold the whole
    // basis for every warp.
    kernel.item_spots = 1;
    while (kernel.most_gathered > 0 && !TeamLanes::is_fast(kernel.scratch_floats(kernel.most_gathered, Form::gathered)))
      --kernel.most_gathered;
  }
  launch("spotwise::calibrate::solve", divide_up(counts.rows(), kernel.item_spots),
         Scratch::mostly_on_chip(kernel.most_scratch_floats()), kernel);
}

SpotSolver::Solved SpotSolver::solve(const SparseMatrix& counts) const {
  Solved solved{allocate_matrix("spotwise::calibrate::fractions", counts.rows(), types_),
                allocate_array<Real>("spotwise::calibrate::divergences", counts.rows())};
  solve(counts, solved.fractions, solved.divergences);
  return solved;
}

Table solve_spots(const Calibration& calibration, Index steps, const SparseRows& counts) {
  return to_host(SpotSolver(calibration, steps).solve(borrow(counts)).fractions);
}

}  // namespace spotwise
