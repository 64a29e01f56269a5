#pragma once
#include <fmt/format.h>

#include <utility>

#include "spotwise/types.hpp"

// Not for sources that include Kokkos: nvcc cannot compile fmt 9.
namespace spotwise {

/// Throws an InputError. Name the file, what was found, and what would mend it.
template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> message, Arguments&&... arguments) {
  throw InputError(fmt::format(message, std::forward<Arguments>(arguments)...));
}

}  // namespace spotwise
