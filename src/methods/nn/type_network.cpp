#include "methods/nn/type_network.hpp"

#include <numeric>

#include "base/parallel/for_each.hpp"
#include "methods/calibrate/spot_solver.hpp"

namespace spotwise {
namespace {

constexpr Index num_features = num_type_features;
constexpr Index bias_column = num_features;
constexpr Index output_column = num_features + 1;
/// What the solver has added to a spot's counts, and what a pool gets in their place.
constexpr Real prior_counts = SpotSolver::default_prior_counts;
constexpr Real neighbour_prior_counts = 0.5F;  // less, as the graph gives a mean and not a sum

// These two keep a feature within about ±2.
KOKKOS_INLINE_FUNCTION Real as_log(Real fraction) { return simd_log(fraction + 0.01F) / 2 + 1.5F; }
KOKKOS_INLINE_FUNCTION Real as_root(Real fraction) { return 3 * sqrtf(fraction) - 1; }

/// Of the pyramid's small squares, in pitches.
double pooling_side(const Model& model) { return std::max(1.3, 0.6 * model.cell_width); }

enum TypeRow : std::uint8_t { tissue_fraction, tissue_feature, size_feature, num_type_rows };

Table tabulate_types(const Calibration& calibration) {
  const Index types = std::ssize(calibration.bulk);
  Table cells(1, types);
  std::ranges::transform(calibration.bulk, calibration.size, cells.values.begin(), std::divides());
  cells = rows_to_one(cells);
  const std::vector<Real> sizes = calibration.counts_per_cell();
  const Real usual_size = std::inner_product(sizes.begin(), sizes.end(), cells.values.begin(), Real{0});
  Table table(num_type_rows, types + 1);
  for (Index k = 0; k < types; ++k) {
    table(tissue_fraction, k) = cells(0, k);
    table(tissue_feature, k) = as_log(cells(0, k));
    table(size_feature, k) = std::log(sizes[k] / usual_size + 0.01F);
  }
  return table;
}

void weigh_by_counts(const Matrix& evidence, Index types, const Matrix& by_type) {
  for_each_row(
      "spotwise::nn::weigh_by_counts", num_rows(evidence), SPOTWISE_ROW_LAMBDA(lanes, i) {
        Real* row = row_of(evidence, i);
        const Real* usual = row_of(by_type, tissue_fraction);
        const Real weight = row[types] > 0 ? row[types] + prior_counts : 0;
        lanes.each(types, [=](Index k) { row[k] = weight * (row[k] - usual[k]); });
      });
}

constexpr Index describing_rows = 4;  ///< Of scratch, each as long as the padded types.

template <class Lanes>
KOKKOS_INLINE_FUNCTION void describe(const Lanes& lanes, const PooledEvidence& evidence, Index spot, Real* scratch,
                                     Real* features) {
  const Index types = evidence.types;
  const Index padded = num_columns(evidence.by_type);
  Real* near = scratch;
  Real* far = near + padded;
  Real* neighbours = far + padded;
  Real* corrections = neighbours + padded;
  const Real* own = row_of(evidence.own, spot);
  const Real* linked = row_of(evidence.neighbours, spot);
  evidence.sums.read(lanes, spot, near, far);
  lanes.each(2 * padded, [=](Index k) { neighbours[k] = 0; });
  lanes.each(types, [=](Index k) {
    neighbours[k] = linked[k];
    corrections[k] = own[types + 1 + k];
  });

  const Real per_own = 1 / (own[types] + prior_counts);
  const Real per_neighbour = 1 / (linked[types] + neighbour_prior_counts);
  const Real per_near = 1 / (near[types] + prior_counts);
  const Real per_far = 1 / (far[types] + prior_counts);
  const Real depth = simd_log((own[types] + 1) / (evidence.usual_depth + 1));
  const Real depth_near = simd_log((near[types] + 1) / (evidence.usual_near_depth + 1));
  const Real* by_type = evidence.by_type.data();
  lanes.each(padded, [=](Index k) {
    const auto fraction = [=](Real excess) { return larger(by_type[k] + excess, Real{0}); };
    Real* out = features + k;
    out[own_log * padded] = as_log(fraction(own[k] * per_own));
    out[own_root * padded] = as_root(fraction(own[k] * per_own));
    out[own_correction * padded] = 20 * corrections[k];
    out[own_depth * padded] = depth;
    out[neighbour_log * padded] = as_log(fraction(neighbours[k] * per_neighbour));
    out[neighbour_root * padded] = as_root(fraction(neighbours[k] * per_neighbour));
    out[near_log * padded] = as_log(fraction(near[k] * per_near));
    out[near_root * padded] = as_root(fraction(near[k] * per_near));
    out[near_depth * padded] = depth_near;
    out[far_log * padded] = as_log(fraction(far[k] * per_far));
    out[tissue_log * padded] = by_type[tissue_feature * padded + k];
    out[cell_size * padded] = by_type[size_feature * padded + k];
  });
}

/// Of the unit that a row of the perceptron is.
KOKKOS_INLINE_FUNCTION Real input_of(const Real* unit, const Real* features, Index padded) {
  Real sum = unit[bias_column];
  SPOTWISE_UNROLL
  for (Index f = 0; f < num_features; ++f) sum += unit[f] * features[f * padded];
  return sum;
}

/// Adds so many hidden units from the one at `rows` on, for which the features are loaded once.
template <int Units, class Lanes>
KOKKOS_INLINE_FUNCTION void add_units(const Lanes& lanes, const Real* __restrict rows, const Real* __restrict features,
                                      Index padded, Real* __restrict logits) {
  lanes.each(padded, [=](Index k) {
    Real logit = logits[k];
    SPOTWISE_UNROLL
    for (Index h = 0; h < Units; ++h) {
      const Real* unit = rows + h * perceptron_columns;
      logit += unit[output_column] * larger(input_of(unit, features + k, padded), Real{0});
    }
    logits[k] = logit;
  });
}

/// `logits` is scratch for the padded types.
template <class Lanes>
KOKKOS_INLINE_FUNCTION void judge(const Lanes& lanes, const Matrix& perceptron, const Real* features, Index types,
                                  Index padded, Real* logits, Real* fractions) {
  const Index hidden = num_rows(perceptron) - 1;
  constexpr int together = 16;
  const Real* direct = row_of(perceptron, hidden);
  lanes.each(padded, [=](Index k) { logits[k] = input_of(direct, features + k, padded); });
  Index h = 0;
  for (; h + together <= hidden; h += together)
    add_units<together>(lanes, row_of(perceptron, h), features, padded, logits);
  for (; h < hidden; ++h) add_units<1>(lanes, row_of(perceptron, h), features, padded, logits);
  Real highest = logits[0];
  for (Index k = 1; k < types; ++k) highest = larger(highest, logits[k]);
  lanes.each(padded, [=](Index k) { logits[k] = simd_exp(logits[k] - highest); });
  const Real share = 1 / lanes.sum(types, [=](Index k) { return logits[k]; });
  lanes.each(types, [=](Index k) { fractions[k] = share * logits[k]; });
}

struct DescribeSpot {
  PooledEvidence evidence;
  Matrix features;

  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void operator()(const Lanes& lanes, Index i) const {
    describe(lanes, evidence, i, lanes.scratch(describing_rows * num_columns(evidence.by_type)), row_of(features, i));
  }
};

struct JudgeDescribed {
  Matrix perceptron;
  Matrix features;
  Matrix fractions;

  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void operator()(const Lanes& lanes, Index i) const {
    const Index padded = num_columns(features) / num_features;
    judge(lanes, perceptron, row_of(features, i), num_columns(fractions), padded, lanes.scratch(padded),
          row_of(fractions, i));
  }
};

/// Leaves a spot's fractions where its neighbours' mean was.
struct DescribeAndJudge {
  PooledEvidence evidence;
  Matrix perceptron;

  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void operator()(const Lanes& lanes, Index i) const {
    const Index padded = num_columns(evidence.by_type);
    Real* scratch = lanes.scratch((describing_rows + num_features) * padded);
    Real* features = scratch + describing_rows * padded;
    describe(lanes, evidence, i, scratch, features);
    judge(lanes, perceptron, features, evidence.types, padded, scratch, row_of(evidence.neighbours, i));
  }
};

struct ReadNearFractions {
  PooledEvidence evidence;
  Matrix fractions;

  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void operator()(const Lanes& lanes, Index i) const {
    const Index padded = num_columns(evidence.by_type);
    Real* near = lanes.scratch(2 * padded);
    evidence.sums.read(lanes, i, near, near + padded);
    lanes.each(evidence.types, [&](Index k) {
      fractions(i, k) =
          larger(evidence.by_type(tissue_fraction, k) + near[k] / (near[evidence.types] + prior_counts), Real{0});
    });
  }
};

/// An item is one row of the perceptron on one block of spots.
struct SumGradient {
  Matrix perceptron;
  Matrix features;
  Matrix logit_gradient;
  Index block_rows;
  Matrix partials;

