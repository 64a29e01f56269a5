#pragma once
#include <fmt/ranges.h>

#include <algorithm>
#include <span>
#include <string>
#include <vector>

namespace spotwise {

/// Examples for a message. The names must outlive the result.
[[nodiscard]] inline auto first_few(const std::vector<std::string>& names) {
  return fmt::join(std::span(names).first(std::min<std::size_t>(names.size(), 5)), ", ");
}

}  // namespace spotwise
