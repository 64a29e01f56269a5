#include "formats/text/rows_by_name.hpp"

#include <cstring>

#include "base/host_arrays.hpp"
#include "base/random.hpp"

namespace spotwise {

RowsByName::RowsByName(const NameReader& read, Range rows, KeyOf key_of)
    : key_of_(key_of), slots_(rows.size() * 3 / 2 + 1), checks_(rows.size()) {
  for_each_name_piece(read, rows, [&](Index first, const std::vector<std::string>& names) {
    const std::vector<Hashes> hashes = transformed(names, [&](const std::string& name) { return hash(name); });
    for (Index i = 0; i < std::ssize(hashes); ++i) {
      constexpr Index ahead = 16;
      if (i + ahead < std::ssize(hashes)) __builtin_prefetch(&slots_[first_slot(hashes[i + ahead])]);
      Slot& slot = slots_[slot_of(hashes[i])];
      if (slot.row != none) {
        namesakes_.resize(rows.size(), none);
        namesakes_[first + i] = slot.row;
      }
      slot = {static_cast<std::uint32_t>(hashes[i].place), static_cast<SmallIndex>(first + i)};
      checks_[first + i] = hashes[i].check;
    }
  });
}

RowsByName::Hashes RowsByName::hash(std::string_view name) const {
  const std::string key = key_of_(name);
  Hashes hashes{Random::mix(key.size() + 1), Random::mix(~key.size())};
  const auto take = [&](std::uint64_t word) {
    hashes = {Random::mix(hashes.place ^ word), Random::mix(hashes.check + word)};
  };
  std::uint64_t word = 0;
  std::size_t at = 0;
  for (; at + sizeof(word) <= key.size(); at += sizeof(word)) {
    std::memcpy(&word, &key[at], sizeof(word));
    take(word);
  }
  for (word = 0; at < key.size(); ++at) word = word << 8 | static_cast<unsigned char>(key[at]);
  take(word);
  return hashes;
}

std::size_t RowsByName::first_slot(const Hashes& name) const { return (name.place >> 32) * slots_.size() >> 32; }

std::size_t RowsByName::slot_of(const Hashes& name) const {
  for (std::size_t at = first_slot(name);; at = at + 1 < slots_.size() ? at + 1 : 0) {
    const Slot& slot = slots_[at];
    if (slot.row == none || (slot.tag == static_cast<std::uint32_t>(name.place) && checks_[slot.row] == name.check))
      return at;
  }
}

SmallIndex RowsByName::find(std::string_view name) const {
  const Hashes hashes = hash(name);
  // Most tables are in the rows' own order, and then no slot need be fetched from memory.
  const SmallIndex next = last_found_ + 1;
  const bool is_next = namesakes_.empty() && next < std::ssize(checks_) && checks_[next] == hashes.check;
  const SmallIndex row = is_next ? next : slots_[slot_of(hashes)].row;
  if (row != none) last_found_ = row;
  return row;
}

}  // namespace spotwise
