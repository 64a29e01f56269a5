#include "base/linalg/small_products.hpp"
#include "base/parallel/for_each.hpp"
#include "methods/dsection/sweep.hpp"
#include "methods/stats/variates.hpp"

namespace spotwise {
namespace {

constexpr Index n = block_genes;  // every row below has a value for each gene of the block
/// The random numbers of each gene that draw_precision() takes. Those for x follow them in the stream.
constexpr Index precision_draws = 3;

void arrange_proportions(const SideBySide& all, const Turn& shared) {
  const Array<Sweep> chains = all.chains;
  for_each(
      "spotwise::dsection::arrange", all.size() * shared.group.size(), KOKKOS_LAMBDA(Index item) {
        const Sweep s = SideBySide::in(shared, chains(item / shared.group.size()));
        const SweepTurn turn = SideBySide::turn_of(s, shared);
        const Index t = item % s.types;
        const double* p = s.proportions + turn.type(s, t);
        for (Index j = 0; j < s.samples; ++j) s.by_type[t * s.samples + j] = p[j * s.all_types];
        for (Index u = 0; u <= t; ++u) {
          const double* q = s.proportions + turn.type(s, u);
          double* products = s.by_pair + pair_of(t, u) * s.weight_rows;
          for (Index row = 0; row < s.weight_rows; ++row) {
            const Range samples = s.weight_rows == s.conditions ? s.samples_of(row) : Range{row, row + 1};
            double sum = 0;
            for (Index j = samples.begin; j < samples.end; ++j) sum += p[j * s.all_types] * q[j * s.all_types];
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
    double* spare;     ///< One row.
    double* x;         ///< Conditions × types.
  };

  [[nodiscard]] KOKKOS_INLINE_FUNCTION static Index scratch_doubles(const Sweep& of) {
    return n * (2 * of.pairs() + of.types + 2 + of.conditions * of.types);
  }
  template <class T>
  [[nodiscard]] KOKKOS_INLINE_FUNCTION static T* rows(T* all, const Work& w, Index per_block, Index first) {
    return all + (w.block * per_block + first) * n;
  }

  /// The row of the group's t-th type under a condition, in an array that has a row for each.
  template <class T>
  [[nodiscard]] KOKKOS_INLINE_FUNCTION T* profile(T* all, const Work& w, Index c, Index t) const {
    return rows(all, w, s.conditions * s.all_types, c * s.all_types + turn.type(s, t));
  }
  [[nodiscard]] KOKKOS_INLINE_FUNCTION const double* targets(const Work& w, Index first_sample) const {
    return rows(s.is_whole() ? s.weighted_y : s.weighted_rest, w, s.samples, first_sample);
  }

  /// Moves the group's x from the chain's state to the work, and takes the other types' expression from y.
  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void single_out_group(const Lanes& lanes, const Work& w, Index c) const {
    for (Index t = 0; t < s.types; ++t) {
      double* stored = profile(s.profiles, w, c, t);
      double* x = w.x + (c * s.types + t) * n;
      lanes.each(n, [=](Index g) {
        x[g] = stored[g];
        stored[g] = 0;
      });
    }
    if (s.is_whole()) return;
    const Range samples = s.samples_of(c);
    multiply_small(lanes, s.proportions + samples.begin * s.all_types, s.all_types, samples.size(), s.all_types,
                   rows(s.profiles, w, s.conditions * s.all_types, c * s.all_types), n,
                   rows(s.weighted_rest, w, s.samples, samples.begin));
    for (Index j = samples.begin; j < samples.end; ++j) {
      const double* weighted_y = rows(s.weighted_y, w, s.samples, j);
      const double* weight = rows(s.weights, w, s.weight_rows, s.weight_rows == s.conditions ? c : j);
      double* rest = rows(s.weighted_rest, w, s.samples, j);
      lanes.each(n, [&](Index g) {
        const double others = rest[g];
        rest[g] = weighted_y[g] - weight[g] * others;
        w.squares[g] -= (weighted_y[g] + rest[g]) * others;
      });
    }
  }

  /// Under a normal that is cut off at zero, a slice (Neal, 2003) is an interval with known ends, however far out in
  /// the tail it lies. So each x takes a step without any rejection.
  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void step_above_zero(const Lanes& lanes, const Work& w, Index c) const {
    constexpr Index passes = 2;
    const double* lambda = rows(s.precision, w, 1, 0);
    double* x = w.x + c * s.types * n;
    const Random random = w.random;
    for (Index step = 0; step < passes * s.types; ++step) {
      const Index t = step % s.types;
      const double* mu = profile(s.prior_mean, w, c, t);
      const double* nu = profile(s.prior_precision, w, c, t);
      const double* own = w.gram + pair_of(t, t) * n;
      double* partial_response = w.spare;
      lanes.each(n, [&](Index g) { partial_response[g] = w.response[t * n + g]; });
      for (Index u = 0; u < s.types; ++u) {
        if (u != t)
          subtract_product(lanes, w.gram + pair_of(larger(t, u), smaller(t, u)) * n, x + u * n, partial_response);
      }
      const Index first_draw = (precision_draws + c * passes * s.types + step) * n;
      lanes.each(n, [=](Index g) {
        const std::uint64_t bits = random.peek(first_draw + g);
        const double variance = 1 / (lambda[g] * own[g] + nu[g]);
        const double mean = variance * (lambda[g] * partial_response[g] + nu[g] * mu[g]);
        const double off = x[t * n + g] - mean;
        const double half_width = sqrt(off * off + variance * larger(0.F, -2 * simd_log(positive_uniform_from(bits))));
        const double low = larger(mean - half_width, 0.0);
        x[t * n + g] = low + larger(mean + half_width - low, 0.0) * positive_uniform_from(bits << 32);
      });
    }
  }

  /// x ~ Normal(A⁻¹ b, A⁻¹), where A = λ gram + ν and b = λ response + ν μ.
  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void draw_profiles(const Lanes& lanes, const Work& w, Index c) const {
    const double* lambda = rows(s.precision, w, 1, 0);
    double* x = w.x + c * s.types * n;
    const auto lower = [&](Index t, Index u) { return w.lower + pair_of(t, u) * n; };
    for (Index k = 0; k < s.pairs(); ++k)
      lanes.each(n, [&](Index g) { w.lower[k * n + g] = lambda[g] * w.gram[k * n + g]; });
    for (Index t = 0; t < s.types; ++t) {
      const double* mu = profile(s.prior_mean, w, c, t);
      const double* nu = profile(s.prior_precision, w, c, t);
      double* diagonal = lower(t, t);
      lanes.each(n, [&](Index g) {
        diagonal[g] += nu[g];
        x[t * n + g] = lambda[g] * w.response[t * n + g] + nu[g] * mu[g];
      });
    }
    factorise(lanes, s.types, w.lower);
    for (Index t = 0; t < s.types; ++t) {
      for (Index u = 0; u < t; ++u) subtract_product(lanes, lower(t, u), x + u * n, x + t * n);
      scale_by(lanes, lower(t, t), x + t * n);
    }
    const Random random = w.random;
    const Index first_draw = (precision_draws + c * s.types) * n;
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
    double* partial = s.partials + w.block * s.partial_size();
    multiply_small_by_transpose(lanes, targets(w, samples.begin), samples.size(), w.response, s.types, n,
                                partial + samples.begin * s.types);
    multiply_small_by_transpose(lanes, rows(s.weights, w, s.weight_rows, weighted.begin), weighted.size(), w.gram,
                                s.pairs(), n, partial + s.samples * s.types + weighted.begin * s.pairs());
  }

  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void record(const Lanes& lanes, const Work& w, Index c, Index t) const {
    const double* x = w.x + (c * s.types + t) * n;
    if (s.keeps_profiles()) {
      double* stored = profile(s.profiles, w, c, t);
      lanes.each(n, [=](Index g) { stored[g] = x[g]; });
    }
    if (!turn.kept) return;
    const double* mu = profile(s.prior_mean, w, c, t);
    double* shifts = profile(s.shift_sums, w, c, t);
    double* squared_shifts = profile(s.squared_shift_sums, w, c, t);
    lanes.each(n, [=](Index g) {
      const double shift = x[g] - mu[g];
      shifts[g] += shift;
      squared_shifts[g] += shift * shift;
    });
  }

  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void operator()(const Lanes& lanes, Index block) const {
    auto* gram = lanes.template scratch<double>(scratch_doubles(s));
    double* response = gram + 2 * s.pairs() * n;
    const Work w{block,
                 Random(turn.seed, Purpose::gene_draws, turn.number * s.blocks() + block),
                 gram,
                 gram + s.pairs() * n,
                 response,
                 response + s.types * n,
                 response + (s.types + 1) * n,
                 response + (s.types + 2) * n};
    const double* total_squares = rows(s.weighted_squares, w, 1, 0);
    lanes.each(n, [&](Index g) { w.squares[g] = total_squares[g]; });
    for (Index c = 0; c < s.conditions; ++c) {
      const Range samples = s.samples_of(c);
      const Range weighted = s.weight_rows_of(c);
      if (s.keeps_profiles()) single_out_group(lanes, w, c);
      multiply_small(lanes, s.by_type + samples.begin, s.samples, s.types, samples.size(), targets(w, samples.begin), n,
                     w.response);
      multiply_small(lanes, s.by_pair + weighted.begin, s.weight_rows, s.pairs(), weighted.size(),
                     rows(s.weights, w, s.weight_rows, weighted.begin), n, w.gram);
      if (s.non_negative) {
        step_above_zero(lanes, w, c);
      } else {
        draw_profiles(lanes, w, c);
      }
      add_squares(lanes, w, w.x + c * s.types * n);
    }
    draw_precision(lanes, w);
    for (Index c = 0; c < s.conditions; ++c) fill_partials(lanes, w, c);
    for (Index row = 0; row < s.conditions * s.types; ++row) record(lanes, w, row / s.types, row % s.types);
  }
};

}  // namespace

void draw_genes(const SideBySide& all, const Turn& turn) {
  arrange_proportions(all, turn);
  const Array<Sweep> chains = all.chains;
  const Index blocks = all.largest.blocks();
  launch(
      "spotwise::dsection::draw_genes", all.size() * blocks,
      2 * DrawGenes::scratch_doubles(SideBySide::in(turn, all.largest)), SPOTWISE_ROW_LAMBDA(lanes, item) {
        const Sweep s = SideBySide::in(turn, chains(item / blocks));
        DrawGenes({s, SideBySide::turn_of(s, turn)})(lanes, item % blocks);
      });
}

}  // namespace spotwise
