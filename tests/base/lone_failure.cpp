// The last rank fails where the others do not expect it, while they wait for it. tests/cli checks how the job ends.
#include <stdexcept>

#include "base/parallel/communicator.hpp"
#include "base/parallel/runtime.hpp"

int main() {
  const spotwise::Runtime runtime;
  try {
    const auto comm = spotwise::Communicator::world();
    if (comm.rank() == comm.size() - 1) throw std::runtime_error("a fault of its own");
    return static_cast<int>(comm.sum(0));
  } catch (const std::exception& error) {
    return spotwise::Runtime::fail(error);
  }
}
