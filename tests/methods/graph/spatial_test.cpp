#include <algorithm>
#include <set>

#include "methods/graph/curve_order.hpp"
#include "methods/graph/spatial_edges.hpp"
#include "support.hpp"

namespace spotwise::test {
namespace {

using Pairs = std::set<std::pair<Index, Index>>;

Shared<Spot> order(const Communicator& comm, const std::vector<Spot>& spots) {
  const Range share = even_part(std::ssize(spots), comm.size(), comm.rank());
  const Curve curve =
      order_along_curve(comm, {0, comm.size()}, SpotList(std::span(spots).subspan(share.begin, share.size())), 3);
  return {curve.layout, curve.own.load()};
}

/// Three interleaved slices over one area: a grid with many ties, a scatter with a far outlier, and one with a pile of
/// spots at the origin and some without a position.
std::vector<Spot> awkward_tissue(Index count) {
  const Table noise = random_table(count, 2, 1, 0, 60);
  std::vector<Spot> spots;
  for (Index i = 0; i < count; ++i) {
    Spot& spot = spots.emplace_back(Spot{i, noise(i, 0), noise(i, 1), static_cast<SmallIndex>(i % 3)});
    const auto [row, column] = std::div(i / 3, Index{50});
    if (spot.slice == 0) spot = {i, 2.0 * static_cast<double>(column), 2.0 * static_cast<double>(row), 0};
    if (i == 1) spot.x = 1e7;
    if (spot.slice == 2 && i % 7 == 0) spot.x = spot.y = 0;
    if (spot.slice == 2 && i % 11 == 0) spot.unplace();
  }
  return spots;
}

Pairs brute_force_edges(const std::vector<Spot>& spots, const std::vector<double>& pitches,
                        SpatialEdgeOptions options) {
  Pairs edges;
  for (Index i = 0; i < std::ssize(spots); ++i) {
    std::vector<std::pair<double, Index>> near;
    const double radius = options.longest_pitches * pitches[spots[i].slice];
    for (Index j = 0; j < std::ssize(spots); ++j) {
      const double dx = spots[i].x - spots[j].x;
      const double dy = spots[i].y - spots[j].y;
      if (i != j && spots[i].slice == spots[j].slice && dx * dx + dy * dy <= radius * radius)
        near.emplace_back(dx * dx + dy * dy, j);
    }
    std::ranges::sort(near);
    for (Index n = 0; n < std::min(options.neighbours, std::ssize(near)); ++n) {
      if (near[n].first > 0) edges.emplace(i, near[n].second);
    }
  }
  return edges;
}

TEST(Hilbert, VisitsEveryCellByStepsToANeighbour) {
  for (const int shift : {0, 13, 27}) {
    std::vector<std::pair<std::uint64_t, int>> cells(1024);
    for (int cell = 0; cell < 1024; ++cell) {
      cells[cell] = {hilbert_distance(unsigned(cell / 32) << shift, unsigned(cell % 32) << shift) >> 2 * shift, cell};
    }
    std::ranges::sort(cells);
    for (std::size_t i = 1; i < cells.size(); ++i) {
      EXPECT_EQ(cells[i].first, i);
      const int a = cells[i].second;
      const int b = cells[i - 1].second;
      EXPECT_EQ(std::abs(a / 32 - b / 32) + std::abs(a % 32 - b % 32), 1);
    }
  }
}

TEST(CurveOrder, IsTheSameOnAnyRanksAndFromAnyInputOrder) {
  std::vector<Spot> spots = awkward_tissue(1000);
  const std::vector<Spot> serial = order(Communicator(), spots).own;
  EXPECT_TRUE(std::ranges::is_sorted(serial, {}, &Spot::slice));
  std::ranges::shuffle(spots, std::mt19937(1));
  const Shared<Spot> shared = order(world(), spots);
  EXPECT_EQ(std::ssize(shared.own), shared.layout.own_rows());
  EXPECT_TRUE(std::ranges::equal(world().gather_all(shared.own), serial, {}, &Spot::input_row, &Spot::input_row));
}

TEST(SpatialEdges, MatchABruteForceSearch) {
  for (const Index count : {2, 200, 7000}) {
    const Shared<Spot> curve = order(world(), awkward_tissue(count));
    const std::vector<double> pitches = slice_pitches(as_curve(curve), 3);
    EXPECT_TRUE(count == 2 ? std::isnan(pitches[0]) : pitches[0] == 2);
    for (const SpatialEdgeOptions options : {SpatialEdgeOptions{6, 1.5}, SpatialEdgeOptions{3, 4}}) {
      Pairs found;
      for (const auto& [from, to] : world().gather_all(spatial_edges(curve, slice_frames(curve, 3), options)))
        found.emplace(from, to);
      EXPECT_TRUE(found == brute_force_edges(world().gather_all(curve.own), pitches, options));
      EXPECT_TRUE(count == 2 || std::ssize(found) > count);
    }
  }
}

/// The share of the spots that are linked to at least four others of their own height.
double share_linked_within_sections(const std::vector<Spot>& spots) {
  const Shared<Spot> curve = order(world(), spots);
  const std::vector<Spot> all = world().gather_all(curve.own);
  std::vector<int> links(all.size());
  for (const auto& [from, to] : world().gather_all(spatial_edges(curve, slice_frames(curve, 3), {})))
    links[from] += all[from].z == all[to].z ? 1 : 0;
  return static_cast<double>(std::ranges::count_if(links, [](int count) { return count >= 4; })) /
         static_cast<double>(all.size());
}

TEST(SpatialEdges, StayWithinStackedSectionsHoweverCloseAndShifted) {
  for (const int sections : {2, 9}) {
    for (const double shift : {0.0, 0.37}) {
      for (const Real gap : {0.01F, 0.1F, 0.6F}) {
        std::vector<Spot> spots;
        for (int i = 0; i < 900 * sections; ++i) {
          const auto [section, place] = std::div(i, 900);
          const auto [row, column] = std::div(place, 30);
          spots.push_back({i, column + shift * (section % 2), row + 0.0, 0, gap * static_cast<Real>(section)});
        }
        EXPECT_GT(share_linked_within_sections(spots), 0.85) << sections << " " << shift << " " << gap;
      }
    }
  }
}

TEST(SpatialEdges, TakeNoSectionsFromThePlanesOfOneLayerOfCells) {
  const Table noise = random_table(3000, 2, 1, 0, 60);
  std::vector<Spot> spots(noise.rows);
  for (Index i = 0; i < noise.rows; ++i) spots[i] = {i, noise(i, 0), noise(i, 1), 0, 0.01F * static_cast<Real>(i % 5)};
  EXPECT_LT(share_linked_within_sections(spots), 0.05);
}

}  // namespace
}  // namespace spotwise::test
