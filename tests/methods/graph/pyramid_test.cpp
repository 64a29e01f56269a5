#include "methods/graph/pyramid.hpp"

#include "base/parallel/for_each.hpp"
#include "support.hpp"

namespace spotwise::test {
namespace {

/// Each spot's near sums, and then its far ones.
Table read_all(const PyramidSums& sums, Index spots) {
  const Index width = num_columns(sums.small);
  const Matrix both = allocate_matrix("both", spots, 2 * width);
  for_each_row(
      "read", spots, SPOTWISE_ROW_LAMBDA(lanes, i) { sums.read(lanes, i, row_of(both, i), row_of(both, i) + width); });
  return to_host(both);
}

double spline(double distance) {
  distance = std::abs(distance);
  return (distance < 0.5 ? 0.75 - distance * distance : std::pow(std::max(1.5 - distance, 0.0), 2) / 2) / 0.75;
}

/// Two slices that overlap, on a grid of pitch 7 with holes. Some spots have no place.
std::vector<Spot> make_spots() {
  std::vector<Spot> spots;
  const Table chance = random_table(1, 1200, 1, 0, 1);
  for (Index n = 0; n < 1200; ++n) {
    const auto [row, column] = std::div(n % 600, Index{30});
    if (n % 600 > 0 && chance(0, n) < 0.2) continue;
    spots.push_back({0, 100 + 7.0 * static_cast<double>(column), 7.0 * static_cast<double>(row) - 50, n < 600 ? 0 : 1});
    if (n % 97 == 5) spots.back().unplace();
  }
  return spots;
}

TEST(Pyramid, MatchesTheSerialVersionAndHasTheSameBitsOnAnyRanks) {
  constexpr Index width = 19;
  const std::vector<Spot> all = make_spots();
  const Index count = std::ssize(all);
  const Table rows = random_table(count, width, 2, 0, 1);
  for (const double side : {1.3, 4.0}) {
    const Table expected = tabulate(count, 2 * width, [&](Index i, Index j) {
      const double square = j < width ? side : 3 * side;
      const auto weight = [&](double own, double other) {
        return spline((own / 7 + 0.3183) / square - std::floor((other / 7 + 0.3183) / square) - 0.5);
      };
      double sum = 0;
      for (Index n = 0; n < count && all[i].placed(); ++n) {
        if (!all[n].placed() || all[n].slice != all[i].slice) continue;
        sum += weight(all[i].x - 100, all[n].x - 100) * weight(all[i].y + 50, all[n].y + 50) * rows(n, j % width);
      }
      return sum;
    });
    const auto pooled = [&](const Communicator& comm) {
      const Layout layout(comm, count);
      const Shared<Spot> spots{layout, {all.begin() + layout.own().begin, all.begin() + layout.own().end}};
      Pyramid pyramid(comm, plan_pyramid(spots, slice_frames(spots, 2), side));
      return read_all(pyramid.pool(to_device("rows", rows_in(rows, layout.own()))), layout.own_rows());
    };
    const Range own = Layout(world(), count).own();
    for_each_simd_width([&] {
      const Table found = pooled(world());
      EXPECT_TRUE(close(found, rows_in(expected, own), 1e-4));
      EXPECT_EQ(found.values, rows_in(pooled(Communicator()), own).values);
    });
  }
}

}  // namespace
}  // namespace spotwise::test
