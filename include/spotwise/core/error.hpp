#pragma once
#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace spotwise {

/// A fault in the user's files or options: exit status 2. Any other exception gives 1.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Throws an InputError. Name the file, what was found, and what would mend it.
template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> message, Arguments&&... arguments) {
  throw InputError(fmt::format(message, std::forward<Arguments>(arguments)...));
}

}  // namespace spotwise
