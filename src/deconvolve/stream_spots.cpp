#include "stream_spots.hpp"

#include <atomic>

#include "spotwise/calibrate/spot_solver.hpp"
#include "spotwise/core/host_tasks.hpp"
#include "spotwise/core/math.hpp"
#include "spotwise/linalg/gemm.hpp"
#include "spotwise/nn/count_encoder.hpp"
#include "spotwise/parallel/for_each.hpp"
#include "spotwise/parallel/push_rows.hpp"

namespace spotwise {
namespace {

/// A rank reads this many spots, works on them and hands them on before it reads more.
constexpr Index round_rows = 64 * default_block_rows;

/// bfloat16, a float's upper half. Messages are saved so, and rounded alike in every run so that a resumed one agrees.
using Half = std::uint16_t;

void narrow(const Matrix& rows, const Array<Half>& halves) {
  for_each_row(
      "spotwise::deconvolve::narrow", num_rows(rows), SPOTWISE_ROW_LAMBDA(lanes, i) {
        const Real* row = row_of(rows, i);
        Half* out = halves.data() + i * num_columns(rows);
        lanes.each(num_columns(rows), [&](Index j) { out[j] = (same_bits<std::uint32_t>(row[j]) + 0x8000) >> 16; });
      });
}

void widen(const Array<Half>& halves, const Matrix& rows) {
  for_each_row(
      "spotwise::deconvolve::widen", num_rows(rows), SPOTWISE_ROW_LAMBDA(lanes, i) {
        const Half* in = halves.data() + i * num_columns(rows);
        Real* row = row_of(rows, i);
        lanes.each(num_columns(rows), [&](Index j) { row[j] = same_bits<Real>(std::uint32_t{in[j]} << 16); });
      });
}

/// The rows of one round.
struct Round {
  Index first_row;
  Array<Half> messages;
  Matrix likelihood;
  std::span<Real> totals;
};

/// Keeps a record for each block of the input, which is the same on any number of ranks.
class SavedBlocks {
 public:
  SavedBlocks(const Checkpoint& checkpoint, Index width, Index types)
      : store_(checkpoint.records("spots", default_block_rows * (width * sizeof(Half) + (types + 1) * sizeof(Real)))),
        width_(width) {}

  void save(const Round& round) const {
    const auto messages = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), round.messages);
    const auto likelihood = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), round.likelihood);
    for_each_block(round, messages.data(), likelihood.data(),
                   [&](Index block, auto... parts) { store_.save(block, {parts...}); });
  }

  [[nodiscard]] bool load(const Round& round) const {
    const auto messages = Kokkos::create_mirror_view(round.messages);
    const auto likelihood = Kokkos::create_mirror_view(round.likelihood);
    std::atomic<bool> whole = true;
    for_each_block(round, messages.data(), likelihood.data(), [&](Index block, auto... parts) {
      if (whole && !store_.load(block, {parts...})) whole = false;
    });
    Kokkos::deep_copy(round.messages, messages);
    Kokkos::deep_copy(round.likelihood, likelihood);
    return whole;
  }

 private:
  template <class Visit>
  void for_each_block(const Round& round, Half* messages, Real* likelihood, const Visit& visit) const {
    const Range all{0, std::ssize(round.totals)};
    const Index blocks = divide_up(all.size(), default_block_rows);
    run_host_tasks(host_threads(), [&](Index task) {
      for (const Index block : indices_of(even_part(blocks, host_threads(), task))) {
        const Range rows = fixed_piece(all, default_block_rows, block);
        const auto bytes = [&]<class T>(T* values, Index width) {
          return std::as_writable_bytes(std::span<T>(values + rows.begin * width, rows.size() * width));
        };
        visit(round.first_row / default_block_rows + block, bytes(messages, width_),
              bytes(likelihood, num_columns(round.likelihood)), bytes(round.totals.data(), 1));
      }
    });
  }

  RecordStore store_;
  Index width_;
};

}  // namespace

Streamed stream_spots(const Model& model, Tissue& tissue, const std::vector<GeneMap>& genes, const Layout& curve,
                      const std::vector<Index>& nodes, const Checkpoint& checkpoint, const Progress& progress) {
  const Layout& input = tissue.layout();
  const Communicator& comm = input.comm();
  const SpotSolver solver(model.calibration, model.settings.solve_steps);
  const SpotEncoder encoder(model.encoder);
  const Matrix first_layer = to_device("spotwise::deconvolve::first_layer", model.gcn.layers[0].weights);
  const Matrix embedding = allocate_matrix("spotwise::deconvolve::embedding", round_rows, num_rows(first_layer));
  const Matrix messages = allocate_matrix("spotwise::deconvolve::round_messages", round_rows, num_columns(first_layer));
  const auto halves = allocate_array<Half>("spotwise::deconvolve::round_halves", round_rows * num_columns(messages));
  const SavedBlocks saved(checkpoint, num_columns(messages), model.gcn.types);
  const Index widest = std::max(num_columns(first_layer), model.gcn.layers.back().weights.columns);
  Streamed streamed{allocate_matrix("spotwise::deconvolve::likelihood", input.own_rows(), model.gcn.types),
                    std::vector<Real>(input.own_rows()),
                    allocate_matrix("spotwise::deconvolve::messages", curve.own_rows(), widest)};

  const Index rounds = divide_up(divide_up(input.total_blocks(), comm.size()) * input.block_rows(), round_rows);
  Counts counts;
  for (Index number = 0; number < rounds; ++number) {
    progress(number, rounds);
    const Range rows{std::min(number * round_rows, input.own_rows()),
                     std::min((number + 1) * round_rows, input.own_rows())};
    const Round round{input.own().begin + rows.begin, halves, slice_rows(streamed.likelihood, rows),
                      std::span(streamed.totals).subspan(rows.begin, rows.size())};
    comm.together([&] {
      if (checkpoint.resumed() && saved.load(round)) {
        streamed.resumed_spots += rows.size();
        return;
      }
      tissue.read_counts(indices_of({round.first_row, round.first_row + rows.size()}), genes, counts);
      std::copy(counts.totals.begin(), counts.totals.end(), round.totals.begin());
      const SparseMatrix sparse = borrow(counts.rows);
      solver.solve(sparse, round.likelihood);
      encoder.encode(sparse, embedding);
      multiply(slice_rows(embedding, {0, rows.size()}), first_layer, messages, input.block_rows());
      narrow(slice_rows(messages, {0, rows.size()}), halves);
      saved.save(round);
    });
    widen(halves, slice_rows(messages, {0, rows.size()}));
    std::vector<RowMove> moves(rows.size());
    for (Index i = 0; i < rows.size(); ++i) moves[i] = {i, nodes[rows.begin + i]};
    push_rows(messages, moves, curve, streamed.messages);
  }
  return streamed;
}

}  // namespace spotwise
