#include "data/factor.hpp"

#include "base/host_arrays.hpp"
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
  const std::vector<SmallIndex> codes = transformed(all, std::ref(coder));
  const Index first = comm.sum_before(std::ssize(used));
  shared.codes = transformed(own.codes, [&](SmallIndex code) { return codes[first + places[code]]; });
  return shared;
}

void order_by_levels(std::vector<std::string>& names, const std::vector<std::string>& levels) {
  const std::vector<std::string> keys = transformed(levels, [](const std::string& level) { return name_key(level); });
  std::ranges::stable_sort(names, {}, [&](const std::string& name) { return std::ranges::find(keys, name_key(name)); });
}

Factor to_factor(const std::vector<std::string>& text) {
  Factor factor;
  std::ranges::transform(text, std::back_inserter(factor.codes), LevelCoder(factor));
  return factor;
}

std::vector<std::string> to_text(const Factor& factor) {
  return transformed(factor.codes, [&](SmallIndex code) { return factor.levels[code]; });
}

}  // namespace spotwise
