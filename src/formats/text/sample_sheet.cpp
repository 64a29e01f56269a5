#include "formats/text/sample_sheet.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/error.hpp"
#include "data/names.hpp"
#include "formats/text/table_reader.hpp"

namespace spotwise {
namespace {

namespace fs = std::filesystem;

void refuse_repeated_paths(const std::vector<SampleEntry>& entries) {
  std::set<fs::path> seen;
  for (const SampleEntry& entry : entries) {
    std::error_code unreachable;  // which its reader reports
    const fs::path path = fs::canonical(entry.path, unreachable);
    if (!unreachable && !seen.insert(path).second) refuse("{} is given twice", entry.path.string());
  }
}

/// 'Control' beside 'control' would silently make two groups of one.
void refuse_two_spellings(const std::vector<SampleEntry>& entries, std::string SampleEntry::*column,
                          const fs::path& file) {
  std::map<std::string, std::string> spellings;
  for (const SampleEntry& entry : entries) {
    const std::string& first = spellings.try_emplace(caseless_key(entry.*column), entry.*column).first->second;
    if (first != entry.*column) {
      refuse("{}: '{}' and '{}' differ only in letter case; spell them alike or apart", file.string(), first,
             entry.*column);
    }
  }
}

void merge_spellings(std::vector<SampleEntry>& entries, std::string SampleEntry::*column) {
  std::vector<std::string> names(entries.size());
  std::ranges::transform(entries, names.begin(), column);
  spotwise::merge_spellings(names);
  for (std::size_t i = 0; i < names.size(); ++i) entries[i].*column = names[i];
}

std::string last_name(const fs::path& path) {
  fs::path name = fs::absolute(path).lexically_normal();
  while (name.has_relative_path() && (!name.has_filename() || name.filename() == "outs")) name = name.parent_path();
  if (fs::is_directory(path)) return name.filename().string();
  return (name.extension() == ".gz" ? name.stem() : name).stem().string();
}

}  // namespace

std::vector<SampleEntry> read_sample_sheet(const fs::path& file) {
  TableReader table(file, {.named_columns = true});
  if (!table.find("sample") || !table.find("path")) {
    refuse("{} needs the columns 'sample' and 'path', and has '{}'", file.string(), fmt::join(table.header(), "', '"));
  }
  const auto cell = [&](const char* name) {
    const auto column = table.find(name);
    return column ? table.row()[*column] : "";
  };
  std::vector<SampleEntry> entries;
  std::set<std::string> names;
  while (table.next()) {
    if (cell("sample").empty() || cell("path").empty()) refuse("{} needs both a sample and a path", table.where());
    if (!names.insert(name_key(cell("sample"))).second) {
      refuse("{}: the sample '{}' has a row already", table.where(), cell("sample"));
    }
    entries.push_back({file.parent_path() / cell("path"), cell("sample"), cell("condition"), cell("replicate")});
  }
  if (entries.empty()) refuse("{} lists no samples", file.string());
  for (const auto& [name, column] :
       {std::pair("condition", &SampleEntry::condition), std::pair("replicate", &SampleEntry::replicate)}) {
    merge_spellings(entries, column);
    const Index blanks = std::ranges::count(entries, "", column);
    if (blanks > 0 && blanks < std::ssize(entries)) {
      refuse("{}: the sample '{}' has no {}, and others have one", file.string(),
             std::ranges::find(entries, "", column)->name, name);
    }
    refuse_two_spellings(entries, column, file);
  }
  refuse_repeated_paths(entries);
  return entries;
}

std::vector<SampleEntry> name_paths(const std::vector<fs::path>& paths) {
  std::vector<SampleEntry> entries;
  std::map<std::string, int> uses;
  for (const fs::path& path : paths)
    ++uses[name_key(entries.emplace_back(SampleEntry{path, last_name(path), "", ""}).name)];
  for (SampleEntry& entry : entries) {
    if (uses[name_key(entry.name)] > 1) entry.name = entry.path.string();
  }
  refuse_repeated_paths(entries);
  return entries;
}

}  // namespace spotwise
