#include "data/reference.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/eigen_views.hpp"
#include "base/error.hpp"
#include "base/host_tasks.hpp"
#include "base/parallel/exact_sums.hpp"
#include "base/parallel/fetch_rows.hpp"
#include "data/merge_batches.hpp"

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

/// What merge_batches() needs. It does nothing for a reference of one batch.
class BatchSums {
 public:
  BatchSums(const Labels& labels, const Factor& batches, Index genes)
      : labels_(labels.own),
        batches_(batches),
        cells_(std::ssize(labels.totals), std::ssize(batches.levels), 1),
        depths_(cells_.rows(), cells_.columns(), 256),
        detections_(cells_.columns(), genes, 1) {}

  /// `first` is the place of the first cell in this rank's share.
  void add(const Counts& cells, Index first) {
    for (Index i = 0; i < cells.rows.rows() && !batches_.levels.empty(); ++i) {
      const SmallIndex type = labels_.codes[first + i];
      const SmallIndex batch = batches_.codes[first + i];
      if (cells.totals[i] == 0 || labels_.levels[type].empty()) continue;
      cells_.add(type, batch, 1);
      depths_.add(type, batch, cells.totals[i]);
      for (Index e = cells.rows.offsets[i]; e < cells.rows.offsets[i + 1]; ++e)
        detections_.add(batch, cells.rows.columns[e], 1);
    }
  }

  /// For the listed types. Collective.
  [[nodiscard]] CellBatches total(const Communicator& comm, const std::vector<Index>& types) {
    for (ExactSums* sums : {&cells_, &depths_, &detections_}) sums->add_up(comm);
    CellBatches all{batches_.levels, matrix_of_rows(cells_.table(), types), matrix_of_rows(depths_.table(), types),
                    to_matrix(detections_.table())};
    all.depths /= all.cells.array().max(1);
    return all;
  }

 private:
  const Factor& labels_;
  const Factor& batches_;
  ExactSums cells_;  ///< Types × batches, like the next.
  ExactSums depths_;
  ExactSums detections_;
};

struct KeptCells {
  SparseRows counts;
  std::vector<SmallIndex> labels;
  std::vector<SmallIndex> batches{};
  Index mended = 0;
};

KeptCells stream_share(const Reference& reference, Range share, const GeneMap& genes, Index cap, TypeSums& sums,
                       BatchSums& batch_sums) {
  const auto& [input, labels, batches, origin] = reference;
  CountReader reader(input.matrix, share);
  KeptCells kept{SparseRows(genes.num_columns), {}};
  Index most_kept = 0;
  for (const Index total : labels.totals) most_kept += std::min(total, cap);
  kept.counts.reserve(room_for(input.matrix, std::min(most_kept, share.size())));
  std::vector<Index> seen = labels.on_lower_ranks;
  Counts piece;
  for_each_piece(share, rows_holding(input.matrix, 1e6), [&](Range rows) {
    piece.clear();
    reader.read(indices_of(rows), genes, piece);
    const auto codes = std::span(labels.own.codes).subspan(rows.begin - share.begin, rows.size());
    sums.add(piece, codes);
    batch_sums.add(piece, rows.begin - share.begin);
    for (Index i = 0; i < rows.size(); ++i) {
      const SmallIndex k = codes[i];
      const Index place = seen[k]++;
      const bool chosen = (place + 1) * cap / labels.totals[k] > place * cap / labels.totals[k];
      if (!chosen || labels.own.levels[k].empty() || piece.totals[i] == 0) continue;
      kept.counts.append(piece.rows, {i, i + 1});
      kept.labels.push_back(k);
      if (!batches.levels.empty()) kept.batches.push_back(batches.codes[rows.begin - share.begin + i]);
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
  BatchSums batch_sums(labels, reference.batches, genes.num_columns);
  KeptCells kept;
  comm.together([&] { kept = stream_share(reference, share, genes, cells_per_type, sums, batch_sums); });
  sums.add_up(comm);
  if (const Index mended = comm.sum(kept.mended); mended > 0)
    log.warn(
        fmt::format("{} reference cell(s) have a count that is far too large to be real, which is left out", mended));
  if (comm.size() > 1)
    kept = {gather_rows(comm, std::move(kept.counts)), comm.gather_all(kept.labels), comm.gather(kept.batches)};

  Parcels<Index> by_type(labels.totals.size());
  for (Index cell = 0; cell < std::ssize(kept.labels); ++cell) by_type[kept.labels[cell]].push_back(cell);
  Cells cells;
  cells.type_offsets = {0};
  std::vector<Index> order;
  std::vector<Index> present;
  for (std::size_t k = 0; k < by_type.size(); ++k) {
    const std::string& name = labels.own.levels[k];
    if (name.empty()) continue;
    if (cells_per_type > 0 ? by_type[k].empty() : sums.cells_of(static_cast<Index>(k)) == 0) {
      log.warn(fmt::format("the cells of '{}' have no counts in the shared genes, so that type is left out", name));
      continue;
    }
    order.insert(order.end(), by_type[k].begin(), by_type[k].end());
    present.push_back(static_cast<Index>(k));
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
  cells.counts = comm.is_root() ? select_rows(std::move(kept.counts), order) : SparseRows(genes.num_columns);
  if (reference.batches.levels.empty()) return cells;
  std::vector<SmallIndex> batches(cells.counts.rows());
  for (Index i = 0; i < std::ssize(batches); ++i) batches[i] = kept.batches[order[i]];
  merge_batches(batch_sums.total(comm, present), batches, cells, log);
  return cells;
}

Index place_of_type(const std::vector<std::string>& types, const std::string& type) {
  const auto found = std::ranges::find(types, type);
  if (found == types.end()) refuse("the reference's cells of '{}' have no counts in the shared genes", type);
  return found - types.begin();
}

}  // namespace spotwise
