#pragma once
#include <cstdint>

#include "base/host_arrays.hpp"

namespace spotwise {

/// Shares one spot's counts out among the types. Each thread needs one of its own.
class SpotSharer {
 public:
  /// Types are taken so many at a time, which fill a register on every processor.
  static constexpr int pack = 4;

  /// `rates` are genes × types, padded with zeros to whole packs. They must outlive this.
  explicit SpotSharer(const Table& rates) : rates_(rates), rna_(rates.columns) {}

  /// By its fractions of RNA and some of its `entries`. The counts must last until the next call.
  void set_spot(std::span<const Real> rna, const SparseRows& counts, Range entries);

  /// Adds each type's whole share to `sums`, which are laid out as the rates, in each gene's `units` for a count.
  void add_shares(const std::vector<Real>& units, std::vector<std::int32_t>& sums) const;
  /// Adds to each padded type how many entries its part has.
  void count_parts(std::vector<std::int32_t>& entries) const;
  /// Appends a row to the part of each of those `types`. The parts' arrays are left longer than their offsets say.
  void add_parts(Range types, std::vector<SparseRows>& parts);

 private:
  struct Cursor {
    SmallIndex* gene;
    Real* value;
  };

  void mark_takers(Range types);

  const Table& rates_;
  std::vector<Real> rna_;
  std::span<const SmallIndex> genes_;
  std::span<const Real> counts_;
  std::vector<std::uint32_t> takers_;  ///< Words × entries, with a bit for each type that gets a part.
  std::vector<Real> kept_;             ///< The sum of their weights, for each entry.
  std::vector<Cursor> cursors_;
};

}  // namespace spotwise
