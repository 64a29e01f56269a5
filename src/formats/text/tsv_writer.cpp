#include "formats/text/tsv_writer.hpp"

#include <fmt/format.h>

#include <array>
#include <charconv>

#include "formats/text/csv.hpp"

namespace spotwise {

void TsvWriter::add(const std::string& text) { text_.append(csv_field(text, '\t')).push_back('\t'); }

void TsvWriter::add(double number) {
  std::array<char, 32> digits{};
  if (!std::isnan(number)) {
    text_.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number, std::chars_format::general, 6).ptr);
  }
  text_.push_back('\t');
}

void TsvWriter::add(Index number) { text_.append(std::to_string(number)).push_back('\t'); }

void TsvWriter::end_row() {
  text_.back() = '\n';
  if (text_.size() > 1 << 20) close();
}

void TsvWriter::close() {
  file_.write(written_, text_);
  written_ += std::ssize(text_);
  text_.clear();
}

void write_expression(const std::filesystem::path& file, const std::vector<std::string>& genes,
                      const std::vector<ExpressionColumn>& columns) {
  TsvWriter table(file);
  for (const ExpressionColumn& column : columns) {
    for (const char letter : {'E', 'S', 'N'})
      table.add(fmt::format("{}({},{})", letter, column.type, column.condition));
  }
  table.end_row();
  for (std::size_t g = 0; g < genes.size(); ++g) {
    table.add(genes[g]);
    for (const ExpressionColumn& column : columns) {
      table.add(column.mean[g]);
      table.add(column.deviation[g]);
      table.add(column.size);
    }
    table.end_row();
  }
  table.close();
}

void write_tests(const std::filesystem::path& file, const std::vector<std::string>& genes,
                 const std::vector<GeneTests>& tests) {
  TsvWriter table(file);
  table.row("gene", "cell_type", "contrast", "estimate", "p", "q", "t", "method");
  for (const auto& [cell_type, contrast, method, rows] : tests) {
    for (const auto& [gene, estimate, t, p, q] : rows)
      table.row(genes[gene], cell_type, contrast, estimate, p, q, t, method);
  }
  table.close();
}

}  // namespace spotwise
