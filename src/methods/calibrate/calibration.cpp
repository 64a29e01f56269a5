#include "base/host_arrays.hpp"
#include "spotwise/model.hpp"

namespace spotwise {

Table Calibration::basis() const {
  Table product = profiles;
  for (Index k = 0; k < product.rows; ++k) {
    for (Index g = 0; g < product.columns; ++g) product(k, g) *= platform[g];
  }
  return product;
}

std::vector<Real> Calibration::counts_per_cell() const {
  std::vector<Real> counts = row_totals(basis());
  for (std::size_t k = 0; k < counts.size(); ++k) counts[k] *= size[k];
  return counts;
}

}  // namespace spotwise
