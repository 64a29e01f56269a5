#include "data/given_types.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "data/unknown_names.hpp"

namespace spotwise {

GivenTypes match_types(const std::vector<std::string>& columns, const std::string& source,
                       const std::vector<std::string>& known, std::string (*key)(const std::string&)) {
  std::vector<std::string> allowed = name_unknown_types(known, most_unknown_types);
  allowed.insert(allowed.end(), known.begin(), known.end());
  GivenTypes given;
  std::ranges::copy_if(allowed, std::back_inserter(given.types),
                       [&](const std::string& type) { return std::ranges::count(columns, key(type), key) > 0; });
  std::ranges::sort(given.types);
  for (const std::string& column : columns) {
    const Index place = std::ranges::find(given.types, key(column), key) - given.types.begin();
    if (place == std::ssize(given.types))
      refuse("{} has a column '{}', which is no cell type of the reference", source, column);
    if (std::ranges::count(given.places, place) > 0) refuse("{} has two columns named '{}'", source, column);
    given.places.push_back(place);
  }
  if (given.types.size() < 2) refuse("{} needs at least two cell types", source);
  return given;
}

}  // namespace spotwise
