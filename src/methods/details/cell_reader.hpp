#pragma once
#include <memory>
#include <span>

#include "methods/details/label_signs.hpp"

namespace spotwise {

/// Some cells. The tables have a row of types for each.
struct CellPiece {
  const SparseRows& counts;
  std::span<const Real> depths;
  std::span<const Real> fractions;
  std::span<const Real> fitted;  ///< The likelihood's own fractions.
  std::span<const Real> near;    ///< The neighbours', or zero for a cell without any. May be empty.
};

/// What is known of a cell before the others' depths are.
struct CellReading {
  SmallIndex first;
  SmallIndex second;
  SmallIndex group;
  Real probability;
  Real group_probability;
  Real gain;  ///< In log likelihood, from the second type.
};

/// Weighs the signs of each type in one piece of cells after another, through buffers that it keeps.
class CellReader {
 public:
  /// `groups` has each type's, or is empty.
  CellReader(const LabelTables& tables, const std::vector<SmallIndex>& groups);
  ~CellReader();
  CellReader(const CellReader&) = delete;
  CellReader& operator=(const CellReader&) = delete;

  /// The result lasts until the next call. `signs`, if given, is filled with cells × types × signs.
  [[nodiscard]] std::span<const CellReading> read(const CellPiece& cells, Real* signs = nullptr);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace spotwise
