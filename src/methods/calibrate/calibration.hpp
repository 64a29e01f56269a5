#pragma once
#include <vector>

#include "base/host_arrays.hpp"

namespace spotwise {

/// How this platform reads the reference's types: counts ~ negative binomial(abundance · (profiles × platform), theta).
struct Calibration {
  Table prior;                 ///< Types × genes: the reference's gene shares, all positive.
  Table profiles;              ///< The prior as this tissue shifts it, with what other types leak in.
  std::vector<Real> platform;  ///< Each gene's efficiency here, against the reference.
  std::vector<Real> theta;     ///< Each gene's negative binomial shape.
  std::vector<Real> excess;    ///< Each gene's variance beyond Poisson, over its squared mean.
  std::vector<Real> size;      ///< Each type's abundance for one cell, up to a common factor.
  std::vector<Real> bulk;      ///< Each type's abundance for one count of the whole tissue.
  /// Only stored models of format 1 have these: each type's fraction p loses doubt × min(p, reach).
  std::vector<Real> doubt;
  std::vector<Real> reach;

  /// profiles × platform
  [[nodiscard]] Table basis() const {
    Table product = profiles;
    for (Index k = 0; k < product.rows; ++k) {
      for (Index g = 0; g < product.columns; ++g) product(k, g) *= platform[g];
    }
    return product;
  }

  /// What a cell of each type brings a spot, up to a common factor.
  [[nodiscard]] std::vector<Real> counts_per_cell() const {
    std::vector<Real> counts = row_totals(basis());
    for (std::size_t k = 0; k < counts.size(); ++k) counts[k] *= size[k];
    return counts;
  }
};

}  // namespace spotwise
