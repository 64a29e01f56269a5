#pragma once
#include <cstdint>
#include <string_view>

#include "data/name_pieces.hpp"
#include "data/names.hpp"

namespace spotwise {

/// Finds rows by their names' keys, in 20 bytes a row. It keeps two hashes in place of each name, and the chance that
/// it takes one name for another is about 2⁻⁶⁴ a search. It serves one thread.
class RowsByName {
 public:
  using KeyOf = std::string (*)(std::string_view);
  static constexpr SmallIndex none = -1;

  /// The `rows` are numbered from zero here.
  RowsByName(const NameReader& read, Range rows, KeyOf key_of = name_key);

  /// The last row of that name, or none.
  [[nodiscard]] SmallIndex find(std::string_view name) const;
  [[nodiscard]] bool contains(std::string_view name) const { return find(name) != none; }

  /// Calls `visit(row)` for each row of that name.
  template <class Visit>
  void for_each_row(std::string_view name, const Visit& visit) const {
    for (SmallIndex row = find(name); row != none; row = namesakes_.empty() ? none : namesakes_[row]) visit(Index{row});
  }

 private:
  struct Hashes {
    std::uint64_t place;  ///< Its high bits choose the slot, and its low ones are the tag.
    std::uint64_t check;
  };
  struct Slot {
    std::uint32_t tag = 0;
    SmallIndex row = none;
  };

  [[nodiscard]] Hashes hash(std::string_view name) const;
  [[nodiscard]] std::size_t first_slot(const Hashes& name) const;
  /// The slot of that name, or else the empty one that it would take.
  [[nodiscard]] std::size_t slot_of(const Hashes& name) const;

  KeyOf key_of_;
  std::vector<Slot> slots_;
  std::vector<std::uint64_t> checks_;  ///< By row.
  std::vector<SmallIndex> namesakes_;  ///< Each row's next, once any name has come twice.
  mutable SmallIndex last_found_ = none;
};

}  // namespace spotwise
