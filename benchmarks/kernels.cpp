// Times the hot kernels at the sizes of a Visium HD atlas, beside this machine's measured peaks.
// usage: kernel_benchmarks [SECONDS_EACH]
#include <chrono>
#include <cstdio>
#include <string>

#include "app/process.hpp"
#include "base/linalg/gemm.hpp"
#include "base/linalg/pack.hpp"
#include "base/linalg/sparse_ops.hpp"
#include "base/parallel/for_each.hpp"
#include "base/random.hpp"
#include "base/session.hpp"
#include "methods/calibrate/spot_solver.hpp"
#include "methods/graph/graph_operator.hpp"
#include "methods/nn/count_encoder.hpp"

namespace spotwise {
namespace {

constexpr Index types = 13;
constexpr Index genes = 1600;
constexpr Index width = 64;
constexpr Index hidden = 32;
constexpr Index steps = 20;
constexpr Index chains = 12;
constexpr Index chain_length = 4096;

double seconds_each = 1;

/// The fastest of the calls that fit in `seconds_each`, after one to warm up.
template <class Work>
double time_of(const Work& work) {
  work();
  Kokkos::fence();
  double fastest = HUGE_VAL;
  for (const Kokkos::Timer all; std::isinf(fastest) || all.seconds() < seconds_each;) {
    const Kokkos::Timer one;
    work();
    Kokkos::fence();
    fastest = std::min(fastest, one.seconds());
  }
  return fastest;
}

/// Independent chains of multiply-adds, enough to hide each one's latency.
template <int Width>
KOKKOS_INLINE_FUNCTION void multiply_adds(Real* values) {
  typename Pack<Width>::Value sums[chains];
  memcpy(sums, values, sizeof(sums));
  for (Index step = 0; step < chain_length; ++step) {
    SPOTWISE_UNROLL
    for (auto& sum : sums) sum = sum * 0.5F + 1.F;
  }
  memcpy(values, sums, sizeof(sums));
}

struct MultiplyAdds {
  Matrix rows;

  template <int Width>
  void operator()(const SimdLanes<Width>& /*lanes*/, Index i) const {
    for (Index j = 0; j < num_columns(rows); j += chains * Width) multiply_adds<Width>(row_of(rows, i) + j);
  }
  KOKKOS_INLINE_FUNCTION void operator()(const TeamLanes& lanes, Index i) const {
    lanes.each(num_columns(rows) / chains, [&](Index j) { multiply_adds<1>(row_of(rows, i) + j * chains); });
  }
};

double peak_flops() {
  const Matrix rows("spotwise::benchmark::sums", 8 * Index{ExecSpace().concurrency()},
                    chains * (host_memory ? 256 : 32));
  return 2.0 * chain_length * static_cast<double>(rows.size()) /
         time_of([&] { launch("spotwise::benchmark::multiply_adds", num_rows(rows), 0, MultiplyAdds{rows}); });
}

/// Of y += x, counting two reads and a write.
double peak_bandwidth() {
  const Matrix x("spotwise::benchmark::x", 1 << 16, 1024);
  const Matrix y("spotwise::benchmark::y", num_rows(x), num_columns(x));
  const auto add = SPOTWISE_ROW_LAMBDA(lanes, i) {
    const Real* from = row_of(x, i);
    Real* to = row_of(y, i);
    lanes.each(num_columns(x), [&](Index j) { to[j] += from[j]; });
  };
  return 3.0 * sizeof(Real) * static_cast<double>(x.size()) /
         time_of([&] { for_each_row("spotwise::benchmark::add", num_rows(x), add); });
}

Table random_table(Index rows, Index columns, Real highest) {
  Table table(rows, columns);
  Random random(0, Purpose::simulated_profiles);
  for (Real& value : table.values) value = highest * (random.uniform() + 0.01F);
  return table;
}

/// About 160 genes a spot.
SparseRows random_spots(Index spots) {
  SparseRows rows(genes);
  Random random(0, Purpose::simulated_spots);
  for (Index i = 0; i < spots; ++i, rows.end_row()) {
    for (Index g = random.below(10); g < genes; g += 1 + random.below(19))
      rows.add(g, 1 + Random::poisson_from(random.bits(), 0.5F));
  }
  return rows;
}

class Report {
 public:
  Report() : flops_(peak_flops()), bandwidth_(peak_bandwidth()) {
    std::puts("kernel,microseconds_per_spot,rate,unit,share_of_peak");
    std::printf("peak,,%.1f,GFLOP/s,\npeak,,%.1f,GB/s,\n", flops_ / 1e9, bandwidth_ / 1e9);
  }

