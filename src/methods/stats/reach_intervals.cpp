#include "base/changed_table.hpp"
#include "base/parallel/for_each.hpp"
#include "base/row_store.hpp"
#include "methods/fitted_weights.hpp"
#include "methods/stats/final_form.hpp"
#include "methods/stats/interval_signs.hpp"

namespace spotwise {
namespace {

struct ReachIntervals {
  Matrix by_type;  ///< Padded.
  Array<Loan> loans;
  Vector depths;
  Vector misfit;
  Matrix fractions;
  Matrix lower;
  Matrix upper;
  bool rounded;
  Real below[num_interval_signs];
  Real above[num_interval_signs];

  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void operator()(const Lanes& lanes, Index i) const {
    const Index types = num_columns(lower);
    const Index padded = num_columns(by_type);
    const Real* const given = row_of(fractions, i);
    Real* const low = row_of(lower, i);
    Real* const high = row_of(upper, i);
    if (depths(i) == 0) return lanes.each(types, [=](Index k) { high[k] = low[k] = given[k]; });
    Real* const least = lanes.scratch(2 * padded);
    Real* const most = least + padded;
    lanes.each(2 * padded, [=](Index k) { least[k] = 0; });
    lanes.each(types, [=](Index k) { least[k] = most[k] = given[k]; });
    lanes.once([&] { add_loans(loans.data(), static_cast<Index>(loans.extent(0)), given, most); });
    const SpotSigns signs(by_type.data(), padded, depths(i), misfit(i));
    lanes.each(padded, [&](Index k) {
      const Real p = least[k];
      Real log_below = 0;
      Real log_above = 0;
      signs.read(k, p, [&](IntervalSign sign, Real value) {
        log_below += below[sign] * value;
        log_above += above[sign] * value;
      });
      least[k] = larger(signs.least(k, p) - simd_exp(log_below), Real{0});
      most[k] = larger(p, smaller(most[k] + simd_exp(log_above), Real{1}));
    });
    if (rounded) {
      lanes.each(padded, [=](Index k) {
        least[k] = floorf(least[k] * interval_steps) * (1 / interval_steps);
        most[k] = ceilf(most[k] * interval_steps) * (1 / interval_steps);
      });
    }
    lanes.each(types, [=](Index k) {
      low[k] = least[k];
      high[k] = most[k];
    });
  }
};

}  // namespace

void IntervalMaker::make(const Table& fractions, std::span<const Real> depths, std::span<const Real> misfit,
                         Table& lower, Table& upper) const {
  const ChangedTable low(reshape(lower, fractions.rows, fractions.columns));
  const ChangedTable high(reshape(upper, fractions.rows, fractions.columns));
  ReachIntervals kernel{to_device("spotwise::stats::by_type", tables_->by_type, simd_padding),
                        to_device("spotwise::stats::loans", tables_->loans),
                        to_device("spotwise::stats::depths", std::vector(depths.begin(), depths.end())),
                        to_device("spotwise::stats::misfit", std::vector(misfit.begin(), misfit.end())),
                        borrow(fractions),
                        low.matrix(),
                        high.matrix(),
                        rounded_,
                        {},
                        {}};
  std::ranges::copy(fitted::interval_below, kernel.below);
  std::ranges::copy(fitted::interval_above, kernel.above);
  launch("spotwise::stats::reach_intervals", fractions.rows, 2 * num_columns(kernel.by_type), kernel);
}

}  // namespace spotwise
