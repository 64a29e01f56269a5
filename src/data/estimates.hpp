#pragma once
#include <map>

#include "base/row_store.hpp"
#include "spotwise/results.hpp"

namespace spotwise {

/// Fractions whose tables are read a piece at a time.
struct Estimates {
  Estimates() = default;
  /// Those must outlive it.
  explicit Estimates(const Fractions& lent)
      : types(lent.types),
        values(lent.values),
        total_counts(lent.total_counts),
        misfit(lent.misfit),
        embedding(lent.embedding),
        resumed_spots(lent.resumed_spots) {
    for (const auto& [name, table] : lent.layers) layers.emplace(name, RowStore(table));
  }

  [[nodiscard]] Fractions load() const {
    Fractions whole{types, values.load(), {}, total_counts, misfit, embedding, resumed_spots};
    for (const auto& [name, rows] : layers) whole.layers.push_back({name, rows.load()});
    return whole;
  }

  /// Calls `visit(rows, their values)` for this rank's pieces. Not collective.
  template <class Visit>
  void read_pieces(const Visit& visit) const {
    Table piece;
    for_each_piece({0, values.rows()}, piece_rows(values.columns()),
                   [&](Range rows) { visit(rows, values.read(rows, piece)); });
  }

  std::vector<std::string> types;
  RowStore values;
  std::map<std::string, RowStore> layers;
  std::vector<Real> total_counts;
  std::vector<Real> misfit;
  Table embedding;
  Index resumed_spots = 0;
};

/// Likewise for a Deconvolution.
struct Analysis {
  Model model;
  Estimates estimates;
  Diagnosis diagnosis;

  [[nodiscard]] Deconvolution load() const { return {model, estimates.load(), diagnosis}; }
};

}  // namespace spotwise
