#include "data/learning_sample.hpp"

#include <utility>

#include "base/parallel/fetch_rows.hpp"
#include "base/random.hpp"

namespace spotwise {
namespace {

Shared<Spot> pick_patches(const Curve& curve, Range learners, Index count, Index patch_spots, std::uint64_t seed) {
  const Range all{0, curve.layout.total_rows()};
  const Range own = curve.layout.own();
  std::vector<Spot> picked;
  for (Index i = 0; i < count; ++i) {
    const Range stretch = even_part(divide_up(all.size(), patch_spots), count, i);
    const Range patch =
        fixed_piece(all, patch_spots, stretch.begin + Random(seed, Purpose::sample_patches, i).below(stretch.size()));
    for (Index node = std::max(patch.begin, own.begin); node < std::min(patch.end, own.end); ++node) {
      picked.push_back(curve.own[node - own.begin]);
    }
  }
  return share_evenly(curve.layout.comm(), learners, std::move(picked), Path::relayed);
}

LearningSample read_filled(TissueReader& tissue, const GeneMaps& genes, const Shared<Spot>& picked) {
  const RowSource read = [&](std::span<const Index> rows) {
    Counts counts;
    tissue.read_counts(rows, genes, counts);
    tissue.rest();
    return std::move(counts.rows);
  };
  SparseRows counts = fetch_rows(tissue.layout(), read, transformed(picked.own, &Spot::input_row));

  std::vector<Spot> spots;
  std::vector<Index> places;
  for (Index i = 0; i < counts.rows(); ++i) {
    if (counts.entries(i).size() == 0) continue;
    spots.push_back(picked.own[i]);
    places.push_back(picked.layout.own().begin + i);
  }
  const Communicator& comm = picked.layout.comm();
  if (comm.sum(counts.rows() - std::ssize(places)) == 0)
    return {picked, std::move(counts), std::ssize(tissue.slices())};
  places = share_evenly(comm, picked.layout.owners(), std::move(places)).own;
  return {share_evenly(comm, picked.layout.owners(), std::move(spots)),
          fetch_rows(picked.layout, std::move(counts), places), std::ssize(tissue.slices())};
}

/// Gives each row of a new `layout` the rows of the sample that `rows_of` names for it. They must ascend.
std::pair<std::vector<Spot>, SparseRows> fetch_spots(const LearningSample& sample, const Layout& layout,
                                                     const std::function<Range(Index)>& rows_of) {
  const Layout& from = sample.spots.layout;
  std::vector<Index> wanted;
  std::vector<Spot> sent;
  std::vector<int> receivers;
  for (Index row = 0; row < layout.total_rows(); ++row) {
    const Range rows = rows_of(row);
    if (layout.own().contains(row)) std::ranges::copy(indices_of(rows), std::back_inserter(wanted));
    for (Index i = std::max(rows.begin, from.own().begin); i < std::min(rows.end, from.own().end); ++i) {
      sent.push_back(sample.spots.own[i - from.own().begin]);
      receivers.push_back(layout.owner(row));
    }
  }
  auto receiver = receivers.begin();
  return {from.comm().route(std::move(sent), [&](const Spot&) { return *receiver++; }),
          fetch_rows(from, sample.counts, wanted)};
}

}  // namespace

LearningSample draw_sample(TissueReader& tissue, const GeneMaps& genes, const Curve& curve, Range learners,
                           SampleShape shape, std::uint64_t seed) {
  const auto [wanted, patch_spots] = shape;
  const Index all_patches = divide_up(curve.layout.total_rows(), patch_spots);
  for (Index patches = divide_up(wanted, patch_spots);;) {
    LearningSample sample =
        read_filled(tissue, genes, pick_patches(curve, learners, std::min(patches, all_patches), patch_spots, seed));
    const Index filled = sample.spots.layout.total_rows();
    if (patches >= all_patches && filled == 0) tissue.refuse_as_empty();
    if (patches >= all_patches || 4 * filled >= 3 * wanted) return sample;
    patches = divide_up(patches * wanted, std::max(filled, divide_up(wanted, 8)));  // much of the slide is empty
  }
}

LearningSample thin_sample(const LearningSample& sample, SampleShape shape) {
  const Layout& from = sample.spots.layout;
  const Index patches = divide_up(shape.spots, shape.patch_spots);
  if (patches * shape.patch_spots >= from.total_rows()) return sample;
  const Layout layout(from.comm(), from.owners(), patches * shape.patch_spots);
  auto [spots, counts] = fetch_spots(sample, layout, [&](Index row) {
    const Index patch = even_part(from.total_rows() / shape.patch_spots, patches, row / shape.patch_spots).begin;
    const Index source = patch * shape.patch_spots + row % shape.patch_spots;
    return Range{source, source + 1};
  });
  return {{layout, std::move(spots)}, std::move(counts), sample.num_slices};
}

LearningSample pool_runs(const LearningSample& sample, Index bins) {
  const Layout& from = sample.spots.layout;
  const Layout layout(from.comm(), from.owners(), divide_up(from.total_rows(), bins));
  const auto [spots, counts] = fetch_spots(sample, layout, [&](Index row) {
    return fixed_piece({0, from.total_rows()}, bins, row);
  });
  LearningSample pooled{{layout, {}}, SparseRows(sample.counts.num_columns), sample.num_slices};
  std::vector<Real> sums(sample.counts.num_columns);
  std::vector<SmallIndex> genes;
  for_each_piece({0, std::ssize(spots)}, bins, [&, &spots = spots, &counts = counts](Range run) {
    for (Index i = run.begin; i < run.end && spots[i].slice == spots[run.begin].slice; ++i) {
      for (Index e = counts.offsets[i]; e < counts.offsets[i + 1]; ++e) {
        if (sums[counts.columns[e]] == 0) genes.push_back(counts.columns[e]);
        sums[counts.columns[e]] += counts.values[e];
      }
    }
    std::ranges::sort(genes);
    for (const SmallIndex gene : std::exchange(genes, {})) pooled.counts.add(gene, std::exchange(sums[gene], 0));
    pooled.counts.end_row();
    pooled.spots.own.push_back(spots[run.begin]);
  });
  return pooled;
}

double mean_depth(const LearningSample& sample) {
  Index counts = 0;  // whole, so that the sum does not depend on the ranks
  for (const Real total : row_totals(sample.counts)) counts += std::llround(total);
  const Layout& layout = sample.spots.layout;
  return static_cast<double>(std::max<Index>(1, layout.comm().sum(counts))) / static_cast<double>(layout.total_rows());
}

}  // namespace spotwise
