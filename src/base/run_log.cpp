#include "base/run_log.hpp"

#include <fstream>
#include <utility>

namespace spotwise {
namespace {

constexpr std::chrono::milliseconds progress_interval(100);

/// getrusage() would count the memory of the program that started this one.
double peak_resident_bytes() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != "VmHWM:";) {
  }
  double kibibytes = 0;
  status >> kibibytes;
  return 1024 * kibibytes;
}

}  // namespace

RunLog::RunLog(Communicator comm, Log listener, std::function<bool()> cancelled)
    : comm_(std::move(comm)), listener_(std::move(listener)), cancelled_(std::move(cancelled)) {}

void RunLog::tell(const Event& event) const {
  if (listener_ && comm_.is_root()) listener_(event);
}

void RunLog::begin(const std::string& stage) {
  if (stage == stage_.name) return;
  const bool cancelled = !apart_ && comm_.sum(cancelled_ && cancelled_() ? 1 : 0) > 0;
  end();
  if (cancelled) throw Cancelled();
  stage_ = {stage, 0, 0, comm_.traffic()};
  last_told_ = stage_start_ = Clock::now();
  tell({Event::Kind::stage_begins, stage});
}

void RunLog::end() {
  if (stage_.name.empty()) return;
  const std::chrono::duration<double> elapsed = Clock::now() - stage_start_;
  stages_.push_back(
      {std::exchange(stage_.name, {}), elapsed.count(), peak_resident_bytes(), comm_.traffic().since(stage_.traffic)});
  tell({Event::Kind::stage_ends, stages_.back().name, elapsed.count()});
}

Progress RunLog::progress() {
  return [this](Index done, Index total) {
    if (total == 0 || Clock::now() - last_told_ < progress_interval) return;
    last_told_ = Clock::now();
    // One of several ranks cannot leave a loop alone.
    if (cancelled_ && comm_.size() == 1 && cancelled_()) throw Cancelled();
    tell({Event::Kind::progress, stage_.name, static_cast<double>(done) / static_cast<double>(total)});
  };
}

void RunLog::record(const std::string& text) {
  if (said_.insert(text).second) choices_.push_back(text);
}

void RunLog::warn(const std::string& text) {
  if (!said_.insert(text).second) return;
  warnings_.push_back(text);
  tell({Event::Kind::warning, text});
}

}  // namespace spotwise
