#pragma once
#include <span>

#include "base/host_arrays.hpp"
#include "formats/output/output_files.hpp"
#include "methods/stats/testing.hpp"

namespace spotwise {

/// Writes a tab-separated table from one thread. Text is guarded for spreadsheets, and NaN is an empty field.
class TsvWriter {
 public:
  explicit TsvWriter(const std::filesystem::path& file) : file_(file) {}

  void add(const std::string& text);
  void add(double number);
  void add(Index number);
  void end_row();
  template <class... Fields>
  void add_all(const Fields&... fields) {
    (add(fields), ...);
  }
  template <class... Fields>
  void row(const Fields&... fields) {
    add_all(fields...);
    end_row();
  }
  /// Must be called last.
  void close();

 private:
  OutputFile file_;
  std::string text_;
  Index written_ = 0;
};

/// One type under one condition, over all genes.
struct ExpressionColumn {
  std::string type;
  std::string condition;
  std::vector<double> mean;
  std::vector<double> deviation;
  Index size;
};

/// The DSection manual's table: E, S and N for each column, under a header without a corner cell.
void write_expression(const std::filesystem::path& file, const std::vector<std::string>& genes,
                      const std::vector<ExpressionColumn>& columns);

void write_tests(const std::filesystem::path& file, const std::vector<std::string>& genes,
                 const std::vector<GeneTests>& tests);

}  // namespace spotwise
