#include "base/parallel/for_each.hpp"
#include "methods/dsection/sweep.hpp"
#include "methods/stats/variates.hpp"

namespace spotwise {
namespace {

constexpr double least_proportion = 1e-300;
constexpr int slice_width = 4;        ///< Of the first interval, on the scale of a pair's log ratio.
constexpr int slice_deviations = 10;  ///< Or so many of the ratio's, if that is less.
constexpr int slice_tail_width = 2;  ///< Over the lower concentration, is added to that: a small one gives a long tail.
constexpr int most_slice_tries = 200;  ///< By then the interval is a point.

/// One sample's proportions p, whose log-density is response · p - pᵀ gram p / 2 + Σ (concentration - 1) log p.
struct SampleTarget {
  Index types;
  const double* response;
  const double* gram;
  const double* concentration;
  double* p;

  [[nodiscard]] KOKKOS_INLINE_FUNCTION double gram_at(Index t, Index u) const {
    return gram[pair_of(larger(t, u), smaller(t, u))];
  }

  [[nodiscard]] KOKKOS_INLINE_FUNCTION double gradient(Index t) const {
    double sum = response[t];
    for (Index u = 0; u < types; ++u) sum -= gram_at(t, u) * p[u];
    return sum;
  }
};

/// One slice-sampling step (Neal, 2003) on z = log(p[t] / p[u]), which keeps their sum.
KOKKOS_INLINE_FUNCTION void move_pair(const SampleTarget& target, Index t, Index u, Random& random) {
  double* p = target.p;
  const double total = p[t] + p[u];
  const double derivative = target.gradient(t) - target.gradient(u);
  const double curvature = target.gram_at(t, t) - 2 * target.gram_at(t, u) + target.gram_at(u, u);
  const double a = target.concentration[t];
  const double b = target.concentration[u];
  double lesser = 0;  // the smaller share over the larger, at the last z tried
  const auto density = [&](double z) {
    lesser = exp(-fabs(z));
    const double step = total * (z > 0 ? 1 : lesser) / (1 + lesser) - p[t];
    return step * (derivative - curvature * step / 2) - (a + b) * log(1 + lesser) + (z > 0 ? -b * z : a * z);
  };

  const double start = log(p[t]) - log(p[u]);
  const double level = density(start) + log(open_uniform(random));
  // The precision of z at the prior's mean. The width must not depend on z itself.
  const double spread = a * b / ((a + b) * (a + b));
  const double information = (a + b) * spread + larger(curvature, 0.0) * total * total * spread * spread;
  const double width =
      smaller<double>(slice_width, slice_deviations / sqrt(information)) + slice_tail_width / smaller(a, b);
  double low = start - width * open_uniform(random);
  double high = low + width;
  for (int tries = 0; tries < most_slice_tries; ++tries) {
    const double z = low + (high - low) * open_uniform(random);
    if (density(z) >= level) {
      p[z > 0 ? t : u] = total / (1 + lesser);
      p[z > 0 ? u : t] = larger(total * lesser / (1 + lesser), least_proportion);
      return;
    }
    (z < start ? low : high) = z;
  }
}

/// In each pass, moves each pair of neighbours in a random order of the types.
KOKKOS_INLINE_FUNCTION void slice_moves(const SampleTarget& target, Index passes, double* order, Random& random) {
  for (Index pass = 0; pass < passes; ++pass) {
    for (Index t = 0; t < target.types; ++t) {
      const Index place = random.below(t + 1);
      if (place < t) order[t] = order[place];
      order[place] = static_cast<double>(t);
    }
    for (Index i = 1; i < target.types; ++i) {
      move_pair(target, static_cast<Index>(order[i - 1]), static_cast<Index>(order[i]), random);
    }
  }
}

KOKKOS_INLINE_FUNCTION void metropolis_move(const SampleTarget& target, double weight, double* proposal,
                                            Random& random) {
  const double* p = target.p;
  double total = 0;
  for (Index t = 0; t < target.types; ++t) total += proposal[t] = exp(log_gamma_variate(weight * p[t], random));
  for (Index t = 0; t < target.types; ++t) proposal[t] /= total;
  double log_ratio = 0;
  for (Index t = 0; t < target.types; ++t) {
    if (!(proposal[t] >= least_proportion)) return;
    double gradient_drop = 0;
    for (Index u = 0; u < target.types; ++u) gradient_drop += target.gram_at(t, u) * (proposal[u] - p[u]);
    log_ratio += (proposal[t] - p[t]) * (target.gradient(t) - gradient_drop / 2) +
                 (target.concentration[t] - 1) * (log(proposal[t]) - log(p[t]));
    log_ratio += (weight * proposal[t] - 1) * log(p[t]) - lgamma(weight * proposal[t]);  // proposing the way back
    log_ratio -= (weight * p[t] - 1) * log(proposal[t]) - lgamma(weight * p[t]);
  }
  if (!(log(open_uniform(random)) < log_ratio)) return;
  for (Index t = 0; t < target.types; ++t) target.p[t] = proposal[t];
}

struct MoveSample {
  Sweep s;
  MoveOptions options;
  SweepTurn turn;

