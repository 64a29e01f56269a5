#pragma once
#include <optional>

#include "data/factor.hpp"
#include "methods/stats/expression_column.hpp"
#include "methods/stats/testing.hpp"
#include "spotwise/results.hpp"

namespace spotwise {

/// Fills a DataFrame row by row.
class FrameBuilder {
 public:
  /// `kinds` has a letter for each column: t for text, n for a number, and w for a whole number.
  FrameBuilder(const std::vector<std::string>& names, std::string_view kinds);

  /// The next values, which may run on into the next row.
  template <class... Values>
  void add(const Values&... values) {
    (add_one(values), ...);
  }
  [[nodiscard]] DataFrame finish() { return std::move(frame_); }

 private:
  void add_one(const std::string& text);
  void add_one(double number);
  void add_one(Index number);
  [[nodiscard]] std::size_t next_column() { return added_++ % frame_.columns.size(); }

  DataFrame frame_;
  std::vector<std::optional<LevelCoder>> coders_;
  std::size_t added_ = 0;
};

/// The DSection manual's table: E, S and N for each column, under a header without a corner cell.
[[nodiscard]] DataFrame tabulate_expression(const std::vector<std::string>& genes,
                                            std::vector<ExpressionColumn> columns);

[[nodiscard]] DataFrame tabulate_tests(const std::vector<std::string>& genes, const std::vector<GeneTests>& tests);

}  // namespace spotwise
