#include "methods/nn/type_network.hpp"

#include <numeric>

#include "methods/small_model.hpp"
#include "network_support.hpp"

namespace spotwise::test {
namespace {

class TypeNetworkCase : public testing::Test {
 protected:
  static constexpr Index side = 9;
  static constexpr Index count = side * side;
  static constexpr Index types = 18;

  Model model = small_model(types, 7);
  Shared<Spot> spots = grid_spots(side, 16);
  Range own = spots.layout.own();
  std::vector<Edge> edges = random_edges(count, 2 * count, 1);
  GraphOperator graph{spots.layout, assemble_graph(spots.layout, own_edges(edges), Normalisation::neighbour_mean),
                      OperatorKind::kernel};
  Table fractions = random_fractions(count, types, 2);
  Table corrections = random_table(count, types, 3, -0.02, 0.02);
  Table truth = random_fractions(count, types, 4);
  Table perceptron = random_table(5, perceptron_columns, 5, -0.5, 0.5);

  static double depth_of(Index i) { return static_cast<double>(i % 11 * 4); }  // some are empty

  PooledEvidence pool() {
    const Table evidence = tabulate(count, evidence_width(types), [&](Index i, Index j) {
      return j < types        ? fractions(i, j)
             : j == types     ? depth_of(i)
             : j <= 2 * types ? corrections(i, j - types - 1)
                              : 0;
    });
    Pyramid pyramid(world(), plan_pooling(model, spots, slice_frames(spots, 1)));
    return {model, to_device("evidence", rows_in(evidence, own)), graph, pyramid};
  }

  /// With squares of `square` pitches.
  static Table spline_weights(double square) {
    const auto spline = [&](Index at, Index other) {
      const double d = std::abs((static_cast<double>(at) + 0.3183) / square -
                                std::floor((static_cast<double>(other) + 0.3183) / square) - 0.5);
      return (d < 0.5 ? 0.75 - d * d : std::pow(std::max(1.5 - d, 0.0), 2) / 2) / 0.75;
    };
    return tabulate(count, count,
                    [&](Index i, Index n) { return spline(i % side, n % side) * spline(i / side, n / side); });
  }

  /// A row for each spot and type.
  [[nodiscard]] Precise serial_features(double square) const {
    const Calibration& fit = model.calibration;
    const Table usual = rows_to_one(tabulate(1, types, [&](Index, Index k) { return fit.bulk[k] / fit.size[k]; }));
    const std::vector<Real> sizes = fit.counts_per_cell();
    const double usual_size = product(usual, tabulate(types, 1, [&](Index k, Index) { return sizes[k]; }))(0, 0);
    const Table excess = tabulate(count, types + 1, [&](Index i, Index k) {
      return k == types || depth_of(i) == 0 ? depth_of(i) : (depth_of(i) + 3) * (fractions(i, k) - usual(0, k));
    });
    const Table linked = product(dense_graph(count, edges, false), excess);
    const Table near = product(spline_weights(square), excess);
    const Table far = product(spline_weights(3 * square), excess);
    Precise features;
    for (Index e = 0; e < count * types; ++e) {
      const Index i = e / types;
      const Index k = e % types;
      const auto share = [&](const Table& sums, double prior) {
        return std::max(usual(0, k) + sums(i, k) / (sums(i, types) + prior), 0.0);
      };
      const auto log_of = [](double p) { return std::log(p + 0.01) / 2 + 1.5; };
      const auto root_of = [](double p) { return 3 * std::sqrt(p) - 1; };
      features.push_back({log_of(share(excess, 3)), root_of(share(excess, 3)), 20 * corrections(i, k),
                          std::log((depth_of(i) + 1) / 31), log_of(share(linked, 0.5)), root_of(share(linked, 0.5)),
                          log_of(share(near, 3)), root_of(share(near, 3)),
                          std::log((near(i, types) + 1) / (1.8 * square * square * 30 + 1)), log_of(share(far, 3)),
                          log_of(usual(0, k)), std::log(sizes[k] / usual_size + 0.01), 1});
    }
    return features;
  }

  static Precise serial_forward(const Precise& features, const Table& weights) {
    Precise found(count, std::vector<double>(types));
    for (Index i = 0; i < count; ++i) {
      for (Index k = 0; k < types; ++k) {
        const std::vector<double>& inputs = features[i * types + k];
        double logit = 0;
        for (Index h = 0; h < weights.rows; ++h) {
          const double sum = std::inner_product(inputs.begin(), inputs.end(), weights.row(h).begin(), 0.0);
          logit += h + 1 == weights.rows ? sum : weights(h, perceptron_columns - 1) * std::max(sum, 0.0);
        }
        found[i][k] = std::exp(logit);
      }
      const double total = std::accumulate(found[i].begin(), found[i].end(), 0.0);
      for (double& value : found[i]) value /= total;
    }
    return found;
  }
};

TEST_F(TypeNetworkCase, ForwardMatchesTheSerialVersionAndBackwardFiniteDifferences) {
  const Precise features = serial_features(1.3);
  const Table expected = rounded(serial_forward(features, perceptron));
  for_each_simd_width([&] {
    TypeNetwork network(perceptron, spots.layout, pool());
    EXPECT_TRUE(close(to_host(network.forward()), rows_in(expected, own), 1e-4));
    const Table by_logit =
        tabulate(count, types, [&](Index i, Index k) { return (expected(i, k) - truth(i, k)) / count; });
    copy_rows(to_device("by_logit", rows_in(by_logit, own)), network.logit_gradient());
    expect_gradient(network.gradient(), {{perceptron, {}}}, [&](const std::vector<Affine>& layers) {
      const Precise found = serial_forward(features, layers[0].weights);
      double loss = 0;
      for (Index e = 0; e < count * types; ++e) loss -= truth.values[e] * std::log(found[e / types][e % types]) / count;
      return loss;
    });
  });
}

TEST_F(TypeNetworkCase, BinsPoolAtTheirCellsScaleAndShareTheirAnswer) {
  model.cell_width = 3;
  model.perceptron = perceptron;
  const Table alone = rounded(serial_forward(serial_features(1.8), perceptron));
  const Table weighed = tabulate(count, types, [&](Index i, Index k) { return (depth_of(i) + 1) * alone(i, k); });
  const Table around = product(dense_graph(count, edges, false), weighed);
  const double share = 0.4 / (1 + 30.0 / 40);
  const Table expected = rows_to_one(
      tabulate(count, types, [&](Index i, Index k) { return (1 - share) * weighed(i, k) + share * around(i, k); }));
  for_each_simd_width(
      [&] { EXPECT_TRUE(close(to_host(run_type_network(model, pool(), graph)), rows_in(expected, own), 1e-4)); });
}

}  // namespace
}  // namespace spotwise::test
