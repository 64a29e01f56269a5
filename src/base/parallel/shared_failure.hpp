#pragma once
#include <stdexcept>

namespace spotwise {

/// A failure other than bad input, which all ranks of a communicator have heard of and throw together.
struct SharedFailure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace spotwise
