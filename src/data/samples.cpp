#include "data/samples.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "data/names.hpp"

namespace spotwise {
namespace {

/// 'Control' beside 'control' would silently make two groups of one.
void refuse_two_spellings(const std::vector<SampleInfo>& entries, std::string SampleInfo::*column,
                          const std::string& source) {
  std::map<std::string, std::string> spellings;
  for (const SampleInfo& entry : entries) {
    const std::string& first = spellings.try_emplace(caseless_key(entry.*column), entry.*column).first->second;
    if (first != entry.*column) {
      refuse("{}: '{}' and '{}' differ only in letter case; spell them alike or apart", source, first, entry.*column);
    }
  }
}

void merge_spellings(std::vector<SampleInfo>& entries, std::string SampleInfo::*column) {
  std::vector<std::string> names(entries.size());
  std::ranges::transform(entries, names.begin(), column);
  spotwise::merge_spellings(names);
  for (std::size_t i = 0; i < names.size(); ++i) entries[i].*column = names[i];
}

}  // namespace

void settle_spellings(std::vector<SampleInfo>& samples, const std::string& source) {
  for (const auto& [name, column] :
       {std::pair("condition", &SampleInfo::condition), std::pair("replicate", &SampleInfo::replicate)}) {
    merge_spellings(samples, column);
    const Index blanks = std::ranges::count(samples, "", column);
    if (blanks > 0 && blanks < std::ssize(samples)) {
      refuse("{}: the sample '{}' has no {}, and others have one", source, std::ranges::find(samples, "", column)->name,
             name);
    }
    refuse_two_spellings(samples, column, source);
  }
}

}  // namespace spotwise
