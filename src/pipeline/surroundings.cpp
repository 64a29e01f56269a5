#include "pipeline/surroundings.hpp"

#include "base/math.hpp"
#include "base/parallel/for_each.hpp"
#include "methods/graph/graph_operator.hpp"
#include "methods/graph/pyramid.hpp"
#include "methods/graph/tile_rows.hpp"

namespace spotwise {
namespace {

/// Cells lie less evenly than spots, so the GCN's edges leave them few neighbours, and these take their place.
constexpr SpatialEdgeOptions wider_edges{.neighbours = 6, .longest_pitches = 3};
constexpr Index fewest_mean_links = 5;
constexpr double ring_side = 0.8;  ///< Of the pyramid's small squares, in cell widths.

void zero_blanks(const Matrix& fractions) {
  for_each_row(
      "spotwise::pipeline::zero_blanks", num_rows(fractions), SPOTWISE_ROW_LAMBDA(lanes, i) {
        Real* row = row_of(fractions, i);
        if (!(row[0] >= 0)) lanes.each(num_columns(fractions), [=](Index k) { row[k] = 0; });
      });
}

/// So that a spot counts about as much as each of its neighbours.
void weigh_own_and_near(const Matrix& own, const Matrix& near, const Matrix& wide) {
  for_each_row(
      "spotwise::pipeline::weigh_own_and_near", num_rows(own), SPOTWISE_ROW_LAMBDA(lanes, i) {
        lanes.each(num_columns(own), [&](Index k) { wide(i, k) = near(i, k) + own(i, k) / 8; });
      });
}

/// `inner` becomes what `outer` has beyond it.
void read_rings(const PyramidSums& sums, const Matrix& inner, const Matrix& outer) {
  for_each_row(
      "spotwise::pipeline::read_rings", num_rows(inner), SPOTWISE_ROW_LAMBDA(lanes, i) {
        Real* near = row_of(inner, i);
        Real* far = row_of(outer, i);
        sums.read(lanes, i, near, far);
        lanes.each(num_columns(inner), [=](Index k) { near[k] = larger(far[k] - near[k], Real{0}); });
      });
}

/// Scales the rows of `near` to 1, and turns those of `wide` into the niches' points.
void normalise(const Matrix& own, const Matrix& near, const Matrix& wide) {
  const Index types = num_columns(own);
  for_each_row(
      "spotwise::pipeline::normalise_surroundings", num_rows(own), SPOTWISE_ROW_LAMBDA(lanes, i) {
        const auto per_total = [&](const Real* row) {
          const Real total = lanes.sum(types, [=](Index k) { return row[k]; });
          return total > 0 ? 1 / total : 0;
        };
        Real* inner = row_of(near, i);
        Real* outer = row_of(wide, i);
        const Real per_inner = per_total(inner);
        const Real per_outer = per_total(row_of(own, i)) > 0 ? per_total(outer) : NAN;
        lanes.each(types, [=](Index k) {
          inner[k] *= per_inner;
          outer[k] = sqrtf(per_outer * outer[k]);
        });
      });
}

void show_tile(const Tile& tile, const Matrix& own, const Matrix& near, const Matrix& points, NicheFinder& niches) {
  std::array<Table, 3> pieces;
  tile.for_each_core_piece(piece_rows(num_columns(own)), [&](std::span<const SmallIndex> listed) {
    const std::vector<SmallIndex> paired = niches.pick_paired(tile, listed);
    niches.add_pairs(tile, paired, copy_out(own, paired, pieces[0]), copy_out(near, paired, pieces[1]));
    tile.spots.layout.comm().together([&] { niches.add_points(tile, listed, copy_out(points, listed, pieces[2])); });
  });
}

RowStore put_on_curve(const Layout& input, const RowStore& values, const PlacedCurve& curve, const Workspace& space) {
  const Index length = piece_rows(values.columns());
  RowShuffle shuffle(curve.spots().layout, values.columns(), length, space);
  Table piece;
  for_each_own_piece(input, length, [&](Range rows) {
    shuffle.send(values.read(rows, piece).values.data(), std::span(curve.nodes()).subspan(rows.begin, rows.size()));
  });
  return std::move(shuffle).take_all();
}

}  // namespace

Surroundings::Surroundings(const TissueReader& tissue, const Estimates& estimates, const Model& model, Workspace space,
                           std::shared_ptr<PlacedCurve> curve)
    : tissue_(tissue), estimates_(estimates), model_(model), space_(std::move(space)), curve_(std::move(curve)) {}

void Surroundings::place(bool with_empty_spots) {
  const std::span<const Real> totals = with_empty_spots ? std::span<const Real>() : estimates_.total_counts;
  const Index left_out = tissue_.layout().comm().sum(std::ranges::count(totals, 0));
  if (curve_ && curve_->left_out() == left_out) return;
  curve_.reset();
  Curve spots = order_spots(tissue_);
  std::vector<SmallIndex> nodes = find_nodes(spots, tissue_.layout());
  curve_ = std::make_shared<PlacedCurve>(std::move(spots), std::move(nodes), std::ssize(tissue_.slices()), totals);
}

SpatialEdgeOptions Surroundings::choose_edges() {
  const Layout& input = tissue_.layout();
  // Links between heights would hide how few a spot has to its sides.
  const auto is_raised = [](const Spot& spot) { return spot.z != 0; };
  if (input.comm().sum(std::ranges::count_if(tissue_.own_spots(), is_raised)) > 0) return wider_edges;
  const Index links = curve_->count_links(model_.settings.spatial, space_.tile_rows(std::ssize(estimates_.types)));
  return links >= fewest_mean_links * (input.total_rows() - curve_->left_out()) ? model_.settings.spatial : wider_edges;
}

void Surroundings::work_through(bool in_rings, NicheFinder* niches, RowShuffle* near_cells) {
  const Index types = std::ssize(estimates_.types);
  const double side = ring_side * model_.cell_width;
  const SpatialEdgeOptions edges = in_rings ? SpatialEdgeOptions() : choose_edges();
  const Tiling tiles(curve_->spots(), curve_->frames(), space_.tile_rows(types),
                     in_rings ? pyramid_reach(side) : graph_reach(edges, 2));
  RowStore on_curve = put_on_curve(tissue_.layout(), estimates_.values, *curve_, space_);
  for (Index number = 0; number < tiles.size(); ++number) {
    const Tile tile = tiles.cut(number);
    const Layout& layout = tile.spots.layout;
    const Matrix own = allocate_matrix("spotwise::pipeline::own_fractions", layout.own_rows(), types);
    load_tile(tiles, tile, on_curve, own);
    zero_blanks(own);
    const Matrix near = allocate_matrix("spotwise::pipeline::near", layout.own_rows(), types);
    const Matrix wide = allocate_matrix("spotwise::pipeline::wide", layout.own_rows(), types);
    if (in_rings) {
      read_rings(Pyramid(layout.comm(), plan_pyramid(tile.spots, curve_->frames(), side)).pool(own), near, wide);
    } else {
      GraphOperator mean(layout, curve_->link(tile, edges), model_.settings.graph_operator);
      mean.apply(own, near);
      weigh_own_and_near(own, near, wide);
      mean.add(near, wide);
    }
    normalise(own, near, wide);
    if (niches != nullptr) show_tile(tile, own, near, wide, *niches);
    if (near_cells != nullptr) send_core(tile, near, *near_cells);
  }
}

void Surroundings::show_to(NicheFinder& niches) {
  place(false);
  work_through(model_.has_fine_bins(), &niches, nullptr);
}

RowStore Surroundings::find_near_cells(NicheFinder* niches) {
  const bool apart = niches != nullptr && model_.has_fine_bins();
  if (apart) show_to(*niches);
  place(true);
  const Index types = std::ssize(estimates_.types);
  RowShuffle near(tissue_.layout(), types, piece_rows(types), space_);
  work_through(false, apart ? nullptr : niches, &near);
  return std::move(near).take_all();
}

}  // namespace spotwise
