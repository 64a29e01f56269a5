#include "app/report/bin_tiles.hpp"

#include <boost/archive/iterators/binary_from_base64.hpp>
#include <boost/archive/iterators/transform_width.hpp>

#include <numeric>

#include "formats/codecs.hpp"
#include "support.hpp"

namespace spotwise {
namespace {

constexpr SmallIndex side = 200;
constexpr Index types = 300;  // more than a byte holds
constexpr Index plenty = 1'000'000;

/// The type and the quarter of its share, under the column and the row.
using Pixels = std::map<std::pair<Index, Index>, std::pair<Index, Index>>;

struct Leader {
  Bin bin;
  Index type;
  double share;  ///< The middle of a sixteenth, which is as exact as a vote.
};

std::vector<Leader> random_leaders() {
  std::mt19937 random(1);
  std::vector<Leader> leaders;
  for (SmallIndex i = 0; i < side * side; ++i) {
    const Index type = std::array{0, 1, 254, 255, 299}[random() % 5];
    if (random() % 3 > 0)
      leaders.push_back({{i % side, i / side}, type, (static_cast<double>(random() % 16) + 0.5) / 16});
  }
  std::ranges::shuffle(leaders, random);
  return leaders;
}

/// Of the second of two slices, on the root.
Json describe(const Communicator& comm, const std::vector<Leader>& leaders, Index square_side, Index most_bytes) {
  const Range own = even_part(std::ssize(leaders), comm.size(), comm.rank());
  Table fractions(own.size(), types);
  std::vector<Bin> bins;
  std::vector<LeadingType> found;
  for (Index i = 0; i < own.size(); ++i) {
    const auto& [bin, type, share] = leaders[own.begin + i];
    std::fill_n(&fractions(i, 0), types, (1 - share) / (types - 1));
    fractions(i, type) = static_cast<Real>(share);
    bins.push_back(bin);
    found.push_back(find_leader(fractions.row(i)));
  }
  std::vector<SmallIndex> rows(bins.size());
  std::iota(rows.begin(), rows.end(), 0);
  return describe_tiles(comm, found, {{}, {bins, rows, square_side}}, most_bytes)[1];
}

Pixels read_pixels(const Json& tiles) {
  namespace iterators = boost::archive::iterators;
  using Decoder = iterators::transform_width<iterators::binary_from_base64<const char*>, 8, 6>;
  Pixels pixels;
  for (const Json& tile : tiles.at("packed")) {
    const std::string place = tile[0];
    const std::string text = tile[1];
    const std::string packed(Decoder(text.data()), Decoder(text.data() + text.size()));
    const std::string planes = unpack(Codec::zlib, packed).value_or("");
    const Index left = tile_side * std::stoi(place);
    const Index top = tile_side * std::stoi(place.substr(place.find(',') + 1));
    for (Index i = 0; i < tile_side * tile_side; ++i) {
      const auto rest = static_cast<std::uint8_t>(planes.at(tile_side * tile_side + i));
      const Index type = rest / 4 * 256 + static_cast<std::uint8_t>(planes[i]) - 1;
      if (type >= 0) pixels[{left + i % tile_side, top + i / tile_side}] = {type, rest % 4};
    }
  }
  return pixels;
}

Pixels plain_pixels(const std::vector<Leader>& leaders, Index factor) {
  std::map<std::pair<Index, Index>, std::map<Index, std::pair<double, double>>> tallies;  // sums of shares, and bins
  for (const auto& [bin, type, share] : leaders) {
    auto& [sum, count] = tallies[{bin.column / factor, bin.row / factor}][type];
    sum += share;
    ++count;
  }
  Pixels pixels;
  for (const auto& [place, by_type] : tallies) {
    const auto& [type, tally] =
        *std::ranges::max_element(by_type, {}, [](const auto& one) { return one.second.first; });
    pixels[place] = {type, static_cast<Index>(4 * tally.first / tally.second)};
  }
  return pixels;
}

TEST(BinTiles, AreCoarsenedByTheLeastFactorThatFitsOnAnyRanks) {
  const std::vector<Leader> leaders = random_leaders();
  Index most_bytes = plenty;
  for (const Index factor : {1, 2, 3}) {
    const Json alone = describe(Communicator(), leaders, 4, most_bytes);
    const Json shared = describe(test::world(), leaders, 4, most_bytes);
    EXPECT_TRUE(shared == (test::world().is_root() ? alone : Json()));
    EXPECT_EQ(alone.at("factor"), factor);
    EXPECT_TRUE(read_pixels(alone) == plain_pixels(leaders, factor)) << factor;
    const Index bytes = std::ssize(alone.at("packed").dump());
    EXPECT_EQ(describe(Communicator(), leaders, 4, bytes + 100).at("factor"), factor);
    most_bytes = bytes - 2;  // less its brackets
  }
  EXPECT_TRUE(describe(test::world(), leaders, 4, most_bytes).is_null());
}

TEST(BinTiles, AreLeftOutIfTheSquaresAreSingleBins) {
  EXPECT_TRUE(describe(test::world(), random_leaders(), 1, plenty).is_null());
}

}  // namespace
}  // namespace spotwise
