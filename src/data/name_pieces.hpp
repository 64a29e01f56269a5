#pragma once
#include <functional>
#include <string>
#include <vector>

#include "base/index.hpp"

namespace spotwise {

using NameReader = std::function<std::vector<std::string>(Range)>;

/// Calls `visit(first, names)` on one piece of the `rows` after another, where `first` counts from their start. As
/// strings, all the names of a large slice would take more memory than its results.
template <class Visit>
void for_each_name_piece(const NameReader& read, Range rows, const Visit& visit) {
  for_each_piece(rows, 1 << 17, [&](Range piece) { visit(piece.begin - rows.begin, read(piece)); });
}

}  // namespace spotwise
