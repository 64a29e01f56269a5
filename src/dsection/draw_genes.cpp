#include "spotwise/linalg/small_products.hpp"
#include "spotwise/parallel/for_each.hpp"
#include "spotwise/stats/variates.hpp"
#include "sweep.hpp"

namespace spotwise {
namespace {

constexpr Index n = block_genes;  // every row below has a value for each gene of the block

void arrange_proportions(const Sweep& s) {
  for_each(
      "spotwise::dsection::arrange", s.types, KOKKOS_LAMBDA(Index t) {
        const double* p = s.proportions.data();
        for (Index j = 0; j < s.samples; ++j) s.by_type(t * s.samples + j) = p[j * s.types + t];
        for (Index u = 0; u <= t; ++u) {
          double* products = s.by_pair.data() + pair_of(t, u) * s.weight_rows;
          for (Index row = 0; row < s.weight_rows; ++row) {
            const Range samples = s.weight_rows == s.conditions ? s.samples_of(row) : Range{row, row + 1};
            double sum = 0;
            for (Index j = samples.begin; j < samples.end; ++j) sum += p[j * s.types + t] * p[j * s.types + u];
            products[row] = sum;
          }
        }
      });
}

template <class Lanes>
KOKKOS_INLINE_FUNCTION void subtract_product(const Lanes& lanes, const double* a, const double* b, double* from) {
  lanes.each(n, [=](Index g) { from[g] -= a[g] * b[g]; });
}

template <class Lanes>
KOKKOS_INLINE_FUNCTION void scale_by(const Lanes& lanes, const double* factors, double* values) {
  lanes.each(n, [=](Index g) { values[g] *= factors[g]; });
}

/// Replaces each gene's matrix by its Cholesky factor, with the diagonal inverted.
template <class Lanes>
KOKKOS_INLINE_FUNCTION void factorise(const Lanes& lanes, Index types, double* lower) {
  for (Index t = 0; t < types; ++t) {
    for (Index u = 0; u <= t; ++u) {
      double* entry = lower + pair_of(t, u) * n;
      for (Index v = 0; v < u; ++v)
        subtract_product(lanes, lower + pair_of(t, v) * n, lower + pair_of(u, v) * n, entry);
      if (u < t) {
        scale_by(lanes, lower + pair_of(u, u) * n, entry);
      } else {
        lanes.each(n, [=](Index g) { entry[g] = 1 / sqrt(larger(entry[g], 1e-300)); });
      }
    }
  }
}

struct DrawGenes {
  Sweep s;
  SweepTurn turn;

  struct Work {
    Index block;
    Random random;
    double* gram;      ///< Pairs: Σ weight p pᵀ
    double* lower;     ///< Pairs.
    double* response;  ///< Types: Σ weight y p
    double* squares;   ///< One row: Σ weight · residual²
    double* x;         ///< Conditions × types.
  };

  [[nodiscard]] KOKKOS_INLINE_FUNCTION Index scratch_doubles() const {
    return n * (2 * s.pairs() + s.types + 1 + s.conditions * s.types);
  }
  [[nodiscard]] KOKKOS_INLINE_FUNCTION static double* rows(const Array<double>& all, const Work& w, Index per_block,
                                                           Index first) {
    return all.data() + (w.block * per_block + first) * n;
  }

