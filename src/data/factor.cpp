#include "data/factor.hpp"

#include <algorithm>

#include "data/names.hpp"

namespace spotwise {

Factor share_levels(const Communicator& comm, const Factor& own) {
  std::vector<SmallIndex> places(own.levels.size(), -1);
  std::vector<std::string> used;
  for (const SmallIndex code : own.codes) {
    if (places[code] >= 0) continue;
    places[code] = static_cast<SmallIndex>(used.size());
    used.push_back(own.levels[code]);
  }
  std::vector<std::string> all = comm.gather_all(used);
  merge_spellings(all);
  Factor shared;
  LevelCoder coder(shared);
  std::vector<SmallIndex> codes(all.size());
  std::ranges::transform(all, codes.begin(), std::ref(coder));
  const Index first = comm.sum_before(std::ssize(used));
  shared.codes.resize(own.codes.size());
  std::ranges::transform(own.codes, shared.codes.begin(), [&](SmallIndex code) { return codes[first + places[code]]; });
  return shared;
}

Factor to_factor(const std::vector<std::string>& text) {
  Factor factor;
  std::ranges::transform(text, std::back_inserter(factor.codes), LevelCoder(factor));
  return factor;
}

std::vector<std::string> to_text(const Factor& factor) {
  std::vector<std::string> text;
  text.reserve(factor.codes.size());
  for (const SmallIndex code : factor.codes) text.push_back(factor.levels[code]);
  return text;
}

}  // namespace spotwise
