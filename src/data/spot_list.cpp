#include "data/spot_list.hpp"

#include <algorithm>

#include "base/host_tasks.hpp"

namespace spotwise {
namespace {

constexpr Index task_spots = 1 << 14;

std::array<std::uint64_t, 5> numbers_of(const Spot& spot) {
  return {static_cast<std::uint64_t>(spot.input_row), std::bit_cast<std::uint64_t>(spot.x),
          std::bit_cast<std::uint64_t>(spot.y), static_cast<std::uint32_t>(spot.slice),
          std::bit_cast<std::uint32_t>(spot.z)};
}

}  // namespace

SpotList::Block::Block(std::span<const Spot> spots) {
  const std::array first = numbers_of(spots[0]);
  std::array least = first;
  std::array most = first;
  std::array<std::uint64_t, num_fields> differing{};
  for (const Spot& spot : spots) {
    const std::array numbers = numbers_of(spot);
    for (int f = 0; f < num_fields; ++f) {
      least[f] = std::min(least[f], numbers[f]);
      most[f] = std::max(most[f], numbers[f]);
      differing[f] |= numbers[f] ^ first[f];
    }
  }
  std::uint32_t end = 0;
  for (int f = 0; f < num_fields; ++f) {
    const auto shift = static_cast<std::uint16_t>(std::countr_zero(differing[f]) % 64);
    const auto width = static_cast<std::uint16_t>((std::bit_width((most[f] - least[f]) >> shift) + 7) / 8);
    fields_[f] = {least[f], width > 0 ? UINT64_MAX >> (64 - 8 * width) : 0, end, width, shift};
    end += width * spots.size();
  }
  bytes_.resize(end + sizeof(std::uint64_t));
  for (int f = 0; f < num_fields; ++f) {
    const Field field = fields_[f];
    for (std::size_t i = 0; i < spots.size() && field.width > 0; ++i) {  // each word covers the surplus of the last
      const std::uint64_t word = (numbers_of(spots[i])[f] - field.least) >> field.shift;
      std::memcpy(&bytes_[field.start + i * field.width], &word, sizeof(word));
    }
  }
}

void SpotList::pack(Index first, const std::function<Spot(Index)>& spot_at) {
  blocks_.resize(divide_up(size_, block_spots));
  run_host_tasks({first - first % block_spots, size_}, task_spots, [&](Range some) {
    std::array<Spot, block_spots> spots;
    for_each_piece(some, block_spots, [&](Range block) {
      for (Index i = block.begin; i < block.end; ++i) spots[i - block.begin] = spot_at(i);
      blocks_[block.begin / block_spots] = Block(std::span(spots).first(block.size()));
    });
  });
}

void SpotList::append(Index count, const std::function<Spot(Index)>& make) {
  const Index before = size_;
  size_ += count;
  pack(before, [&](Index i) { return i < before ? (*this)[i] : make(i - before); });
}

void SpotList::append(std::span<const Spot> spots) {
  append(std::ssize(spots), [&](Index i) { return spots[i]; });
}

void SpotList::change(const std::function<void(Index, Spot&)>& edit) {
  pack(0, [&](Index i) {
    Spot spot = (*this)[i];
    edit(i, spot);
    return spot;
  });
}

std::vector<Spot> SpotList::read(Range places) const {
  std::vector<Spot> spots(places.size());
  run_host_tasks(places, task_spots, [&](Range some) {
    for (Index i = some.begin; i < some.end; ++i) spots[i - places.begin] = (*this)[i];
  });
  return spots;
}

}  // namespace spotwise
