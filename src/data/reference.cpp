#include "data/reference.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/host_tasks.hpp"
#include "base/parallel/fetch_rows.hpp"

namespace spotwise {
namespace {

/// Each type's sums over all its cells that have counts. They are in fixed point, so their order does not matter.
class TypeSums {
 public:
  TypeSums(Index types, Index genes) : genes_(genes), sums_(types * (genes + 2)) {}

  void add(const Counts& cells, std::span<const SmallIndex> labels) {
    const Index tasks = host_threads();
    run_host_tasks(tasks, [&](Index task) {
      for (Index i = 0; i < std::ssize(labels); ++i) {
        if (labels[i] % tasks != task || cells.totals[i] == 0) continue;
        Index* sums = &sums_[labels[i] * (genes_ + 2)];
        const double factor = share_unit / cells.totals[i];
        const Range entries = cells.rows.entries(i);
        for (Index e = entries.begin; e < entries.end; ++e) {
          sums[cells.rows.columns[e]] += static_cast<Index>(factor * cells.rows.values[e]);
        }
        sums[genes_] += 1;
        sums[genes_ + 1] += static_cast<Index>(depth_unit * cells.totals[i]);
      }
    });
  }

  void add_up(const Communicator& comm) { comm.add_up(sums_); }

  void append_means(Index type, Cells& cells) const {
    const Index* sums = &sums_[type * (genes_ + 2)];
    const auto count = static_cast<double>(sums[genes_]);
    const auto mean = [&](Index j, double unit) {
      return static_cast<Real>(static_cast<double>(sums[j]) / unit / count);
    };
    for (Index g = 0; g < genes_; ++g) cells.mean_shares.values.push_back(mean(g, share_unit));
    cells.mean_shares.columns = genes_;
    ++cells.mean_shares.rows;
    cells.mean_depths.push_back(mean(genes_ + 1, depth_unit));
    cells.type_totals.push_back(static_cast<Real>(count));
  }

 private:
  static constexpr double share_unit = 0x1p31;
  static constexpr double depth_unit = 256;

  Index genes_;
  std::vector<Index> sums_;  ///< For each type: the genes' shares, the cells, and their depths.
};

struct KeptCells {
  SparseRows counts;
  std::vector<SmallIndex> labels;
  Index mended = 0;
};

KeptCells stream_share(const Input& input, Range share, const GeneMap& genes, const Labels& labels, Index cap,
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

Cells read_reference(const Communicator& comm, const Input& input, const GeneMap& genes, const Labels& labels,
                     Index cells_per_type, RunLog& log) {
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
  for (Index cell = 0; cell < kept.counts.rows(); ++cell) by_type[kept.labels[cell]].push_back(cell);
  Cells cells;
  cells.type_offsets = {0};
  std::vector<Index> order;
  for (std::size_t k = 0; k < by_type.size(); ++k) {
    const std::string& name = labels.own.levels[k];
    if (name.empty()) continue;
    if (by_type[k].empty()) {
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
  cells.counts = select_rows(kept.counts, order);
  return cells;
}

}  // namespace spotwise
