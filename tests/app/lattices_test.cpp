#include "app/report/lattices.hpp"

#include <numeric>

#include "support.hpp"

namespace spotwise {
namespace {

using Place = std::array<double, 2>;
using Placing = std::function<Place(double column, double row)>;

struct Tissue2d {
  std::vector<Bin> bins;
  std::vector<Spot> spots;
};

/// So many of the points of a grid, in no order.
Tissue2d lay_bins(SmallIndex side, double filled, const Placing& place) {
  std::mt19937 random(1);
  Tissue2d tissue;
  for (SmallIndex i = 0; i < side * side; ++i) {
    if (std::bernoulli_distribution(filled)(random)) tissue.bins.push_back({i % side, i / side});
  }
  std::ranges::shuffle(tissue.bins, random);
  for (const auto& [column, row] : tissue.bins) {
    const auto [x, y] = place(column, row);
    tissue.spots.push_back({std::ssize(tissue.spots), x, y});
  }
  return tissue;
}

/// Of this rank's even part of the spots.
std::optional<Lattice> find_lattice(const Communicator& comm, const Tissue2d& tissue) {
  const Range own = even_part(std::ssize(tissue.spots), comm.size(), comm.rank());
  std::vector<SmallIndex> placed(own.size());
  std::iota(placed.begin(), placed.end(), static_cast<SmallIndex>(own.begin));
  return find_lattices(comm, SpotList(tissue.spots), {{}, placed})[1];
}

/// The bins must be the true ones but for a shift, lie within `tolerance` of their spots, and be a lone rank's.
void expect_found(const Tissue2d& tissue, double tolerance) {
  const Lattice alone = find_lattice(Communicator(), tissue).value_or(Lattice());
  const Lattice shared = find_lattice(test::world(), tissue).value_or(Lattice());
  const std::vector<Bin> bins = test::world().gather_all(shared.bins);
  EXPECT_EQ(std::tie(shared.origin, shared.across, shared.down), std::tie(alone.origin, alone.across, alone.down));
  EXPECT_EQ(bins.size(), tissue.bins.size());
  Index wrong = 0;
  double furthest = 0;
  for (std::size_t i = 0; i < bins.size(); ++i) {
    const auto [column, row] = bins[i];
    const bool shifted = column - tissue.bins[i].column == bins[0].column - tissue.bins[0].column &&
                         row - tissue.bins[i].row == bins[0].row - tissue.bins[0].row;
    wrong += shifted && Range{0, shared.columns}.contains(column) && Range{0, shared.rows}.contains(row) ? 0 : 1;
    const auto at = [&](int axis) {
      return shared.origin[axis] + column * shared.across[axis] + row * shared.down[axis];
    };
    furthest = std::max(furthest, std::hypot(at(0) - tissue.spots[i].x, at(1) - tissue.spots[i].y));
  }
  EXPECT_EQ(wrong, 0);
  EXPECT_LT(furthest, tolerance);
}

Place plainly(double column, double row) { return {column, row}; }

TEST(Lattices, AreFoundHoweverManyBinsAreMissing) {
  for (const double filled : {1.0, 0.5, 0.1, 0.02}) {
    SCOPED_TRACE(filled);
    expect_found(lay_bins(400, filled, [](double c, double r) { return Place{1e6 + 0.3 * c, 0.3 * r - 77.7}; }), 1e-4);
  }
}

TEST(Lattices, MayBeTurnedAndRoundedToPixels) {
  for (const double angle : {0.004, -0.7}) {
    const double along = 7.3 * std::cos(angle);
    const double aside = 7.3 * std::sin(angle);
    const auto place = [&](double c, double r) {
      return Place{std::round(along * c - aside * r), std::round(aside * c + along * r)};
    };
    expect_found(lay_bins(300, 0.7, place), 0.8);
  }
}

TEST(Lattices, MayHavePerspective) {
  const auto place = [](double c, double r) { return Place{c / (1 + 5e-6 * c), r / (1 + 5e-6 * c)}; };
  expect_found(lay_bins(1000, 0.05, place), 2.5);
}

TEST(Lattices, AreNotFoundInOtherSpots) {
  std::mt19937 random(2);
  const auto anywhere = [&] { return std::uniform_real_distribution(0.0, 1.0)(random); };
  const std::map<std::string, Placing> others{
      {"hexagons",
       [](double c, double r) {
         return Place{c + std::fmod(r, 2) / 2, r * std::sqrt(0.75)};
       }},
      {"oblongs",
       [](double c, double r) {
         return Place{c, 1.15 * r};
       }},
      {"cells",
       [&](double c, double r) {
         return Place{c + anywhere(), r + anywhere()};
       }},
      {"cells at whole pixels",
       [&](double c, double r) {
         return Place{std::round(20 * c + 12 * anywhere()), std::round(20 * r + 12 * anywhere())};
       }},
      {"two grids",
       [](double c, double r) {
         return Place{c < 50 ? c : c + 200.5, r};
       }},
      {"a far stray",
       [](double c, double r) {
         return Place{c + r == 0 ? 1e90 : c, r};
       }},
      {"one place", [](double, double) {
         return Place{3, 4};
       }}};
  for (const auto& [name, place] : others) EXPECT_FALSE(find_lattice(test::world(), lay_bins(100, 1, place))) << name;
}

TEST(Lattices, NeedTwoThousandSpots) {
  EXPECT_FALSE(find_lattice(test::world(), lay_bins(44, 1, plainly)));
  EXPECT_TRUE(find_lattice(test::world(), lay_bins(45, 1, plainly)));
}

}  // namespace
}  // namespace spotwise
