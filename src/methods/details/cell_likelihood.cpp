#include "methods/details/cell_likelihood.hpp"

#include <algorithm>
#include <numeric>

#include "base/math.hpp"

namespace spotwise {
namespace {

constexpr Real concentration = 300;
constexpr Real spilled_share = 0.05F;
constexpr Real ambient_share = 0.03F;
constexpr Real least_share = 1e-9F;

/// log Γ(a + n) - log Γ(a) + n, by Burnside's formula from a + 1 on.
inline Real log_rising(Real a, Real n) {
  return simd_log(a / (a + n)) + (a + n + 0.5F) * simd_log(a + n + 0.5F) - (a + 0.5F) * simd_log(a + 0.5F);
}

}  // namespace

CellLikelihood::CellLikelihood(const Table& shares, const std::vector<Real>& ambient)
    : by_gene_(shares.columns, shares.rows), ambient_(shares.columns) {
  for (Index g = 0; g < shares.columns; ++g) {
    for (Index k = 0; k < shares.rows; ++k) {
      by_gene_(g, k) = shares(k, g);
      ambient_[g] += ambient[k] * shares(k, g);
    }
  }
}

void CellLikelihood::set_cell(const SparseRows& counts, Index row, std::span<const Real> nearby) {
  const Range entries = counts.entries(row);
  genes_ = std::span(counts.columns).subspan(entries.begin, entries.size());
  counts_ = std::span(counts.values).subspan(entries.begin, entries.size());
  background_.clear();
  for (const SmallIndex g : genes_) {
    const Real spilled = std::inner_product(nearby.begin(), nearby.end(), by_gene_.row(g).begin(), Real{0});
    background_.push_back(spilled_share * spilled + ambient_share * ambient_[g] + least_share);
  }
}

void CellLikelihood::sum_logs(Index first, Real share_of_first) {
  constexpr Real own_share = 1 - spilled_share - ambient_share;
  const Index types = by_gene_.columns;
  logs_.assign(types, 0);
  Real* __restrict logs = logs_.data();
  for (std::size_t j = 0; j < genes_.size(); ++j) {
    const Real* shares = by_gene_.row(genes_[j]).data();
    const Real base = concentration * (background_[j] + own_share * share_of_first * shares[first]);
    const Real slope = concentration * own_share * (1 - share_of_first);
    const Real count = counts_[j];
    for (Index k = 0; k < types; ++k) logs[k] += log_rising(base + slope * shares[k], count);
  }
}

const std::vector<Real>& CellLikelihood::of_singlets() {
  sum_logs(0, 0);
  const Real best = std::ranges::max(logs_);
  for (Real& value : logs_) value -= best;
  return logs_;
}

const std::vector<Real>& CellLikelihood::of_pairs(Index first) {
  sum_logs(first, 0.75F);
  const Real alone = logs_[first];
  for (Real& value : logs_) value -= alone;
  return logs_;
}

}  // namespace spotwise
