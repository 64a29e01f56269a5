#pragma once
#include "base/linalg/row_primitives.hpp"
#include "base/math.hpp"

namespace spotwise {

/// How well each type explains one cell's counts: a Dirichlet-multinomial, of which a little has spilled over from the
/// cell's neighbours or is ambient. The lanes run along the types, which are padded with zeros.
template <class Lanes>
class CellLikelihood {
 public:
  [[nodiscard]] KOKKOS_INLINE_FUNCTION static Index scratch_floats(Index padded_types, Index entries) {
    return padded_types + entries;
  }

  /// `shares` are genes × types, and each column sums to 1. `nearby` and `ambient` are the neighbours' and the tissue's
  /// fractions of RNA.
  KOKKOS_INLINE_FUNCTION CellLikelihood(const Lanes& lanes, const Matrix& shares, const SparseMatrix& counts, Index row,
                                        const Real* nearby, const Real* ambient, Real* scratch)
      : lanes_(lanes),
        types_(num_columns(shares)),
        entries_(counts.offsets(row + 1) - counts.offsets(row)),
        shares_{rows_of(shares), counts.columns.data() + counts.offsets(row)},
        counts_(counts.values.data() + counts.offsets(row)),
        background_(scratch + types_) {
    lanes.each(types_, [=](Index k) { scratch[k] = spilled_share * nearby[k] + ambient_share * ambient[k]; });
    dot_rows(lanes, scratch, types_, shares_, entries_, background_);
  }

  /// The log likelihood of each type, up to a constant.
  KOKKOS_INLINE_FUNCTION void of_singlets(Real* logs) const { sum_logs(0, 0, logs); }
  /// That of a cell with a quarter of its RNA from each type, and the rest from `first`.
  KOKKOS_INLINE_FUNCTION void of_pairs(Index first, Real* logs) const { sum_logs(first, 0.75F, logs); }

 private:
  static constexpr Real concentration = 300;
  static constexpr Real spilled_share = 0.05F;
  static constexpr Real ambient_share = 0.03F;
  static constexpr Real own_share = 1 - spilled_share - ambient_share;
  static constexpr Real least_share = 1e-9F;
  /// So many terms of that share can be multiplied in single precision.
  static constexpr int entries_a_log = 4;
  static constexpr Real most_small_count = 8;

  /// Within 5e-4, in half the work of simd_log: a float's bits are its logarithm, but for a cubic in the mantissa.
  KOKKOS_INLINE_FUNCTION static Real rough_log(Real x) {
    const auto bits = same_bits<std::int32_t>(x);
    const auto m = same_bits<Real>((bits & 0x007fffff) | 0x3f800000);
    return static_cast<Real>(bits) * 8.2629583e-8F +
           (-88.829321F + m * (1.4194851F + m * (-0.7291042F + m * 0.1096896F)));
  }

  KOKKOS_INLINE_FUNCTION void sum_logs(Index first, Real share_of_first, Real* logs) const {
    lanes_.each(types_, [=](Index k) { logs[k] = 0; });
    Index j = 0;
    for (; j + entries_a_log <= entries_; j += entries_a_log)
      add_entries<entries_a_log>(j, first, share_of_first, logs);
    for (; j < entries_; ++j) add_entries<1>(j, first, share_of_first, logs);
  }

  /// A count n at the Dirichlet's parameter a adds log Γ(a + n) - log Γ(a) = log a + Σ log(a + i), for 0 < i < n.
  /// Gauss's rule of two points makes the sum (n - 1) / 2 · log(a (a + n) + n (n + 1) / 6). That is exact for 1, 2 and
  /// 3, and serves for the broken counts of a corrected slice too. Large counts take Burnside's formula.
  template <int Count>
  KOKKOS_INLINE_FUNCTION void add_entries(Index from, Index first, Real share_of_first, Real* logs) const {
    const Real slope = concentration * own_share * (1 - share_of_first);
    const Real* shares[Count];
    Real base[Count];
    Real small[Count];
    SPOTWISE_UNROLL
    for (int e = 0; e < Count; ++e) {
      const Real* row = shares[e] = shares_(from + e);
      const Real least = base[e] =
          concentration * (background_[from + e] + least_share + own_share * share_of_first * row[first]);
      const Real n = small[e] = counts_[from + e];
      if (n <= most_small_count) continue;
      small[e] = 1;
      lanes_.each(types_, [=](Index k) {
        const Real low = least + slope * row[k] + 0.5F;
        logs[k] += (low + n - 1) * simd_log(low + n - 1) - low * simd_log(low);
      });
    }
    lanes_.each(types_, [&](Index k) {
      Real product = 1;
      Real sum = 0;
      SPOTWISE_UNROLL
      for (int e = 0; e < Count; ++e) {
        const Real a = base[e] + slope * shares[e][k];
        const Real n = small[e];
        product *= a;
        sum += (0.5F * n - 0.5F) * rough_log(a * (a + n) + (n * n + n) * (1.F / 6));
      }
      logs[k] += sum + rough_log(product);
    });
  }

  const Lanes& lanes_;
  Index types_;
  Index entries_;
  ListedRows shares_;  ///< At the cell's genes, like the next two.
  const Real* counts_;
  Real* background_;
};

}  // namespace spotwise