  [[nodiscard]] KOKKOS_INLINE_FUNCTION static Index scratch_doubles(Index types) {
    return 4 * types + pair_of(types, 0);
  }

  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void add_blocks(const Lanes& lanes, Index first, Index count, double* sums) const {
    lanes.each(count, [&](Index e) { sums[e] = 0; });
    for (Index block = 0; block < s.blocks(); ++block) {
      const double* partial = s.partials + block * s.partial_size() + first;
      lanes.each(count, [&](Index e) { sums[e] += partial[e]; });
    }
  }

  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void operator()(const Lanes& lanes, Index j) const {
    auto* response = lanes.template scratch<double>(scratch_doubles(s.types));
    double* gram = response + s.types;
    double* spare = gram + s.pairs();
    Index condition = 0;
    while (!s.samples_of(condition).contains(j)) ++condition;
    add_blocks(lanes, j * s.types, s.types, response);
    add_blocks(lanes, s.samples * s.types + (s.weight_rows == s.conditions ? condition : j) * s.pairs(), s.pairs(),
               gram);
    lanes.once([&] {
      const SampleTarget target{s.types, response, gram, spare + s.types, spare + 2 * s.types};
      for (Index t = 0; t < s.types; ++t) {
        const Index e = j * s.all_types + turn.type(s, t);
        spare[s.types + t] = s.concentration[e];
        target.p[t] = s.proportions[e];
      }
      Random random(turn.seed, Purpose::proportion_moves, turn.number * s.samples + j);
      if (options.sampler == Sampler::slice) {
        slice_moves(target, options.slice_passes, spare, random);
      } else {
        metropolis_move(target, options.transition_weight, spare, random);
      }
      for (Index t = 0; t < s.types; ++t) {
        const Index e = j * s.all_types + turn.type(s, t);
        s.proportions[e] = target.p[t];
        if (turn.kept) s.proportion_sums[e] += target.p[t];
        if (turn.trace != nullptr) turn.trace[e] = target.p[t];
      }
    });
  }
};

}  // namespace

void move_proportions(const SideBySide& all, const MoveOptions& options, const Turn& turn) {
  const Array<Sweep> chains = all.chains;
  const Index samples = all.largest.samples;
  launch(
      "spotwise::dsection::move_proportions", all.size() * samples, 2 * MoveSample::scratch_doubles(turn.group.size()),
      SPOTWISE_ROW_LAMBDA(lanes, item) {
        const Sweep s = SideBySide::in(turn, chains(item / samples));
        if (item % samples < s.samples) MoveSample({s, options, SideBySide::turn_of(s, turn)})(lanes, item % samples);
      });
}

}  // namespace spotwise
