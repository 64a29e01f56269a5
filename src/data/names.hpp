#pragma once
#include <string>
#include <string_view>
#include <vector>

// Names that look the same are the same, however a keyboard, a spreadsheet or an operating system has encoded them.
namespace spotwise {

/// A name in Unicode's compatibility form (NFKC), with one kind of space, dash and quote, and without invisible
/// characters or surplus spaces. Bytes that are no UTF-8 stay as they are.
[[nodiscard]] std::string name_key(std::string_view name);

/// Likewise, and without letter case.
[[nodiscard]] std::string caseless_key(std::string_view name);

/// A name_key() as R's make.names() leaves it: with dots for most signs, and an X before a digit.
[[nodiscard]] std::string r_key(std::string_view name);

/// Gives all names of one key one spelling: the key itself if that is among them, and otherwise the first.
void merge_spellings(std::vector<std::string>& names);

/// Whether they number rows, as pandas and R do where there are no names, perhaps with some rows dropped or shuffled.
[[nodiscard]] bool are_row_numbers(const std::vector<std::string>& names);

/// Whether a column could name its rows: most that it holds are distinct words, and no numbers.
[[nodiscard]] bool are_names(const std::vector<std::string>& values);

/// NaN unless all of it is a number.
[[nodiscard]] double to_number(const std::string& text);

/// The empty text is NaN.
/// @throws InputError, which names `where`, if any other is no number.
[[nodiscard]] std::vector<double> parse_numbers(const std::vector<std::string>& text, const std::string& where);

}  // namespace spotwise
