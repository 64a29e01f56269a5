#include "data/reference.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/host_tasks.hpp"
#include "base/parallel/exact_sums.hpp"
#include "base/parallel/fetch_rows.hpp"

namespace spotwise {
namespace {

/// Each type's sums over all its cells that have counts.
class TypeSums {
 public:
  TypeSums(Index types, Index genes) : shares_(types, genes, 0x1p31), sizes_(types, 2, 256) {}

  void add(const Counts& cells, std::span<const SmallIndex> labels) {
    const Index tasks = host_threads();
    run_host_tasks(tasks, [&](Index task) {
      for (Index i = 0; i < std::ssize(labels); ++i) {
        if (labels[i] % tasks != task || cells.totals[i] == 0) continue;
        const double per_count = 1.0 / cells.totals[i];
        const Range entries = cells.rows.entries(i);
        for (Index e = entries.begin; e < entries.end; ++e)
          shares_.add(labels[i], cells.rows.columns[e], per_count * cells.rows.values[e]);
        sizes_.add(labels[i], 0, 1);
        sizes_.add(labels[i], 1, cells.totals[i]);
      }
    });
  }

  void add_up(const Communicator& comm) {
    shares_.add_up(comm);
    sizes_.add_up(comm);
  }

  [[nodiscard]] double cells_of(Index type) const { return sizes_(type, 0); }

  void append_means(Index type, Cells& cells) const {
    const double count = cells_of(type);
    for (Index g = 0; g < shares_.columns(); ++g)
      cells.mean_shares.values.push_back(static_cast<Real>(shares_(type, g) / count));
    cells.mean_shares.columns = shares_.columns();
    ++cells.mean_shares.rows;
    cells.mean_depths.push_back(static_cast<Real>(sizes_(type, 1) / count));
    cells.type_totals.push_back(static_cast<Real>(count));
  }

 private:
  ExactSums shares_;  ///< Types × genes.
  ExactSums sizes_;   ///< Each type's cells, and their depths.
};

struct KeptCells {
  SparseRows counts;
  std::vector<SmallIndex> labels;
  Index mended = 0;
};

KeptCells stream_share(const Dataset& input, Range share, const GeneMap& genes, const Labels& labels, Index cap,
                       TypeSums& sums) {
  CountReader reader(input.matrix, share);
  KeptCells kept{SparseRows(genes.num_columns), {}};
  std::vector<Index> seen = labels.on_lower_ranks;
  Counts piece;
  for_each_piece(share, 2048, [&](Range rows) {
    piece.clear();
    reader.read(indices_of(rows), genes, piece);
    const auto codes = std::span(labels.own.codes).subspan(rows.begin - share.begin, rows.size());
    sums.add(piece, codes);
    for (Index i = 0; i < rows.size(); ++i) {
      const SmallIndex k = codes[i];
      const Index place = seen[k]++;
      const bool chosen = (place + 1) * cap / labels.totals[k] > place * cap / labels.totals[k];
      if (!chosen || labels.own.levels[k].empty() || piece.totals[i] == 0) continue;
      kept.counts.append(piece.rows, {i, i + 1});
      kept.labels.push_back(k);
    }
  });
  kept.mended = std::ssize(reader.mended_rows());
  return kept;
}

}  // namespace

Cells read_reference(const Communicator& comm, const Reference& reference, const GeneMap& genes, Index cells_per_type,
                     RunLog& log) {
  const Dataset& input = reference.cells;
  const Labels& labels = reference.labels;
  const Range share = Layout(comm, input.matrix.rows).own();
  TypeSums sums(std::ssize(labels.totals), genes.num_columns);
  KeptCells kept;
  comm.together([&] { kept = stream_share(input, share, genes, labels, cells_per_type, sums); });
  sums.add_up(comm);
  if (const Index mended = comm.sum(kept.mended); mended > 0)
    log.warn(
        fmt::format("{} reference cell(s) have a count that is far too large to be real, which is left out", mended));
  if (comm.size() > 1) kept = {gather_rows(comm, kept.counts), comm.gather_all(kept.labels)};

  Parcels<Index> by_type(labels.totals.size());
  for (Index cell = 0; cell < std::ssize(kept.labels); ++cell) by_type[kept.labels[cell]].push_back(cell);
  Cells cells;
  cells.type_offsets = {0};
  std::vector<Index> order;
  for (std::size_t k = 0; k < by_type.size(); ++k) {
    const std::string& name = labels.own.levels[k];
    if (name.empty()) continue;
    if (cells_per_type > 0 ? by_type[k].empty() : sums.cells_of(static_cast<Index>(k)) == 0) {
      log.warn(fmt::format("the cells of '{}' have no counts in the shared genes, so that type is left out", name));
      continue;
    }
    order.insert(order.end(), by_type[k].begin(), by_type[k].end());
    cells.types.push_back(name);
    cells.type_offsets.push_back(std::ssize(order));
    sums.append_means(static_cast<Index>(k), cells);
    if (const Index empty = labels.totals[k] - std::llround(cells.type_totals.back()); empty > 0) {
      log.record(fmt::format("{} cells of '{}' have no counts in the shared genes, and are left out", empty, name));
    }
  }
  if (cells.num_types() < 2) {
    refuse("{} gives {} cell type(s) with counts in the shared genes, and at least two are needed", labels.source,
           cells.num_types());
  }
  if (comm.is_root()) cells.counts = select_rows(kept.counts, order);
  return cells;
}

Index place_of_type(const std::vector<std::string>& types, const std::string& type) {
  const auto found = std::ranges::find(types, type);
  if (found == types.end()) refuse("the reference's cells of '{}' have no counts in the shared genes", type);
  return found - types.begin();
}

}  // namespace spotwise
