// CUDA starts every thread on the first GPU. The emulator faults if a context that is made on a new one stays there.
#include <thread>

#include "app/process.hpp"
#include "spotwise/context.hpp"

int main() {
  const spotwise::Process process;
  const spotwise::Context first(process.options());
  std::thread([] {
    spotwise::ContextOptions options;
    options.transport = spotwise::TransportKind::nccl;
    const spotwise::Context second(options);
  }).join();
}
