#include "methods/details/cell_reader.hpp"

#include <numeric>

#include "base/parallel/for_each.hpp"
#include "methods/details/cell_likelihood.hpp"
#include "methods/fitted_weights.hpp"

namespace spotwise {
namespace {

constexpr Real neighbour_floor = 0.05F;
constexpr Real fraction_floor = 0.02F;
constexpr Real frequency_floor = 0.002F;

/// The rows of the kernel's by_type.
enum Quantity : std::uint8_t { size, frequency, ambient, bias, num_quantities };

/// A real cell is less like its type than counting noise allows, so strong evidence counts only by its logarithm.
KOKKOS_INLINE_FUNCTION Real soften(Real log_ratio) { return -3 * simd_log(1 - log_ratio * (1.F / 3)); }

/// Ties go to the lower place.
KOKKOS_INLINE_FUNCTION SmallIndex best_of(const Real* values, Index count) {
  Real most = values[0];
  for (Index k = 1; k < count; ++k) most = larger(values[k], most);
  SmallIndex best = 0;
  while (values[best] < most) ++best;
  return best;
}

/// A cell's rows of padded types, in scratch.
struct CellRows {
  static constexpr Index count = 6;

  Real* near;
  Real* fractions;
  Real* logits;
  Real* logs;  ///< Of the likelihoods.
  Real* chances;
  Real* spare;
};

struct ReadCell {
  Matrix shares;  ///< Genes × padded types.
  Matrix labeller;
  Matrix by_type;
  Array<SmallIndex> groups;
  Index types;
  Index num_groups;
  Real foreignness;
  Real weights[num_label_signs];

  SparseMatrix counts;
  const Real* depths;
  const Real* fractions;
  const Real* fitted;
  const Real* near;
  CellReading* readings;
  Real* signs;

  [[nodiscard]] KOKKOS_INLINE_FUNCTION Index scratch_floats(Index entries) const {
    const Index padded = num_columns(shares);
    return CellRows::count * padded + CellLikelihood<TeamLanes>::scratch_floats(padded, entries);
  }

  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void operator()(const Lanes& lanes, Index i) const {
    const Index padded = num_columns(shares);
    Real* const start = lanes.scratch(scratch_floats(counts.offsets(i + 1) - counts.offsets(i)));
    const CellRows cell{
        start, start + padded, start + 2 * padded, start + 3 * padded, start + 4 * padded, start + 5 * padded};
    load(lanes, i, cell);
    const Real* sizes = row_of(by_type, size);
    const Real per_count = 1 / lanes.sum(padded, [=](Index k) { return cell.near[k] * sizes[k]; });
    lanes.each(padded, [=](Index k) { cell.spare[k] = cell.near[k] * sizes[k] * per_count; });
    const CellLikelihood<Lanes> likelihood(lanes, shares, counts, i, cell.spare, row_of(by_type, ambient),
                                           start + CellRows::count * padded);
    likelihood.of_singlets(cell.logs);
    weigh_signs(lanes, i, cell);
    // The weights are for a cell's own counts, and would make too much of its neighbours'.
    const Real* chances = depths[i] == 0 ? cell.near : cell.chances;
    const SmallIndex first = best_of(chances, types);
    likelihood.of_pairs(first, cell.logs);
    lanes.once([&] {
      const Real alone = cell.logs[first];
      cell.logs[first] = -HUGE_VALF;
      const SmallIndex second = best_of(cell.logs, types);
      for (Index g = 0; g < num_groups; ++g) cell.spare[g] = 0;
      for (Index k = 0; k < static_cast<Index>(groups.extent(0)); ++k) cell.spare[groups(k)] += chances[k];
      const SmallIndex group = best_of(cell.spare, num_groups);
      readings[i] = {first, second, group, chances[first], smaller(cell.spare[group], 1.F), cell.logs[second] - alone};
    });
  }

  /// Sets near, fractions and logits. The tissue stands in for missing neighbours, and those for missing counts.
  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void load(const Lanes& lanes, Index i, const CellRows& cell) const {
    const Index padded = num_columns(shares);
    const bool has_near = near != nullptr && lanes.sum(types, [&](Index k) { return near[i * types + k]; }) > 0;
    const Real* around = has_near ? near + i * types : row_of(by_type, frequency);
    const Real* own = depths[i] == 0 ? around : fractions + i * types;
    const Real* own_fit = depths[i] == 0 ? around : fitted + i * types;
    const Real* biases = row_of(by_type, bias);
    lanes.each(padded, [=](Index k) {
      cell.near[k] = cell.fractions[k] = 0;
      cell.logits[k] = biases[k];
    });
    lanes.each(types, [=](Index k) {
      cell.near[k] = around[k];
      cell.fractions[k] = own[k];
      cell.spare[k] = sqrtf(own_fit[k]);
    });
    combine_rows<true>(lanes, cell.spare, num_rows(labeller), rows_of(labeller), padded, cell.logits);
  }

