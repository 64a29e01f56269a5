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
constexpr Index tries_at_once =
    8;  ///< On a warp. Few steps need more, and each lane must draw the points before its own.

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
};

/// Where a slice-sampling step looks for its point.
struct Bracket {
  double start;
  double low;
  double high;

  /// Draws a point, and shrinks as it must if that is refused.
  KOKKOS_INLINE_FUNCTION double next(Random& random) {
    const double z = low + (high - low) * open_uniform(random);
    (z < start ? low : high) = z;
    return z;
  }
};

/// One slice-sampling step (Neal, 2003) on z = log(p[t] / p[u]), which keeps their sum. The points that it would try
/// follow from the random numbers alone, so a warp judges several at once, and takes the first that passes.
template <class Lanes>
KOKKOS_INLINE_FUNCTION void move_pair(const Lanes& lanes, const SampleTarget& target, Index t, Index u,
                                      [[maybe_unused]] double* passed, Random& random) {
  double* p = target.p;
  const double total = p[t] + p[u];
  const double derivative = target.response[t] - target.response[u] - lanes.sum(target.types, [&](Index v) {
    return (target.gram_at(t, v) - target.gram_at(u, v)) * p[v];
  });
  const double curvature = target.gram_at(t, t) - 2 * target.gram_at(t, u) + target.gram_at(u, u);
  const double a = target.concentration[t];
  const double b = target.concentration[u];
  // `lesser` is the smaller share over the larger.
  const auto density = [&](double z, double lesser) {
    const double step = total * (z > 0 ? 1 : lesser) / (1 + lesser) - p[t];
    return step * (derivative - curvature * step / 2) - (a + b) * log(1 + lesser) + (z > 0 ? -b * z : a * z);
  };

  const double start = log(p[t]) - log(p[u]);
  const double level = density(start, exp(-fabs(start))) + log(open_uniform(random));
  // The precision of z at the prior's mean. The width must not depend on z itself.
  const double spread = a * b / ((a + b) * (a + b));
  const double information = (a + b) * spread + larger(curvature, 0.0) * total * total * spread * spread;
  const double width =
      smaller<double>(slice_width, slice_deviations / sqrt(information)) + slice_tail_width / smaller(a, b);
  const double low = start - width * open_uniform(random);
  Bracket bracket{start, low, low + width};
  const auto accept = [&](double z, double lesser) {
    lanes.once([&] {
      p[z > 0 ? t : u] = total / (1 + lesser);
      p[z > 0 ? u : t] = larger(total * lesser / (1 + lesser), least_proportion);
    });
  };
  if constexpr (std::is_same_v<Lanes, TeamLanes>) {
    for (Index tries = 0; tries < most_slice_tries; tries += tries_at_once) {
      lanes.each(tries_at_once, [&](Index k) {
        Bracket ahead = bracket;
        Random stream = random;
        double z = 0;
        for (Index step = 0; step <= k; ++step) z = ahead.next(stream);
        const double lesser = exp(-fabs(z));
        passed[k] = density(z, lesser) >= level ? lesser : -1;
      });
      for (Index k = 0; k < tries_at_once; ++k) {
        const double z = bracket.next(random);
        if (passed[k] >= 0) return accept(z, passed[k]);
      }
    }
  } else {
    for (Index tries = 0; tries < most_slice_tries; ++tries) {
      const double z = bracket.next(random);
      const double lesser = exp(-fabs(z));
      if (density(z, lesser) >= level) return accept(z, lesser);
    }
  }
}

/// In each pass, moves each pair of neighbours in a random order of the types. Every lane has the same `random`.
template <class Lanes>
KOKKOS_INLINE_FUNCTION void slice_moves(const Lanes& lanes, const SampleTarget& target, Index passes, double* spare,
                                        Random& random) {
  double* order = spare + tries_at_once;
  for (Index pass = 0; pass < passes; ++pass) {
    lanes.once([&] {
      Random stream = random;
      for (Index t = 0; t < target.types; ++t) {
        const Index place = stream.below(t + 1);
        if (place < t) order[t] = order[place];
        order[place] = static_cast<double>(t);
      }
    });
    for (Index t = 0; t < target.types; ++t) random.bits();
    for (Index i = 1; i < target.types; ++i) {
      move_pair(lanes, target, static_cast<Index>(order[i - 1]), static_cast<Index>(order[i]), spare, random);
    }
  }
}

template <class Lanes>
KOKKOS_INLINE_FUNCTION void metropolis_move(const Lanes& lanes, const SampleTarget& target, double weight,
                                            double* proposal, Random& random) {
  const double* p = target.p;
  const std::uint64_t key = random.bits();
  lanes.each(target.types, [&](Index t) {
    Random own(key, Purpose::proportion_moves, t);
    proposal[t] = exp(log_gamma_variate(weight * p[t], own));
  });
  const double total = lanes.sum(target.types, [&](Index t) { return proposal[t]; });
  lanes.each(target.types, [&](Index t) { proposal[t] /= total; });
  if (lanes.sum(target.types, [&](Index t) { return proposal[t] >= least_proportion ? 0 : 1; }) > 0) return;
  const double log_ratio = lanes.sum(target.types, [&](Index t) {
    double gradient = target.response[t];  // halfway to the proposal
    for (Index u = 0; u < target.types; ++u) gradient -= target.gram_at(t, u) * (proposal[u] + p[u]) / 2;
    const double way_back = (weight * proposal[t] - 1) * log(p[t]) - lgamma(weight * proposal[t]);
    const double way_there = (weight * p[t] - 1) * log(proposal[t]) - lgamma(weight * p[t]);
    return (proposal[t] - p[t]) * gradient + (target.concentration[t] - 1) * (log(proposal[t]) - log(p[t])) + way_back -
           way_there;
  });
  if (log(open_uniform(random)) < log_ratio) lanes.each(target.types, [&](Index t) { target.p[t] = proposal[t]; });
}

struct MoveSample {
  Sweep s;
  MoveOptions options;
  SweepTurn turn;

  [[nodiscard]] KOKKOS_INLINE_FUNCTION static Index scratch_doubles(Index types) {
    return 4 * types + pair_of(types, 0) + tries_at_once;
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
    double* concentration = gram + s.pairs();
    double* p = concentration + s.types;
    double* spare = p + s.types;
    Index condition = 0;
    while (!s.samples_of(condition).contains(j)) ++condition;
    add_blocks(lanes, j * s.types, s.types, response);
    add_blocks(lanes, s.samples * s.types + (s.weight_rows == s.conditions ? condition : j) * s.pairs(), s.pairs(),
               gram);
    lanes.each(s.types, [&](Index t) {
      const Index e = j * s.all_types + turn.type(s, t);
      concentration[t] = s.concentration[e];
      p[t] = s.proportions[e];
    });
    const SampleTarget target{s.types, response, gram, concentration, p};
    Random random(turn.seed, Purpose::proportion_moves, turn.number * s.samples + j);
    if (options.sampler == Sampler::slice) {
      slice_moves(lanes, target, options.slice_passes, spare, random);
    } else {
      metropolis_move(lanes, target, options.transition_weight, spare, random);
    }
    lanes.each(s.types, [&](Index t) {
      const Index e = j * s.all_types + turn.type(s, t);
      s.proportions[e] = p[t];
      if (turn.kept) s.proportion_sums[e] += p[t];
      if (turn.trace != nullptr) turn.trace[e] = p[t];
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
