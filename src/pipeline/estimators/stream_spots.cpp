#include "pipeline/estimators/stream_spots.hpp"

#include <atomic>

#include "base/host_tasks.hpp"
#include "base/math.hpp"
#include "base/parallel/for_each.hpp"
#include "methods/calibrate/spot_solver.hpp"
#include "methods/graph/tile_rows.hpp"

namespace spotwise {
namespace {

/// A rank reads this many spots, works on them and hands them on before it reads more: few enough for a CPU's caches,
/// or as many as a tenth of the emptiest GPU's free memory holds. Collective.
Index choose_round_rows(const TissueReader& tissue, const Model& model, Index message_width) {
  constexpr double cached_entries = 5e5;
  if (!device::is_separate()) {
    const Index rows = std::min(tissue.rows_holding(cached_entries), piece_rows(std::ssize(model.types)));
    return std::max<Index>(64, rows / default_block_rows) * default_block_rows;
  }
  const Communicator& comm = tissue.layout().comm();
  const Index floats = 3 * std::ssize(model.genes) + std::ssize(model.encoder.centre) + 4 * message_width;
  std::array negated{-device::free_bytes() / 10 / static_cast<double>(floats * default_block_rows) / sizeof(Real)};
  comm.maximise(negated);
  return static_cast<Index>(std::clamp(-negated[0], 1.0, 512.0)) * default_block_rows;
}

/// bfloat16, a float's upper half. Messages are saved so, and rounded alike in every run so that a resumed one agrees.
using Half = std::uint16_t;

KOKKOS_INLINE_FUNCTION Half* halves_of(const Matrix& packed, Index row) {
  return reinterpret_cast<Half*>(row_of(packed, row));
}

void narrow(const Matrix& rows, const Matrix& packed) {
  for_each_row(
      "spotwise::pipeline::narrow", num_rows(rows), SPOTWISE_ROW_LAMBDA(lanes, i) {
        const Real* row = row_of(rows, i);
        Half* out = halves_of(packed, i);
        lanes.each(num_columns(rows), [&](Index j) { out[j] = (same_bits<std::uint32_t>(row[j]) + 0x8000) >> 16; });
      });
}

void widen_rows(const Matrix& packed, const Matrix& rows) {
  for_each_row(
      "spotwise::pipeline::widen", num_rows(rows), SPOTWISE_ROW_LAMBDA(lanes, i) {
        const Half* in = halves_of(packed, i);
        Real* row = row_of(rows, i);
        lanes.each(2 * num_columns(packed), [&](Index j) { row[j] = same_bits<Real>(std::uint32_t{in[j]} << 16); });
      });
}

/// The rows of one round, on the host.
struct Round {
  Index first_row;
  Real* messages;
  Real* likelihood;
  Real* divergences;
  std::span<Real> totals;
};

/// Keeps a record for each block of the input, which is the same on any number of ranks.
class SavedBlocks {
 public:
  SavedBlocks(const Checkpoint* checkpoint, Index packed_width, Index types)
      : checkpoint_(checkpoint),
        series_{"spots", default_block_rows * (packed_width + types + 2) * Index{sizeof(Real)}},
        packed_width_(packed_width),
        types_(types) {}

  void save(const Round& round) const {
    if (checkpoint_ == nullptr) return;
    for_each_block(round, [&](Index block, auto... parts) { checkpoint_->save(series_, block, {parts...}); });
  }

  [[nodiscard]] bool load(const Round& round) const {
    if (checkpoint_ == nullptr || !checkpoint_->resumed()) return false;
    std::atomic<bool> whole = true;
    for_each_block(round, [&](Index block, auto... parts) {
      if (whole && !checkpoint_->load(series_, block, {parts...})) whole = false;
    });
    return whole;
  }

 private:
  template <class Visit>
  void for_each_block(const Round& round, const Visit& visit) const {
    const Range all{0, std::ssize(round.totals)};
    const Index blocks = divide_up(all.size(), default_block_rows);
    run_host_tasks(host_threads(), [&](Index task) {
      for (const Index block : indices_of(even_part(blocks, host_threads(), task))) {
        const Range rows = fixed_piece(all, default_block_rows, block);
        const auto bytes = [&](Real* values, Index width) {
          return std::as_writable_bytes(std::span(values + rows.begin * width, rows.size() * width));
        };
        visit(round.first_row / default_block_rows + block, bytes(round.messages, packed_width_),
              bytes(round.likelihood, types_), bytes(round.divergences, 1), bytes(round.totals.data(), 1));
      }
    });
  }