  /// Sets the chances.
  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void weigh_signs(const Lanes& lanes, Index i, const CellRows& cell) const {
    const Index padded = num_columns(shares);
    const Real likeliest = cell.logs[best_of(cell.logs, types)];
    if (signs != nullptr) {
      lanes.each(types, [&](Index k) {
        Real* out = signs + (i * types + k) * num_label_signs;
        read_signs(cell, likeliest, k, [=](LabelSign sign, Real value) { out[sign] = value; });
      });
    }
    lanes.each(padded, [&](Index k) {
      Real odds = 0;
      read_signs(cell, likeliest, k, [&](LabelSign sign, Real value) { odds += weights[sign] * value; });
      cell.chances[k] = odds;
    });
    const Real best = cell.chances[best_of(cell.chances, types)];
    lanes.each(padded, [=](Index k) { cell.chances[k] = simd_exp(cell.chances[k] - best); });
    const Real total = lanes.sum(types, [=](Index k) { return cell.chances[k]; });
    lanes.each(padded, [=](Index k) { cell.chances[k] /= total; });
  }

  template <class Take>
  KOKKOS_INLINE_FUNCTION void read_signs(const CellRows& cell, Real likeliest, Index k, const Take& take) const {
    const Real log_near = simd_log(cell.near[k] + neighbour_floor);
    take(learned_logit, (1 - foreignness) * cell.logits[k]);
    take(near_on_own_platform, (1 - foreignness) * log_near);
    take(near_on_other_platform, foreignness * log_near);
    take(log_likelihood, foreignness * soften(smaller(cell.logs[k] - likeliest, 0.F)));
    take(log_fraction, foreignness * simd_log(cell.fractions[k] + fraction_floor));
    take(plain_fraction, foreignness * cell.fractions[k]);
    take(log_frequency, foreignness * simd_log(row_of(by_type, frequency)[k] + frequency_floor));
  }
};

Table tabulate_types(const LabelTables& tables) {
  Table table(num_quantities, tables.shares.rows);
  std::copy(tables.sizes.begin(), tables.sizes.end(), &table(size, 0));
  std::copy(tables.frequencies.begin(), tables.frequencies.end(), &table(frequency, 0));
  std::copy(tables.labeller.bias.begin(), tables.labeller.bias.end(), &table(bias, 0));
  const Real total = std::inner_product(tables.sizes.begin(), tables.sizes.end(), tables.frequencies.begin(), Real{0});
  for (Index k = 0; k < table.columns; ++k) table(ambient, k) = table(frequency, k) * table(size, k) / total;
  return table;
}

Table by_gene(const Table& by_type) {
  Table table(by_type.columns, by_type.rows);
  for (Index g = 0; g < table.rows; ++g) {
    for (Index k = 0; k < table.columns; ++k) table(g, k) = by_type(k, g);
  }
  return table;
}

template <class T>
T* with_room(Array<T>& buffer, Index count) {
  if (static_cast<Index>(buffer.size()) < count) buffer = allocate_array<T>("spotwise::details::piece", count);
  return buffer.data();
}

/// Where the kernel can read the values, or null if there are none.
const Real* send(std::span<const Real> values, Vector& buffer) {
  if (values.empty()) return nullptr;
  if (!device::is_separate()) return values.data();
  device::copy(with_room(buffer, std::ssize(values)), values.data(), values.size_bytes());
  return buffer.data();
}

}  // namespace

struct CellReader::State {
  ReadCell kernel{};
  RowFeeder counts;
  Vector depths, fractions, fitted, near, signs;
  Array<CellReading> readings;
  HostWindow<CellReading> window;
};

CellReader::CellReader(const LabelTables& tables, const std::vector<SmallIndex>& groups)
    : state_(std::make_unique<State>()) {
  ReadCell& kernel = state_->kernel;
  kernel.shares = to_device("spotwise::details::shares", by_gene(tables.shares), simd_padding);
  kernel.labeller = to_device("spotwise::details::labeller", tables.labeller.weights, simd_padding);
  kernel.by_type = to_device("spotwise::details::by_type", tabulate_types(tables), simd_padding);
  kernel.groups = to_device("spotwise::details::groups", groups);
  kernel.types = tables.shares.rows;
  kernel.num_groups = groups.empty() ? 1 : std::ranges::max(groups) + 1;
  kernel.foreignness = tables.foreignness;
  std::ranges::copy(fitted::label, kernel.weights);
}

CellReader::~CellReader() = default;

std::span<const CellReading> CellReader::read(const CellPiece& cells, Real* signs) {
  State& state = *state_;
  ReadCell& kernel = state.kernel;
  const Index rows = cells.counts.rows();
  const Index num_signs = rows * kernel.types * num_label_signs;
  kernel.counts = state.counts.feed(cells.counts);
  kernel.depths = send(cells.depths, state.depths);
  kernel.fractions = send(cells.fractions, state.fractions);
  kernel.fitted = send(cells.fitted, state.fitted);
  kernel.near = send(cells.near, state.near);
  kernel.readings = with_room(state.readings, rows);
  kernel.signs = signs != nullptr ? with_room(state.signs, num_signs) : nullptr;
  launch("spotwise::details::read_cells", rows, kernel.scratch_floats(num_rows(kernel.shares)), kernel);
  if (signs != nullptr) device::copy(signs, kernel.signs, num_signs * sizeof(Real));
  return {state.window.read(kernel.readings, rows), static_cast<std::size_t>(rows)};
}

}  // namespace spotwise
