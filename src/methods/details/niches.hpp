#pragma once
#include "data/tissue_reader.hpp"
#include "spotwise/results.hpp"

namespace spotwise {

/// Clusters the spots by the fractions in their `wide` surroundings. It leaves the colocation empty. Collective.
[[nodiscard]] Niches find_niches(const TissueReader& tissue, const Table& fractions, Table wide, Index count,
                                 std::uint64_t seed);

/// As Niches::colocation, from the fractions `near` each spot. Collective.
[[nodiscard]] Table measure_colocation(const TissueReader& tissue, const Table& fractions, const Table& near);

}  // namespace spotwise
