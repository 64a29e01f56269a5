#include "methods/stats/final_form.hpp"

#include "base/changed_table.hpp"
#include "base/math.hpp"
#include "base/parallel/for_each.hpp"

namespace spotwise {
namespace {

struct FinishRow {
  Matrix fractions;
  Vector totals;
  Array<SmallIndex> order;
  bool rounded;
  Vector failed;

  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void operator()(const Lanes& lanes, Index i) const {
    const auto types = static_cast<SmallIndex>(num_columns(fractions));
    Real* row = row_of(fractions, i);
    if (totals(i) == 0) return lanes.each(types, [=](Index k) { row[k] = NAN; });
    const auto padded = static_cast<SmallIndex>(round_up(types, simd_padding));
    Real* given = lanes.scratch(padded);
    lanes.each(simd_padding, [=](Index k) { given[padded - simd_padding + k] = 0; });
    lanes.each(types, [=](Index k) { given[k] = row[k]; });
    int wrong = 0;
    for (SmallIndex k = 0; k < padded; ++k)
      wrong |= static_cast<int>(!(given[k] >= 0)) | static_cast<int>(given[k] > 1.001F);
    if (wrong != 0) return lanes.once([&] { failed(0) = 1; });
    if (rounded) round(lanes, padded, given);
    const SmallIndex* from = order.data();
    lanes.each(types, [=](Index k) { row[k] = given[from[k]]; });
  }

  /// It is slower, but shares the remainder out where that would be much for one of many types.
  KOKKOS_INLINE_FUNCTION static void round_running_sum(SmallIndex types, Real* row) {
    double total = 0;
    for (SmallIndex k = 0; k < types; ++k) total += row[k];
    double sum = 0;
    double before = 0;
    for (SmallIndex k = 0; k < types; ++k) {
      const double steps = rint((sum += row[k]) / total * fraction_steps);
      row[k] = static_cast<Real>((steps - before) / fraction_steps);
      before = steps;
    }
  }

  template <class Lanes>
  KOKKOS_INLINE_FUNCTION static void round(const Lanes& lanes, SmallIndex types, Real* row) {
    constexpr int type_bits = 16;
    const auto steps_of = [=](Index k) { return static_cast<int>(rintf(row[k] * fraction_steps)); };
    int left = static_cast<int>(fraction_steps);
    int best = 0;  // the most steps, and then the type that has them
    for (SmallIndex k = 0; k < types; ++k) {
      left -= steps_of(k);
      best = larger(best, steps_of(k) << type_bits | k);
    }
    if (64 * abs(left) > best >> type_bits) return lanes.once([=] { round_running_sum(types, row); });
    lanes.each(types, [=](Index k) { row[k] = static_cast<Real>(steps_of(k)) * (1 / fraction_steps); });
    lanes.once([=] { row[best % (1 << type_bits)] += static_cast<Real>(left) * (1 / fraction_steps); });
  }
};

}  // namespace

bool put_in_final_form(Table& fractions, std::span<const Real> totals, const std::vector<Index>& order, bool rounded) {
  const ChangedTable changed(fractions);
  const FinishRow kernel{changed.matrix(),
                         to_device("spotwise::stats::totals", std::vector(totals.begin(), totals.end())),
                         to_device("spotwise::stats::order", std::vector<SmallIndex>(order.begin(), order.end())),
                         rounded, zero_array<Real>("spotwise::stats::failed", 1)};
  launch("spotwise::stats::final_form", fractions.rows, round_up(fractions.columns, simd_padding), kernel);
  return to_host(kernel.failed)[0] == 0;
}

}  // namespace spotwise