  /// x ~ Normal(A⁻¹ b, A⁻¹), where A = λ gram + ν and b = λ response + ν μ.
  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void draw_profiles(const Lanes& lanes, const Work& w, Index c) const {
    const double* lambda = rows(s.precision, w, 1, 0);
    const double* mu = rows(s.prior_mean, w, s.conditions * s.types, c * s.types);
    const double* nu = rows(s.prior_precision, w, s.conditions * s.types, c * s.types);
    double* x = w.x + c * s.types * n;
    const auto lower = [&](Index t, Index u) { return w.lower + pair_of(t, u) * n; };
    for (Index k = 0; k < s.pairs(); ++k)
      lanes.each(n, [&](Index g) { w.lower[k * n + g] = lambda[g] * w.gram[k * n + g]; });
    for (Index t = 0; t < s.types; ++t) {
      double* diagonal = lower(t, t);
      lanes.each(n, [&](Index g) {
        diagonal[g] += nu[t * n + g];
        x[t * n + g] = lambda[g] * w.response[t * n + g] + nu[t * n + g] * mu[t * n + g];
      });
    }
    factorise(lanes, s.types, w.lower);
    for (Index t = 0; t < s.types; ++t) {
      for (Index u = 0; u < t; ++u) subtract_product(lanes, lower(t, u), x + u * n, x + t * n);
      scale_by(lanes, lower(t, t), x + t * n);
    }
    const Random random = w.random;
    const Index first_draw = (3 + c * s.types) * n;
    lanes.each(s.types * n, [=](Index e) { x[e] += normal_from(random.peek(first_draw + e)); });
    for (Index t = s.types - 1; t >= 0; --t) {
      for (Index u = t + 1; u < s.types; ++u) subtract_product(lanes, lower(u, t), x + u * n, x + t * n);
      scale_by(lanes, lower(t, t), x + t * n);
    }
  }

  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void add_squares(const Lanes& lanes, const Work& w, const double* x) const {
    for (Index t = 0; t < s.types; ++t) {
      lanes.each(n, [&](Index g) { w.squares[g] -= 2 * x[t * n + g] * w.response[t * n + g]; });
      for (Index u = 0; u <= t; ++u) {
        const double* gram = w.gram + pair_of(t, u) * n;
        const double times = u < t ? 2 : 1;
        lanes.each(n, [&](Index g) { w.squares[g] += times * x[t * n + g] * x[u * n + g] * gram[g]; });
      }
    }
  }

  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void draw_precision(const Lanes& lanes, const Work& w) const {
    double* lambda = rows(s.precision, w, 1, 0);
    const double shape = s.shape + static_cast<double>(s.samples) / 2;
    const Random random = w.random;
    lanes.each(n,
               [=](Index g) { lambda[g] = try_gamma(static_cast<Real>(shape), random.peek(g), random.peek(n + g)); });
    // The few rejections are tried again apart, which lets the loop above vectorise.
    lanes.each(n, [=](Index g) {
      if (lambda[g] > 0) return;
      Random again(random.peek(2 * n + g), Purpose::gene_draws);
      lambda[g] = exp(log_gamma_variate(shape, again));
    });
    const double rate = s.rate;
    lanes.each(n, [&](Index g) { lambda[g] /= rate + larger(w.squares[g], 0.0) / 2; });
  }

  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void fill_partials(const Lanes& lanes, const Work& w, Index c) const {
    const double* lambda = rows(s.precision, w, 1, 0);
    const double* x = w.x + c * s.types * n;
    for (Index t = 0; t < s.types; ++t) {
      lanes.each(n, [&](Index g) { w.response[t * n + g] = lambda[g] * x[t * n + g]; });
      for (Index u = 0; u <= t; ++u) {
        double* product = w.gram + pair_of(t, u) * n;
        lanes.each(n, [&](Index g) { product[g] = w.response[t * n + g] * x[u * n + g]; });
      }
    }
    const Range samples = s.samples_of(c);
    const Range weighted = s.weight_rows_of(c);
    double* partial = s.partials.data() + w.block * s.partial_size();
    multiply_small_by_transpose(lanes, rows(s.weighted_y, w, s.samples, samples.begin), samples.size(), w.response,
                                s.types, n, partial + samples.begin * s.types);
    multiply_small_by_transpose(lanes, rows(s.weights, w, s.weight_rows, weighted.begin), weighted.size(), w.gram,
                                s.pairs(), n, partial + s.samples * s.types + weighted.begin * s.pairs());
  }

  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void operator()(const Lanes& lanes, Index block) const {
    auto* gram = lanes.template scratch<double>(scratch_doubles());
    double* response = gram + 2 * s.pairs() * n;
    const Work w{block,
                 Random(turn.seed, Purpose::gene_draws, turn.number * s.blocks() + block),
                 gram,
                 gram + s.pairs() * n,
                 response,
                 response + s.types * n,
                 response + (s.types + 1) * n};
    const double* total_squares = rows(s.weighted_squares, w, 1, 0);
    lanes.each(n, [&](Index g) { w.squares[g] = total_squares[g]; });
    for (Index c = 0; c < s.conditions; ++c) {
      const Range samples = s.samples_of(c);
      const Range weighted = s.weight_rows_of(c);
      multiply_small(lanes, s.by_type.data() + samples.begin, s.samples, s.types, samples.size(),
                     rows(s.weighted_y, w, s.samples, samples.begin), n, w.response);
      multiply_small(lanes, s.by_pair.data() + weighted.begin, s.weight_rows, s.pairs(), weighted.size(),
                     rows(s.weights, w, s.weight_rows, weighted.begin), n, w.gram);
      draw_profiles(lanes, w, c);
      add_squares(lanes, w, w.x + c * s.types * n);
    }
    draw_precision(lanes, w);
    for (Index c = 0; c < s.conditions; ++c) fill_partials(lanes, w, c);
    if (!turn.kept) return;

    const Index profiles = s.conditions * s.types;
    const double* mu = rows(s.prior_mean, w, profiles, 0);
    double* shifts = rows(s.shift_sums, w, profiles, 0);
    double* squared_shifts = rows(s.squared_shift_sums, w, profiles, 0);
    lanes.each(profiles * n, [&](Index e) {
      const double shift = w.x[e] - mu[e];
      shifts[e] += shift;
      squared_shifts[e] += shift * shift;
    });
  }
};

}  // namespace

void draw_genes(const Sweep& sweep, const SweepTurn& turn) {
  arrange_proportions(sweep);
  const DrawGenes kernel{sweep, turn};
  launch("spotwise::dsection::draw_genes", sweep.blocks(), 2 * kernel.scratch_doubles(), kernel);
}

}  // namespace spotwise
