#include "app/report/bin_tiles.hpp"

#include <Eigen/Core>
#include <fmt/format.h>
#include <libdeflate.h>

#include <algorithm>
#include <atomic>
#include <unordered_map>

#include "app/report/page.hpp"
#include "base/host_tasks.hpp"
#include "base/index.hpp"

namespace spotwise {
namespace {

constexpr Index tile_pixels = tile_side * tile_side;
constexpr Index most_tiles_across = Lattice::longest_side / tile_side;
constexpr Index bytes_of_key = 19;  // ["column,row",""],

/// A bin's pixel within its tile, as the digits before its LeadingType.
using Vote = std::uint32_t;
constexpr Vote share_levels = 16;
constexpr Vote type_levels = most_tiled_types + 1;
constexpr Vote pixel_unit = type_levels * share_levels;

/// Under the slice, row and column of their tile, likewise as one number.
using VotesByTile = std::unordered_map<Index, std::vector<Vote>>;

struct PackedTile {
  Index key;
  std::string text;
};

void cast_votes(Index slice, const SliceBins& own, std::span<const LeadingType> leaders, SmallIndex factor,
                VotesByTile& tiles) {
  const std::span<const Bin> bins = own.bins;
  auto tile = tiles.end();
  for (std::size_t n = 0; n < bins.size(); ++n) {
    const Index column = bins[n].column / factor;
    const Index row = bins[n].row / factor;
    const Index key = (slice * most_tiles_across + row / tile_side) * most_tiles_across + column / tile_side;
    if (tile == tiles.end() || tile->first != key) tile = tiles.try_emplace(key).first;
    tile->second.push_back(static_cast<Vote>(row % tile_side * tile_side + column % tile_side) * pixel_unit +
                           leaders[own.rows[n]]);
  }
}

/// Leaves all of a tile's votes on one rank. Collective.
VotesByTile join_ranks(const Communicator& comm, VotesByTile own) {
  if (comm.size() == 1) return own;
  Parcels<Vote> parcels(comm.size());  // the halves of each tile's key, the number of its votes, and then those
  for (auto& [key, votes] : own) {
    constexpr std::uint64_t golden = 0x9E3779B97F4A7C15;
    std::vector<Vote>& parcel = parcels[(key * golden >> 32) % comm.size()];
    parcel.insert(parcel.end(),
                  {static_cast<Vote>(key >> 32), static_cast<Vote>(key), static_cast<Vote>(votes.size())});
    parcel.insert(parcel.end(), votes.begin(), votes.end());
    votes = std::vector<Vote>();
  }
  VotesByTile joined;
  for (const std::vector<Vote>& parcel : comm.exchange(std::move(parcels))) {
    for (auto next = parcel.begin(); next != parcel.end(); next += 3 + next[2]) {
      std::vector<Vote>& votes = joined[Index{next[0]} << 32 | next[1]];
      votes.insert(votes.end(), next + 3, next + 3 + next[2]);
    }
  }
  return joined;
}

/// Leaves one vote a pixel: for the type with the highest sum of shares, with their mean.
void count_votes(std::vector<Vote>& votes) {
  std::ranges::sort(votes);
  std::size_t kept = 0;
  Index best = 0;
  for (std::size_t first = 0, last = 0; first < votes.size(); first = last) {
    const Vote choice = votes[first] / share_levels;
    Index sum = 0;  // of the sixteenths' middles, in thirty-seconds
    for (; last < votes.size() && votes[last] / share_levels == choice; ++last)
      sum += 2 * (votes[last] % share_levels) + 1;
    if (kept == 0 || votes[kept - 1] / pixel_unit != choice / type_levels) {
      ++kept;
    } else if (sum <= best) {
      continue;
    }
    best = sum;
    votes[kept - 1] = choice * share_levels + static_cast<Vote>(sum / (2 * (last - first)));
  }
  votes.resize(kept);
}

/// False if two votes have the same pixel.
bool paint(const std::vector<Vote>& votes, std::vector<std::uint8_t>& planes) {
  planes.assign(2 * tile_pixels, 0);
  for (const Vote vote : votes) {
    const Vote pixel = vote / pixel_unit;
    const Vote type = vote % pixel_unit / share_levels;
    if ((planes[pixel] | planes[tile_pixels + pixel]) != 0) return false;
    planes[pixel] = type % 256;
    planes[tile_pixels + pixel] = type / 256 * 4 + vote % share_levels * 4 / share_levels;
  }
  return true;
}

class TilePacker {
 public:
  TilePacker() {
    if (!compressor_) throw std::bad_alloc();
  }

