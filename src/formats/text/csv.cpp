#include "formats/text/csv.hpp"

#include <csv.h>

#include <algorithm>
#include <cctype>
#include <cmath>

namespace spotwise {
namespace {

constexpr Index fraction_length = sizeof(",0.123456") - 1;

/// After its sign, a number that ends the text or runs straight into a word: no formula reads like that.
bool is_signed_name(const std::string& text) {
  const auto in_word = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  const std::size_t after = text.find_first_not_of("0123456789.", 1);
  if (after == std::string::npos) return true;
  return after > 1 && in_word(text[after]) && std::toupper(text[after]) != 'E' &&
         std::all_of(text.begin() + 1, text.end(),
                     [&](char c) { return in_word(c) || c == '.' || c == '-' || c == '+'; });
}

}  // namespace

std::string guard_formula(std::string text) {
  const char first = text[0];
  const bool formula = first == '=' || first == '@' || first == '\t' || first == '\r' ||
                       ((first == '+' || first == '-') && !is_signed_name(text));
  if (formula) text.insert(0, 1, '\'');
  return text;
}

std::string without_guard(const std::string& text) {
  return text.starts_with('\'') && guard_formula(text.substr(1)) == text ? text.substr(1) : text;
}

std::string csv_field(std::string text, char delimiter) {
  text = guard_formula(std::move(text));
  // Where the list separator is a semicolon or a tab, a spreadsheet would start a new cell of a CSV file at one.
  const auto splits = [&](char c) {
    return c == '"' || c == '\n' || c == '\r' || c == '\t' || (delimiter == ',' && (c == ',' || c == ';'));
  };
  if (std::ranges::none_of(text, splits) && !text.starts_with(' ') && !text.ends_with(' ')) return text;
  std::string quoted(csv_write(nullptr, 0, text.data(), text.size()), '\0');
  csv_write(quoted.data(), quoted.size(), text.data(), text.size());
  return quoted;
}

std::string proportions_header(const std::vector<std::string>& types) {
  std::string header = "spot,slice";
  for (const std::string& type : types) header += ',' + csv_field(type);
  return header + '\n';
}

Index fractions_length(std::span<const Real> fractions) {
  return std::ssize(fractions) * (std::isnan(fractions[0]) ? 1 : fraction_length) + 1;
}

void append_fractions(std::span<const Real> fractions, std::string& line) {
  const std::size_t start = line.size();
  line.resize(start + fractions_length(fractions), ',');
  line.back() = '\n';
  if (std::isnan(fractions[0])) return;
  // A general formatter would take as long over an atlas as its whole likelihood fit.
  char* field = &line[start];
  for (const Real fraction : fractions) {
    auto digits = static_cast<unsigned>(std::lrint(fraction * 1e6));
    for (Index place = fraction_length - 1; place > 2; --place, digits /= 10)
      field[place] = static_cast<char>('0' + digits % 10);
    field[2] = '.';
    field[1] = static_cast<char>('0' + digits);
    field += fraction_length;
  }
}

}  // namespace spotwise
