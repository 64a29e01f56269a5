#include "data/spot_list.hpp"

#include "support.hpp"

namespace spotwise {
namespace {

bool have_same_bits(const Spot& a, const Spot& b) {
  using Bits = std::array<std::byte, sizeof(Spot)>;
  return std::bit_cast<Bits>(a) == std::bit_cast<Bits>(b);
}

/// Runs of bins, of scattered spots, and of any bits at all.
std::vector<Spot> mixed_spots(Index count, std::mt19937_64& random) {
  std::vector<Spot> spots;
  std::normal_distribution<double> scatter(0, 1000);
  for (Index i = 0; i < count; ++i) {
    const auto [row, column] = std::div(i, Index{37});
    const std::array kinds{Spot{i, 2.0 * static_cast<double>(column), -2.0 * static_cast<double>(row), 1},
                           Spot{count - i, scatter(random), i % 50 == 0 ? NAN : scatter(random), 0, 0.5F},
                           std::bit_cast<Spot>(std::array{random(), random(), random(), random()})};
    spots.push_back(kinds[i / 1300 % kinds.size()]);
  }
  return spots;
}

TEST(SpotList, KeepsEveryBitHoweverItIsFilledAndChanged) {
  std::mt19937_64 random(1);
  for (const Index count : {0, 1, 511, 512, 513, 40'000}) {
    std::vector<Spot> spots = mixed_spots(count, random);
    SpotList list;
    while (list.size() < count) {
      const Index more = std::uniform_int_distribution<Index>(0, count - list.size())(random);
      list.append(std::span(spots).subspan(list.size(), more));
    }
    EXPECT_TRUE(std::ranges::equal(list, spots, have_same_bits));
    const auto edit = [](Index place, Spot& spot) {
      if (place % 7 == 0) spot.unplace();
    };
    list.change(edit);
    for (Index i = 0; i < count; ++i) edit(i, spots[i]);
    EXPECT_TRUE(std::ranges::equal(list.read({count / 3, count}), std::span(spots).subspan(count / 3), have_same_bits));
  }
}

}  // namespace
}  // namespace spotwise
