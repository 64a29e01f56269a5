#pragma once
#include <unordered_map>

#include "base/parallel/communicator.hpp"

namespace spotwise {

/// Gives the codes of values, and adds those that are new to a factor's levels.
class LevelCoder {
 public:
  explicit LevelCoder(Factor& factor) : factor_(factor) {}

  SmallIndex operator()(const std::string& value) {
    const auto [entry, added] = codes_.try_emplace(value, static_cast<SmallIndex>(factor_.levels.size()));
    if (added) factor_.levels.push_back(value);
    return entry->second;
  }

 private:
  Factor& factor_;
  std::unordered_map<std::string, SmallIndex> codes_;
};

/// The same values under levels that all ranks share: those in use on any rank, in one spelling each. They come in
/// the order of their first use, so that a name cannot change a result. Collective.
[[nodiscard]] Factor share_levels(const Communicator& comm, const Factor& own);

/// Puts `names` in the order of `levels`, however they are spelled. Any that those lack stay in their order, at the
/// end.
void order_by_levels(std::vector<std::string>& names, const std::vector<std::string>& levels);

[[nodiscard]] Factor to_factor(const std::vector<std::string>& text);
[[nodiscard]] std::vector<std::string> to_text(const Factor& factor);

}  // namespace spotwise