  void arithmetic(const char* name, Index spots, Index multiply_adds, double seconds) const {
    print(name, spots, seconds, 2 * static_cast<double>(multiply_adds) / seconds, "GFLOP/s", flops_);
  }
  void traffic(const char* name, Index spots, Index bytes, double seconds) const {
    print(name, spots, seconds, static_cast<double>(bytes) / seconds, "GB/s", bandwidth_);
  }

 private:
  static void print(const char* name, Index spots, double seconds, double rate, const char* unit, double peak) {
    std::printf("%s,%.4f,%.1f,%s,%.2f\n", name, 1e6 * seconds / static_cast<double>(spots), rate / 1e9, unit,
                rate / peak);
  }

  double flops_;
  double bandwidth_;
};

void time_streaming(const Report& report) {
  const Index spots = host_memory ? 8192 : 1 << 18;
  const SparseMatrix counts = to_device("spotwise::benchmark::counts", random_spots(spots));
  const Index entries = std::ssize(counts.values);
  const Table profiles = random_table(types, genes, 2.F / genes);
  const std::vector<Real> ones(genes, 1);
  const std::vector<Real> even(types, 1.F / types);
  const SpotSolver solver({profiles, profiles, ones, std::vector<Real>(genes, 10), ones, even, even, {}, {}}, steps);
  const Matrix fractions("spotwise::benchmark::fractions", spots, types);
  const Vector divergences("spotwise::benchmark::divergences", spots);
  report.arithmetic("solve", spots, 2 * steps * types * entries,
                    time_of([&] { solver.solve(counts, fractions, divergences); }));

  const std::vector<Real> unit(width, 1);
  const Affine map{random_table(genes, width, 1), unit};
  const SpotEncoder encoder({{map}, 400, unit, unit});
  const Matrix embedding("spotwise::benchmark::embedding", spots, width);
  report.arithmetic("encode", spots, width * entries, time_of([&] { encoder.encode(counts, embedding); }));

  const Matrix weights = to_device("spotwise::benchmark::weights", random_table(width, 2 * hidden, 1));
  const Matrix messages("spotwise::benchmark::messages", spots, 2 * hidden);
  report.arithmetic("dense product", spots, spots * width * 2 * hidden,
                    time_of([&] { multiply(embedding, weights, messages, default_block_rows); }));
}

void time_propagation(const Report& report) {
  constexpr Index side = 32;  // as near in memory as neighbours along a Hilbert curve
  const Layout nodes(Communicator(), 500'000);
  std::vector<Edge> edges;
  for (Index i = 0; i + side + 1 < nodes.total_rows(); ++i)
    edges.insert(edges.end(), {{i, i + 1}, {i, i + side}, {i, i + side + 1}});
  GraphOperator graph(nodes, assemble_graph(nodes, edges, Normalisation::neighbour_mean), OperatorKind::kernel);
  const Matrix messages("spotwise::benchmark::messages", nodes.total_rows(), 2 * hidden);
  report.traffic("gather neighbours", nodes.total_rows(), nodes.total_rows() * (3 * hidden + 15) * Index{sizeof(Real)},
                 time_of([&] {
                   graph.add(slice_columns(messages, {hidden, 2 * hidden}), slice_columns(messages, {0, hidden}));
                 }));
}

}  // namespace
}  // namespace spotwise

int main(int argc, char** argv) {
  const spotwise::Process process;
  try {
    const spotwise::Context context(process.options());
    const spotwise::Call call(context);
    if (argc > 1) spotwise::seconds_each = std::stod(argv[1]);
    const spotwise::Report report;
    spotwise::time_streaming(report);
    spotwise::time_propagation(report);
    return 0;
  } catch (const std::exception& error) {
    return process.fail(error);
  }
}
