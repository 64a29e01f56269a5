#pragma once
#include <stdexcept>

namespace spotwise {

/// A fault in the user's files or options: exit status 2. Any other exception gives 1.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace spotwise
