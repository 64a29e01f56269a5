#include "pipeline/sample.hpp"

#include "base/error.hpp"
#include "base/parallel/fetch_rows.hpp"
#include "base/random.hpp"

namespace spotwise {
namespace {

constexpr Index tile_spots = 100;

Shared<Spot> pick_tiles(const Shared<Spot>& curve, Index count, std::uint64_t seed) {
  const Range all{0, curve.layout.total_rows()};
  const Range own = curve.layout.own();
  std::vector<Spot> picked;
  for (Index i = 0; i < count; ++i) {
    const Range stretch = even_part(divide_up(all.size(), tile_spots), count, i);
    const Range tile =
        fixed_piece(all, tile_spots, stretch.begin + Random(seed, Purpose::sample_tiles, i).below(stretch.size()));
    for (Index node = std::max(tile.begin, own.begin); node < std::min(tile.end, own.end); ++node) {
      picked.push_back(curve.own[node - own.begin]);
    }
  }
  return share_evenly(curve.layout.comm(), std::move(picked));
}

Sample read_filled(Tissue& tissue, const GeneMaps& genes, const Shared<Spot>& picked) {
  std::vector<Index> input_rows(picked.own.size());
  std::ranges::transform(picked.own, input_rows.begin(), &Spot::input_row);
  const RowSource read = [&](std::span<const Index> rows) {
    SparseRows all(genes.num_columns());
    Counts piece;
    for_each_piece({0, std::ssize(rows)}, 8192, [&](Range part) {
      tissue.read_counts(rows.subspan(part.begin, part.size()), genes, piece);
      all.append(piece.rows);
    });
    return all;
  };
  const SparseRows counts = fetch_rows(tissue.layout(), read, input_rows);

  std::vector<Spot> spots;
  std::vector<Index> places;
  for (Index i = 0; i < counts.rows(); ++i) {
    if (counts.entries(i).size() == 0) continue;
    spots.push_back(picked.own[i]);
    places.push_back(picked.layout.own().begin + i);
  }
  const Communicator& comm = picked.layout.comm();
  places = share_evenly(comm, std::move(places)).own;
  return {share_evenly(comm, std::move(spots)), fetch_rows(picked.layout, counts, places), std::ssize(tissue.slices())};
}

}  // namespace

Sample draw_sample(Tissue& tissue, const GeneMaps& genes, const Shared<Spot>& curve, Index wanted, std::uint64_t seed) {
  const Index all_tiles = divide_up(curve.layout.total_rows(), tile_spots);
  for (Index tiles = divide_up(wanted, tile_spots);;) {
    Sample sample = read_filled(tissue, genes, pick_tiles(curve, std::min(tiles, all_tiles), seed));
    const Index filled = sample.spots.layout.total_rows();
    if (tiles >= all_tiles && filled == 0)
      refuse("no spot has counts in the shared genes: {} is all zero there", tissue.files()[0].path);
    if (tiles >= all_tiles || 4 * filled >= 3 * wanted) return sample;
    tiles = divide_up(tiles * wanted, std::max(filled, wanted / 8));  // much of the slide is empty
  }
}

}  // namespace spotwise
