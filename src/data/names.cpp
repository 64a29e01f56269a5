#include "data/names.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <memory>
#include <unordered_map>
#include <unordered_set>

#include "base/error.hpp"

namespace spotwise {
namespace {

bool is_plain(std::string_view name) {
  return std::ranges::all_of(name, [](unsigned char letter) { return letter > ' ' && letter < 127; });
}

std::string normalise(std::string_view name, int more_options) {
  const int options = UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_IGNORE | UTF8PROC_LUMP |
                      UTF8PROC_STRIPCC | more_options;
  utf8proc_uint8_t* mapped = nullptr;
  const auto length = utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(name.data()), std::ssize(name), &mapped,
                                   static_cast<utf8proc_option_t>(options));
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(mapped, std::free);
  if (length < 0) return std::string(name);
  std::string key;
  for (const char letter : std::string_view(reinterpret_cast<const char*>(mapped), length)) {
    if (letter != ' ' || (!key.empty() && key.back() != ' ')) key += letter;
  }
  if (key.ends_with(' ')) key.pop_back();
  return key;
}

}  // namespace

std::string name_key(std::string_view name) { return is_plain(name) ? std::string(name) : normalise(name, 0); }

std::string caseless_key(std::string_view name) {
  if (!is_plain(name)) return normalise(name, UTF8PROC_CASEFOLD);
  std::string key(name);
  for (char& letter : key) letter = static_cast<char>(std::tolower(letter));
  return key;
}

std::string r_key(std::string_view name) {
  std::string key = name_key(name);
  std::ranges::replace_if(
      key, [](unsigned char letter) { return letter < 128 && std::isalnum(letter) == 0 && letter != '_'; }, '.');
  return !key.empty() && std::isdigit(static_cast<unsigned char>(key[0])) != 0 ? 'X' + key : key;
}

void merge_spellings(std::vector<std::string>& names) {
  std::unordered_map<std::string, std::string> chosen{{"", ""}};
  for (const std::string& name : names) {
    const auto entry = chosen.try_emplace(name_key(name), name).first;
    if (entry->first == name) entry->second = name;
  }
  for (std::string& name : names) name = chosen[name_key(name)];
}

bool are_row_numbers(const std::vector<std::string>& names) {
  // Entrez's numbers are sparser, and a list of them that is in order runs on past the longest table of genes.
  constexpr double most_rows_for_each = 4;
  constexpr double longest_table = 100'000;
  std::vector<double> numbers;
  for (const std::string& name : names) {
    if (!name.empty() && std::isnan(numbers.emplace_back(to_number(name)))) return false;
  }
  if (numbers.empty()) return false;
  const double highest = std::ranges::max(numbers);
  return highest <= most_rows_for_each * static_cast<double>(names.size()) ||
         (highest < longest_table && std::ranges::is_sorted(numbers));
}

bool are_names(const std::vector<std::string>& values) {
  std::unordered_set<std::string_view> words;
  for (const std::string& value : values) {
    if (!value.empty() && value.find(' ') == std::string::npos && std::isnan(to_number(value))) words.insert(value);
  }
  return words.size() > 1 && 2 * std::ssize(words) > std::ssize(values) - std::ranges::count(values, "");
}

double to_number(const std::string& text) {
  double value = NAN;
  const char* end = text.data() + text.size();
  return std::from_chars(text.data() + (text.starts_with('+') ? 1 : 0), end, value).ptr == end ? value : NAN;
}

std::vector<double> parse_numbers(const std::vector<std::string>& text, const std::string& where) {
  std::vector<double> numbers;
  for (const std::string& value : text) {
    if (std::isnan(numbers.emplace_back(to_number(value))) && !value.empty() && caseless_key(value) != "nan")
      refuse("{} should hold numbers, and has '{:.40}'", where, value);
  }
  return numbers;
}

}  // namespace spotwise