  /// So many from the `first` on, for which the sums are loaded and stored once.
  template <int Spots, class Lanes>
  KOKKOS_INLINE_FUNCTION void add_spots(const Lanes& lanes, const Real* __restrict unit, Real direct, Index first,
                                        Real* __restrict sums) const {
    const Index padded = num_columns(logit_gradient);
    const Real slope_when_on = direct + (1 - direct) * unit[output_column];
    const Real* inputs = row_of(features, first);
    const Real* by_logit = row_of(logit_gradient, first);
    lanes.each(padded, [=](Index k) {
      Real own[perceptron_columns];
      SPOTWISE_UNROLL
      for (Index f = 0; f < perceptron_columns; ++f) own[f] = sums[f * padded + k];
      SPOTWISE_UNROLL
      for (Index n = 0; n < Spots; ++n) {
        const Real* spot = inputs + n * num_features * padded + k;
        const Real input = input_of(unit, spot, padded);
        const Real by_input = by_logit[n * padded + k] * (input > 0 ? slope_when_on : direct);
        SPOTWISE_UNROLL
        for (Index f = 0; f < num_features; ++f) own[f] += by_input * spot[f * padded];
        own[bias_column] += by_input;
        own[output_column] += by_logit[n * padded + k] * larger(input, Real{0});
      }
      SPOTWISE_UNROLL
      for (Index f = 0; f < perceptron_columns; ++f) sums[f * padded + k] = own[f];
    });
  }

  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void operator()(const Lanes& lanes, Index item) const {
    const Index padded = num_columns(logit_gradient);
    const Index block = item / num_rows(perceptron);
    const Index h = item % num_rows(perceptron);
    const Real direct = h + 1 == num_rows(perceptron) ? 1 : 0;
    constexpr int together = 4;
    Real* sums = lanes.scratch(perceptron_columns * padded);
    lanes.each(perceptron_columns * padded, [=](Index e) { sums[e] = 0; });
    const Range spots = fixed_piece({0, num_rows(features)}, block_rows, block);
    Index i = spots.begin;
    for (; i + together <= spots.end; i += together) add_spots<together>(lanes, row_of(perceptron, h), direct, i, sums);
    for (; i < spots.end; ++i) add_spots<1>(lanes, row_of(perceptron, h), direct, i, sums);
    for (Index f = 0; f < perceptron_columns; ++f) {
      const Real sum = lanes.sum(padded, [=](Index k) { return sums[f * padded + k]; });
      lanes.once([&] { partials(block, h * perceptron_columns + f) = f < num_features ? sum : (1 - direct) * sum; });
    }
  }
};

/// Scales each row's fractions by its counts, which a last column then holds.
void weigh_answers(const Matrix& answers, const Matrix& evidence) {
  const Index types = num_columns(answers) - 1;
  for_each_row(
      "spotwise::nn::weigh_answers", num_rows(answers), SPOTWISE_ROW_LAMBDA(lanes, i) {
        Real* row = row_of(answers, i);
        const Real weight = evidence(i, types) + 1;
        lanes.each(types + 1, [=](Index k) { row[k] = k < types ? weight * row[k] : weight; });
      });
}

/// The mean by counts, so that a bin in a faint row of the chip takes more from the rows beside it.
void share_with_neighbours(const Matrix& answers, const Matrix& around, Real share) {
  const Index types = num_columns(answers) - 1;
  for_each_row(
      "spotwise::nn::share_with_neighbours", num_rows(answers), SPOTWISE_ROW_LAMBDA(lanes, i) {
        Real* row = row_of(answers, i);
        const Real* mean = row_of(around, i);
        const Real per_weight = 1 / (row[types] + share * (mean[types] - row[types]));
        lanes.each(types, [=](Index k) { row[k] = per_weight * (row[k] + share * (mean[k] - row[k])); });
      });
}

}  // namespace

PyramidPlan plan_pooling(const Model& model, const Shared<Spot>& curve, const SliceFrames& frames) {
  return plan_pyramid(curve, model.settings.spatial.neighbours > 0 ? frames : SliceFrames(frames.size()),
                      pooling_side(model));
}

double pooling_reach(const Model& model) {
  const double edge = model.settings.spatial.longest_pitches;
  return edge + std::max(2 * edge, pyramid_reach(pooling_side(model)));
}

PooledEvidence::PooledEvidence(const Model& model, Matrix evidence, GraphOperator& graph, Pyramid& pyramid)
    : types(std::ssize(model.types)),
      own(std::move(evidence)),
      neighbours(allocate_matrix("spotwise::nn::neighbours_evidence", num_rows(own), types + 1)),
      by_type(to_device("spotwise::nn::by_type", tabulate_types(model.calibration), simd_padding)),
      usual_depth(model.encoder.depth),
      usual_near_depth(static_cast<Real>(1.8 * std::pow(pooling_side(model), 2)) * usual_depth) {
  weigh_by_counts(own, types, by_type);
  graph.apply(slice_columns(own, {0, types + 1}), neighbours);
  sums = pyramid.pool(slice_columns(own, {0, num_columns(by_type)}));
}

Matrix PooledEvidence::near_fractions() const {
  Matrix fractions = allocate_matrix("spotwise::nn::near_fractions", num_rows(own), types);
  launch("spotwise::nn::near_fractions", num_rows(own), 2 * num_columns(by_type), ReadNearFractions{*this, fractions});
  return fractions;
}

Table random_perceptron(Index hidden_width, std::uint64_t seed) {
  Table perceptron =
      random_layer(hidden_width + 1, perceptron_columns, 0, num_features, Random(seed, Purpose::gcn_weights)).weights;
  for (Index h = 0; h < hidden_width; ++h) perceptron(h, output_column) = 0;
  std::fill_n(&perceptron(hidden_width, 0), perceptron_columns, 0);
  perceptron(hidden_width, own_log) = 2;
  return perceptron;
}

TypeNetwork::TypeNetwork(const Table& start, const Layout& nodes, const PooledEvidence& evidence)
    : nodes_(nodes),
      types_(evidence.types),
      parameters_({{start, {}}}, nodes.own_blocks()),
      features_(allocate_matrix("spotwise::nn::type_features", nodes.own_rows(),
                                num_features * num_columns(evidence.by_type))),
      fractions_(allocate_matrix("spotwise::nn::fractions", nodes.own_rows(), types_)),
      logit_gradient_(zero_matrix("spotwise::nn::logit_gradient", nodes.own_rows(), num_columns(evidence.by_type))) {
  launch("spotwise::nn::describe", nodes.own_rows(), describing_rows * num_columns(evidence.by_type),
         DescribeSpot{evidence, features_});
}

Matrix TypeNetwork::forward() {
  launch("spotwise::nn::judge", nodes_.own_rows(), num_columns(logit_gradient_),
         JudgeDescribed{parameters_.weights(0), features_, fractions_});
  return fractions_;
}

const Vector& TypeNetwork::gradient() {
  const Matrix perceptron = parameters_.weights(0);
  launch("spotwise::nn::perceptron_gradient", nodes_.own_blocks() * num_rows(perceptron),
         perceptron_columns * num_columns(logit_gradient_),
         SumGradient{perceptron, features_, logit_gradient_, nodes_.block_rows(), parameters_.weight_gradients(0)});
  return parameters_.gradient(nodes_);
}

Matrix run_type_network(const Model& model, const PooledEvidence& evidence, GraphOperator& graph) {
  launch("spotwise::nn::describe_and_judge", num_rows(evidence.own),
         (describing_rows + num_features) * num_columns(evidence.by_type),
         DescribeAndJudge{evidence, to_device("spotwise::nn::perceptron", model.perceptron)});
  Matrix fractions = slice_columns(evidence.neighbours, {0, evidence.types});
  if (!model.has_fine_bins()) return fractions;
  // A real cell's molecules lie in clumps, so a shallow bin's own counts say less than the twin's do.
  const Real most_shared = 0.45F / (1 + model.encoder.depth / 40);
  const Matrix around = slice_columns(evidence.own, {0, evidence.types + 1});
  weigh_answers(evidence.neighbours, evidence.own);
  graph.apply(evidence.neighbours, around);
  share_with_neighbours(evidence.neighbours, around, most_shared * (1 - 1 / model.bins_per_cell()));
  return fractions;
}

}  // namespace spotwise
