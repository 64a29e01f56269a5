#pragma once
#include "spotwise/types.hpp"

namespace spotwise {

/// A table's columns of fractions, among the reference's types.
struct GivenTypes {
  std::vector<std::string> types;  ///< As the reference spells them, sorted.
  std::vector<Index> places;       ///< Where each column goes.
};

/// Names match if they have the same `key`. The columns may also be of unknown types.
/// @throws InputError, which names `source`, on a column that is no type, or if there are under two.
[[nodiscard]] GivenTypes match_types(const std::vector<std::string>& columns, const std::string& source,
                                     const std::vector<std::string>& known, std::string (*key)(const std::string&));

}  // namespace spotwise
