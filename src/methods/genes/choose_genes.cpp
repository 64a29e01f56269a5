#include "methods/genes/choose_genes.hpp"

#include <iterator>
#include <numeric>
#include <utility>

#include "base/linalg/sparse_ops.hpp"
#include "methods/genes/gene_scores.hpp"
#include "spotwise/types.hpp"

namespace spotwise {
namespace {

using Genes = std::vector<SmallIndex>;

constexpr Real anova_depth = 1e4;  ///< What each cell's counts are scaled to before log(1 + x).

std::vector<ColumnMoments> moments_by_type(const Cells& cells, Real total, RowScale scale) {
  const SparseMatrix scaled = normalise_rows(borrow(cells.counts), total, scale);
  std::vector<ColumnMoments> moments;
  for (Index k = 0; k < cells.num_types(); ++k) {
    const Range rows = cells.of_type(k);
    moments.push_back(column_moments(Layout(Communicator(), rows.size()), slice_rows(scaled, rows)));
    moments.back().rows = cells.type_totals[k];
  }
  return moments;
}

ColumnMoments select_columns(const ColumnMoments& moments, const Genes& genes) {
  ColumnMoments selected;
  selected.rows = moments.rows;
  for (const SmallIndex g : genes) {
    selected.mean.push_back(moments.mean[g]);
    selected.mean_square.push_back(moments.mean_square[g]);
    selected.detected.push_back(moments.detected[g]);
  }
  return selected;
}

/// M3Drop's scores do not depend on the common depth, so any that keeps K within the range searched will do.
Genes dropout_genes(ColumnMoments shares, Index count) {
  const double depth = std::accumulate(shares.detected.begin(), shares.detected.end(), 0.0);
  for (double& mean : shares.mean) mean *= depth;
  for (double& mean_square : shares.mean_square) mean_square *= depth * depth;
  return best_genes(dropout_scores(shares), count);
}

}  // namespace

Genes choose_genes(const Cells& cells, const Layout& spots, const SparseRows& own_spots, const GeneOptions& options) {
  const ColumnMoments reference = pool_moments(moments_by_type(cells, 1, RowScale::linear));
  SparseMatrix counts = borrow(own_spots);
  if (options.tissue_dropout_too) counts = normalise_rows(counts, 1, RowScale::linear);  // or only detection matters
  const ColumnMoments tissue = column_moments(spots, std::exchange(counts, {}));
  Genes seen;
  for (SmallIndex g = 0; g < own_spots.num_columns; ++g) {
    if (reference.detected[g] > 0 && tissue.detected[g] > 0) seen.push_back(g);
  }
  if (seen.empty()) throw InputError("no shared gene has counts in both the reference and the tissue");

  Genes top;
  if (options.selection == GeneSelection::anova) {
    std::vector<ColumnMoments> logs = moments_by_type(cells, anova_depth, RowScale::logarithmic);
    for (ColumnMoments& type : logs) type = select_columns(type, seen);
    top = best_genes(anova_scores(logs), options.top_genes);
  } else {
    top = dropout_genes(select_columns(reference, seen), options.top_genes);
    if (options.tissue_dropout_too) {
      const Genes also = dropout_genes(select_columns(tissue, seen), options.top_genes);
      std::erase_if(top, [&](SmallIndex g) { return !std::binary_search(also.begin(), also.end(), g); });
    }
  }
  const Genes markers =
      best_genes(marker_scores(keep_means(cells, seen).mean_shares, options.marker_genes), options.marker_genes);
  Genes chosen;
  std::set_union(top.begin(), top.end(), markers.begin(), markers.end(), std::back_inserter(chosen));
  if (chosen.empty()) throw InputError("no gene was chosen; raise --top-genes or --marker-genes");
  for (SmallIndex& g : chosen) g = seen[g];
  return chosen;
}

}  // namespace spotwise
