#include "formats/text/csv.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <cstring>
#include <iomanip>
#include <sstream>

namespace spotwise {
namespace {

constexpr Index fraction_length = sizeof(",0.123456") - 1;

constexpr auto three_digits = [] {
  std::array<std::array<char, 3>, 1000> digits{};
  for (int n = 0; n < 1000; ++n)
    digits[n] = {static_cast<char>('0' + n / 100), static_cast<char>('0' + n / 10 % 10),
                 static_cast<char>('0' + n % 10)};
  return digits;
}();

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
  return (std::ostringstream() << std::quoted(text, '"', '"')).str();
}

void append_csv_field(std::string_view text, std::string& line) {
  // Barcodes have only such letters, and an atlas has too many to copy each.
  const auto is_plain = [](char letter) { return letter >= '-' && letter != ';'; };
  if (!text.empty() && text[0] >= '0' && text[0] != '=' && text[0] != '@' && std::ranges::all_of(text, is_plain)) {
    line.append(text);
  } else {
    line.append(csv_field(std::string(text)));
  }
}

std::string proportions_header(const std::vector<std::string>& types) {
  std::string header = "spot,slice";
  for (const std::string& type : types) header += ',' + csv_field(type);
  return header + '\n';
}

Index fractions_length(Index types, bool blank) { return types * (blank ? 1 : fraction_length) + 1; }

void append_fractions(std::span<const Real> fractions, std::string& line) {
  const std::size_t start = line.size();
  line.resize(start + fractions_length(std::ssize(fractions), std::isnan(fractions[0])), ',');
  line.back() = '\n';
  if (std::isnan(fractions[0])) return;
  // A general formatter would take as long over an atlas as its whole likelihood fit.
  char* field = &line[start];
  for (const Real fraction : fractions) {
    const auto millionths = static_cast<unsigned>(std::lrint(fraction * 1e6));
    field[1] = static_cast<char>('0' + millionths / 1'000'000);
    field[2] = '.';
    std::memcpy(field + 3, &three_digits[millionths / 1000 % 1000], 3);
    std::memcpy(field + 6, &three_digits[millionths % 1000], 3);
    field += fraction_length;
  }
}

}  // namespace spotwise
