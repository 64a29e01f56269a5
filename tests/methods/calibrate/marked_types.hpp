#pragma once
#include "support.hpp"

namespace spotwise::test {

inline constexpr Index marker_period = 6;

/// Three types × 180 genes. Gene g marks type g % marker_period, if there is one.
inline Table marked_profiles() {
  const Table levels = random_table(1, 180, 8, 0.5, 1.5);
  const Table noise = random_table(3, 180, 9, 0.8, 1.2);
  return rows_to_one(tabulate(
      3, 180, [&](Index k, Index g) { return levels(0, g) * noise(k, g) * (g % marker_period == k ? 20 : 1); }));
}

/// Spots × types: the fractions of `cells` cells a spot, whose types are drawn with these chances.
inline Table draw_spots(Index spots, const std::vector<Real>& chances, Index cells) {
  Table fractions(spots, std::ssize(chances));
  std::mt19937 random(1);
  std::discrete_distribution<Index> type(chances.begin(), chances.end());
  for (Index i = 0; i < spots; ++i) {
    for (Index n = 0; n < cells; ++n) fractions(i, type(random)) += 1 / static_cast<Real>(cells);
  }
  return fractions;
}

}  // namespace spotwise::test