  std::string pack(std::vector<Vote> votes) {
    if (!paint(votes, planes_)) {
      count_votes(votes);
      paint(votes, planes_);
    }
    packed_.resize(libdeflate_zlib_compress_bound(compressor_.get(), planes_.size()));
    packed_.resize(
        libdeflate_zlib_compress(compressor_.get(), planes_.data(), planes_.size(), packed_.data(), packed_.size()));
    return encode_bytes(packed_);
  }

 private:
  static constexpr int effort = 2;

  std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor_{
      libdeflate_alloc_compressor(effort), libdeflate_free_compressor};
  std::vector<std::uint8_t> planes_;
  std::vector<std::uint8_t> packed_;
};

/// This rank's tiles, unless all ranks' take over `most_bytes`. Collective.
std::optional<std::vector<PackedTile>> pack_tiles(const Communicator& comm, VotesByTile votes, Index most_bytes) {
  std::vector<PackedTile> tiles;
  for (const auto& tile : votes) tiles.push_back({tile.first, ""});
  std::atomic<Index> bytes = 0;
  run_host_tasks({0, std::ssize(tiles)}, 8, [&](Range part) {
    TilePacker packer;
    for (Index t = part.begin; t < part.end && bytes <= most_bytes; ++t) {
      tiles[t].text = packer.pack(std::move(votes.at(tiles[t].key)));
      bytes += std::ssize(tiles[t].text) + bytes_of_key;
    }
  });
  if (comm.sum(bytes) > most_bytes) return std::nullopt;
  return tiles;
}

/// Collective.
std::vector<Json> gather_tiles(const Communicator& comm, std::vector<PackedTile> own, Index slices, Index factor) {
  std::vector<Index> keys;
  std::vector<std::string> texts;
  for (PackedTile& tile : own) {
    keys.push_back(tile.key);
    texts.push_back(std::move(tile.text));
  }
  keys = comm.gather(std::move(keys));
  texts = comm.gather(texts);
  std::vector<PackedTile> tiles(keys.size());
  for (std::size_t t = 0; t < keys.size(); ++t) tiles[t] = {keys[t], std::move(texts[t])};
  std::ranges::sort(tiles, {}, &PackedTile::key);
  std::vector<Json> described(slices);
  for (auto& [key, text] : tiles) {
    Json& slice = described[key / most_tiles_across / most_tiles_across];
    if (slice.is_null()) slice = {{"factor", factor}, {"side", tile_side}};
    const std::string place =
        fmt::format("{},{}", key % most_tiles_across, key / most_tiles_across % most_tiles_across);
    slice["packed"].push_back(Json::array({place, std::move(text)}));
  }
  return described;
}

}  // namespace

LeadingType find_leader(std::span<const Real> fractions) {
  const Real most = Eigen::ArrayX<Real>::Map(fractions.data(), std::ssize(fractions)).maxCoeff();
  const auto type = static_cast<Vote>(std::find(fractions.begin(), fractions.end() - 1, most) - fractions.begin());
  const Real level = most > 0 ? std::min<Real>(most * share_levels, share_levels - 1) : 0;
  return (type + 1) * share_levels + static_cast<Vote>(level);
}

std::vector<Json> describe_tiles(const Communicator& comm, std::span<const LeadingType> leaders,
                                 const std::vector<SliceBins>& slices, Index most_bytes) {
  const Index count = std::ssize(slices);
  for (SmallIndex factor = 1; factor <= most_tile_factor; ++factor) {
    VotesByTile votes;
    for (Index s = 0; s < count; ++s) {
      if (slices[s].square_side > factor) cast_votes(s, slices[s], leaders, factor, votes);
    }
    if (auto tiles = pack_tiles(comm, join_ranks(comm, std::move(votes)), most_bytes))
      return gather_tiles(comm, std::move(*tiles), count, factor);
  }
  return std::vector<Json>(count);
}

}  // namespace spotwise
