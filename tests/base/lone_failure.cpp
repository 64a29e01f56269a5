// The last rank fails where the others do not expect it, while they wait for it. tests/cli checks how the job ends.
#include <stdexcept>

#include "app/process.hpp"
#include "base/session.hpp"

int main() {
  const spotwise::Process process;
  try {
    const spotwise::Context context(process.options());
    const spotwise::Communicator& comm = context.session().comm;
    if (comm.rank() == comm.size() - 1) throw std::runtime_error("a fault of its own");
    return static_cast<int>(comm.sum(0));
  } catch (const std::exception& error) {
    return process.fail(error);
  }
}
