#pragma once
#include <bit>

#include "base/host_arrays.hpp"
#include "base/parallel/communicator.hpp"

namespace spotwise {

/// A table of sums in fixed point, which do not depend on who adds what, or in which order.
class ExactSums {
 public:
  ExactSums() = default;
  /// So many units make 1: a power of two, and few enough that no sum passes 2⁶³ of them.
  ExactSums(Index rows, Index columns, double units) : sums_(rows, columns), units_(units) {}

  [[nodiscard]] Index rows() const { return sums_.rows; }
  [[nodiscard]] Index columns() const { return sums_.columns; }
  [[nodiscard]] double operator()(Index i, Index j) const { return static_cast<double>(sums_(i, j)) / units_; }
  [[nodiscard]] DoubleTable table() const;

  /// Drops what is less than a unit.
  void add(Index i, Index j, double value) { sums_(i, j) += static_cast<Index>(units_ * value); }

  /// These round to the nearest unit, and take no negative values.
  void add_rounded(Index i, Index j, double value) { sums_(i, j) += rounded(units_ * value); }
  void add_scaled(Index i, Index first_column, double factor, std::span<const Real> values) {
    Index* __restrict sums = &sums_(i, first_column);
    factor *= units_;
    for (std::size_t j = 0; j < values.size(); ++j) sums[j] += rounded(factor * values[j]);
  }
  /// Adds `value(e)` to column `columns[e]` of a row.
  template <class Value>
  void add_sparse(Index i, std::span<const SmallIndex> columns, const Value& value) {
    Index* __restrict sums = &sums_(i, 0);
    const double units = units_;
    for (std::size_t e = 0; e < columns.size(); ++e) sums[columns[e]] += rounded(units * value(e));
  }
  /// Adds `factor(e)` times `fractions`, which are at most 1, to row `rows[e]`.
  template <class Value>
  void add_outer(std::span<const SmallIndex> rows, const Value& factor, std::span<const Real> fractions) {
    constexpr double shift = 0x1p52;  // beside which a double's low bits are the rounded integer, and that vectorises
    Index* __restrict all = sums_.values.data();
    const double units = units_;
    const Index width = sums_.columns;
    for (std::size_t e = 0; e < rows.size(); ++e) {
      Index* sums = all + rows[e] * width;
      const double scaled = units * factor(e);
      if (scaled < shift / 2) {
        for (Index j = 0; j < width; ++j)
          sums[j] += std::bit_cast<Index>(scaled * fractions[j] + shift) - std::bit_cast<Index>(shift);
      } else {
        for (Index j = 0; j < width; ++j) sums[j] += rounded(scaled * fractions[j]);
      }
    }
  }

  /// Of the same shape and units.
  ExactSums& operator+=(const ExactSums& other) {
    std::ranges::transform(sums_.values, other.sums_.values, sums_.values.begin(), std::plus());
    return *this;
  }

  /// Replaces each sum by that over all ranks. Collective.
  void add_up(const Communicator& comm) { comm.add_up(sums_.values); }

 private:
  static Index rounded(double positive) { return static_cast<Index>(positive + 0.5); }  // NOLINT(*-incorrect-roundings)

  TableOf<Index> sums_;
  double units_ = 1;
};

/// Each gene's counts in each group of spots.
class CountSums {
 public:
  CountSums(Index groups, Index genes);

  void add(Index group, const SparseRows& counts, Index row);
  /// Once. Collective.
  [[nodiscard]] DoubleTable total(const Communicator& comm);

 private:
  ExactSums sums_;
};

}  // namespace spotwise
