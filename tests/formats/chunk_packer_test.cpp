#include "formats/hdf5/chunk_packer.hpp"

#include <gtest/gtest.h>
#include <zlib.h>

#include <bit>
#include <random>

namespace spotwise {
namespace {

std::vector<std::uint32_t> unpack(const std::vector<std::uint8_t>& packed, std::size_t count) {
  std::vector<std::uint8_t> planes(sizeof(Real) * count);
  uLongf size = planes.size();
  EXPECT_EQ(uncompress(planes.data(), &size, packed.data(), packed.size()), Z_OK);
  std::vector<std::uint32_t> words(count);
  for (std::size_t e = 0; e < size; ++e) words[e % count] |= std::uint32_t{planes[e]} << 8 * (e / count);
  return words;
}

TEST(ChunkPacker, ZlibReadsAnyBitsBack) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<std::uint32_t> words(1 + random() % (trial % 10 == 0 ? 100'000 : 2000));
    const std::uint32_t longest_gap = 1 + random() % 700;
    const std::uint32_t mask = trial % 2 == 0 ? ~0U : random();
    for (std::size_t e = 0; e < words.size(); e += 1 + (trial % 3 == 0 ? 0 : random() % longest_gap))
      words[e] = random() >> random() % 32 & mask;
    const std::span values(reinterpret_cast<const Real*>(words.data()), words.size());
    ASSERT_EQ(unpack(pack_chunk(values), words.size()), words) << trial;
  }
}

TEST(ChunkPacker, RoundedFractionsShrinkToAQuarter) {
  std::mt19937 random(2);
  std::vector<Real> values(100'000);
  for (Real& value : values) value = static_cast<Real>(std::geometric_distribution(0.2)(random)) / (1 << 14);
  EXPECT_LT(pack_chunk(values).size(), values.size());
}

}  // namespace
}  // namespace spotwise
