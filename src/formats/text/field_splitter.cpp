#include "formats/text/field_splitter.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"

namespace spotwise {
namespace {

std::string_view without_comment(std::string_view line) {
  for (std::size_t at = line.find("//"); at != std::string::npos; at = line.find("//", at + 2)) {
    const bool starts_word = at == 0 || std::string_view(" \t,;").find(line[at - 1]) != std::string::npos;
    if (starts_word && !line.substr(at).starts_with("///")) return line.substr(0, at);
    // A spreadsheet quotes a comment that it took for a field.
    if (at > 0 && line[at - 1] == '"' &&
        (at == 1 || std::string_view("\t,;").find(line[at - 2]) != std::string::npos)) {
      return line.substr(0, at - 1);
    }
  }
  return line;
}

/// Also of the spaces inside quotes, and of those that do not break.
std::string_view trimmed(std::string_view text) {
  for (std::size_t before = 0; !text.empty() && before != text.size();) {
    before = text.size();
    for (const std::string_view space : {" ", "\xC2\xA0"}) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

/// Nearly all lines have no blank at a field's edge, and quotes only around whole fields. They are cut several times
/// faster than add_line() would.
bool split_plain(std::string_view line, char delimiter, std::vector<std::string>& fields) {
  if (delimiter == ' ') return false;
  const auto may_be_blank = [](char letter) {
    return letter == ' ' || letter == '\t' || letter == '\xC2' || letter == '\xA0';
  };
  std::size_t count = 0;
  for (const char *next = line.data(), *end = next + line.size(); next <= end; ++next) {
    const bool quoted = next < end && *next == '"';
    const char* const first = next + (quoted ? 1 : 0);
    const char* last = first;
    for (const char stop = quoted ? '"' : delimiter; last < end && *last != stop;) ++last;
    next = last + (quoted ? 1 : 0);
    if (next > end || (next < end && *next != delimiter)) return false;
    if (first < last && (may_be_blank(*first) || may_be_blank(last[-1]))) return false;
    if (count == fields.size()) fields.emplace_back();
    std::string& field = fields[count++];
    if (last - first == 1) {  // most of a table of counts
      field.clear();
      field.push_back(*first);
    } else {
      field.assign(first, last - first);
    }
  }
  fields.resize(count);
  return true;
}

/// Those that are not the delimiter. Between spaces, a tab is part of a field.
std::string_view blanks_beside(char delimiter) { return delimiter == ' ' ? "" : delimiter == '\t' ? " " : " \t"; }

std::string_view after_blanks(std::string_view text, char delimiter) {
  return text.substr(std::min(text.size(), text.find_first_not_of(blanks_beside(delimiter))));
}

/// Moves the text up to the closing quote from `rest` to `field`, and returns whether there is one. A lone quote that
/// does not end the field is text, as in "5" disk".
bool take_quoted(std::string_view& rest, char delimiter, std::string& field) {
  for (std::size_t quote = rest.find('"'); quote != std::string::npos; quote = rest.find('"')) {
    field.append(rest.substr(0, quote));
    rest.remove_prefix(quote + 1);
    if (const std::string_view next = after_blanks(rest, delimiter); next.empty() || next[0] == delimiter) {
      rest = next;
      return true;
    }
    field.push_back('"');
    if (rest[0] == '"') rest.remove_prefix(1);
  }
  field.append(rest).push_back('\n');
  return false;
}

}  // namespace

FieldSplitter::FieldSplitter(const std::filesystem::path& file, bool comments, bool read_once)
    : lines_(file, read_once), comments_(comments) {
  for (std::pair<Index, std::string> line; sample_.size() < sample_lines && read_line(line);) sample_.push_back(line);
  double best = 0;
  char chosen = ',';
  for (const char candidate : {'\t', ';', ',', ' '}) {
    if (candidate == ' ' && best > 0) break;
    if (const double score = evenness(candidate); score > best) std::tie(best, chosen) = std::pair(score, candidate);
  }
  restart(chosen);
}

bool FieldSplitter::read_line(std::pair<Index, std::string>& line) {
  std::string_view text;
  if (!lines_.next(text)) return false;
  line.first = lines_.line_number();
  line.second.assign(comments_ ? without_comment(text) : text);
  return true;
}

void FieldSplitter::restart(char delimiter) {
  delimiter_ = delimiter;
  in_quotes_ = false;
}

bool FieldSplitter::add_line(std::string_view rest, std::vector<std::string>& fields) {
  for (;; rest.remove_prefix(1)) {
    if (!in_quotes_) {
      if (std::ssize(fields) > LineReader::most_fields)
        refuse("{} has a row with more fields than the limit of {}", file(), LineReader::most_fields);
      fields.emplace_back();
      rest = after_blanks(rest, delimiter_);
      in_quotes_ = rest.starts_with('"');
      if (in_quotes_) rest.remove_prefix(1);
    }
    std::string& field = fields.back();
    if (in_quotes_) {
      in_quotes_ = !take_quoted(rest, delimiter_, field);
      if (in_quotes_) return false;
    } else {
      field = rest.substr(0, rest.find(delimiter_));
      rest.remove_prefix(field.size());
      field.erase(field.find_last_not_of(blanks_beside(delimiter_)) + 1);
    }
    field = std::string(trimmed(field));
    if (rest.empty()) break;
  }
  if (delimiter_ == ' ') std::erase(fields, "");
  return true;
}

/// How many of the sample's rows it splits into the commonest number of fields, if that is two or more. A header one
/// field short counts too.
double FieldSplitter::evenness(char delimiter) {
  restart(delimiter);
  std::map<std::size_t, double> rows_of_width;
  std::vector<std::string> fields;
  for (const auto& line : sample_) {
    if (!add_line(line.second, fields)) continue;
    // Under the wrong delimiter, the quotes around fields are left inside them.
    const bool stray =
        std::ranges::any_of(fields, [](const std::string& field) { return field.find('"') != std::string::npos; });
    if (fields.size() > 1) rows_of_width[fields.size()] += stray ? 0.9 : 1;
    fields.clear();
  }
  double most = 0;
  for (const auto& [width, rows] : rows_of_width)
    most = std::max(most, rows + (rows_of_width.contains(width - 1) ? 1 : 0));
  return most;
}

bool FieldSplitter::next(Index& line, std::vector<std::string>& fields) {
  constexpr Index most_lines_in_a_row = 1000;
  auto& text = line_;
  for (line = 0; !sample_.empty() || read_line(text);) {
    if (!sample_.empty()) {
      text = std::move(sample_.front());
      sample_.pop_front();
    }
    if (line == 0) {
      line = text.first;
      if (split_plain(text.second, delimiter_, fields)) return true;
      fields.clear();
    }
    if (add_line(text.second, fields)) return true;
    if (text.first - line > most_lines_in_a_row) break;
  }
  if (line > 0) refuse("{}, line {}: a quote is never closed", file(), line);
  return false;
}

}  // namespace spotwise
