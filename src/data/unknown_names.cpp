#include "data/unknown_names.hpp"

#include <algorithm>

#include "data/names.hpp"

namespace spotwise {

std::vector<std::string> name_unknown_types(const std::vector<std::string>& types, Index count) {
  std::vector<std::string> names;
  for (Index number = 1; std::ssize(names) < count; ++number) {
    std::string name = "unknown " + std::to_string(number);
    if (std::ranges::count(types, name, caseless_key) == 0) names.push_back(std::move(name));
  }
  return names;
}

}  // namespace spotwise