  const Checkpoint* checkpoint_;
  Checkpoint::Series series_;
  Index packed_width_;
  Index types_;
};

}  // namespace

// In place: past a spare first row, the later half of the rows lands beyond all that is still packed.
Matrix load_messages(const Tiling& tiles, const Tile& tile, RowStore& on_curve, Index widest) {
  const Index count = tile.spots.layout.own_rows();
  const Matrix room = allocate_matrix("spotwise::pipeline::messages", count + 1, widest);
  const Matrix packed(room.data(), count, on_curve.columns());
  load_tile(tiles, tile, on_curve, packed);
  const Matrix rows = slice_rows(room, {1, count + 1});
  for (Index end = count; end > 0; end /= 2)
    widen_rows(slice_rows(packed, {end / 2, end}), slice_rows(rows, {end / 2, end}));
  return rows;
}

Streamed stream_spots(const Application& job, const Addresses* addresses, const Progress& progress) {
  const Model& model = job.model;
  const GeneMaps genes = job.binding.to_chosen();
  const Layout& input = job.tissue.layout();
  const Index width = addresses != nullptr ? addresses->network.message_width() : 0;
  const Index round_rows = std::min(input.most_rows(), choose_round_rows(job.tissue, model, width));
  const SpotSolver solver(model);
  const Index types = std::ssize(model.types);
  const Matrix messages = zero_matrix("spotwise::pipeline::round_messages", round_rows, width);
  const Matrix packed = allocate_matrix("spotwise::pipeline::round_packed", round_rows, width / 2);
  const Matrix likelihood = allocate_matrix("spotwise::pipeline::likelihood", round_rows, types);
  const Vector divergences = allocate_array<Real>("spotwise::pipeline::divergences", round_rows);
  std::array<HostWindow<Real>, 2> windows;
  const SavedBlocks saved(job.checkpoint, width / 2, types);
  Streamed streamed{{input.own_rows(), types, job.space},
                    {std::vector<Real>(input.own_rows()), std::vector<Real>(input.own_rows())}};
  const GraphNetwork::Maker make_messages = addresses != nullptr ? addresses->network.maker(round_rows) : nullptr;

  const Index rounds = divide_up(input.most_rows(), round_rows);
  const auto rows_in = [&](Index number) {
    return Range{std::min(number * round_rows, input.own_rows()),
                 std::min((number + 1) * round_rows, input.own_rows())};
  };
  RowFeeder feeder;
  Counts counts;
  Index round_read = -1;
  const auto read = [&](Index number) {
    if (round_read == number) return;
    const Index first = input.own().begin;
    const Range rows = rows_in(number);
    job.tissue.read_counts(indices_of({first + rows.begin, first + rows.end}), genes, counts);
    job.binding.correct(job.tissue.own_spots().read(rows), counts.rows);
    round_read = number;
  };
  const auto work_out = [&](Index number, const Round& round) {
    const Index count = std::ssize(round.totals);
    read(number);
    std::ranges::copy(counts.totals, round.totals.begin());
    const SparseMatrix sparse = feeder.feed(counts.rows);
    const Matrix fitted = slice_rows(likelihood, {0, count});
    solver.solve(sparse, fitted, divergences);
    if (make_messages) {
      make_messages(sparse, fitted, messages);
      narrow(slice_rows(messages, {0, count}), packed);
    }
    if (device::is_separate()) read(number + 1);  // while the kernels run
    std::ignore = windows[0].read(packed.data(), count * width / 2);
    std::ignore = windows[1].read(likelihood.data(), count * types);
    device::copy(round.divergences, divergences.data(), count * sizeof(Real));
    saved.save(round);
  };
  for (Index number = 0; number < rounds; ++number) {
    progress(number, rounds);
    const Range rows = rows_in(number);
    const Round round{input.own().begin + rows.begin, windows[0].open(packed.data(), round_rows * width / 2),
                      windows[1].open(likelihood.data(), round_rows * types),
                      streamed.fits.divergences.data() + rows.begin,
                      std::span(streamed.fits.totals).subspan(rows.begin, rows.size())};
    input.comm().together([&] {
      if (saved.load(round)) {
        streamed.fits.resumed_spots += rows.size();
      } else {
        work_out(number, round);
      }
      streamed.likelihood.write(rows, round.likelihood);
    });
    if (addresses != nullptr)
      addresses->to_curve.send(round.messages, std::span(addresses->nodes).subspan(rows.begin, rows.size()));
  }
  return streamed;
}

}  // namespace spotwise
