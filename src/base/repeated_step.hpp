#pragma once
#include <functional>
#include <utility>

#include "base/device.hpp"

namespace spotwise {

/// A step of learning, which is dozens of tiny kernels. A GPU would spend longer on their launches than on their work,
/// so it gets a recording of them. The step must therefore keep all that changes, such as its number, on the device.
class RepeatedStep {
 public:
  /// A step is not `recordable` if the host takes part in it, as it does between ranks.
  RepeatedStep(std::function<void()> step, bool recordable) : step_(std::move(step)), recordable_(recordable) {}

  void operator()() {
    if (recordable_ && runs_ == 1) recording_ = device::record(step_);  // the first run has made its buffers
    ++runs_;
    recording_ ? recording_() : step_();
  }

 private:
  std::function<void()> step_;
  std::function<void()> recording_;
  bool recordable_;
  std::size_t runs_ = 0;
};

}  // namespace spotwise
