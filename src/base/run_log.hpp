#pragma once
#include <chrono>
#include <set>

#include "base/parallel/communicator.hpp"
#include "base/progress.hpp"
#include "spotwise/context.hpp"

namespace spotwise {

struct StageRecord {
  std::string name;
  double seconds = 0;
  double peak_bytes = 0;  ///< The process's highest resident memory up to the stage's end.
  Traffic traffic{};      ///< Of this stage alone.
};

/// Passes on what a run is doing, keeps it for run.json, and stops the run when it is cancelled.
class RunLog {
 public:
  /// One that nobody hears.
  RunLog() = default;
  RunLog(Communicator comm, Log listener, std::function<bool()> cancelled);
  RunLog(const RunLog&) = delete;
  RunLog& operator=(const RunLog&) = delete;

  /// Ends the current stage, if it is another, and starts that one. Collective, so that a stage includes the wait for
  /// its slowest rank.
  void begin(const std::string& stage);
  /// Meanwhile the ranks have stages of their own, which begin at once and cannot be cancelled.
  void set_apart(bool apart) { apart_ = apart; }
  void end();
  /// Drops the current stage, which has failed.
  void abandon() { stage_.name.clear(); }
  [[nodiscard]] Progress progress();

  void note(const std::string& text) const { tell({Event::Kind::note, text}); }
  /// A choice, drop or merge that was made for the user. It is kept, and not shown.
  void record(const std::string& text);
  void warn(const std::string& text);
  /// Stages that find the same thing say it once, until this is called.
  void forget_what_was_said() { said_.clear(); }

  [[nodiscard]] const std::vector<StageRecord>& stages() const { return stages_; }
  [[nodiscard]] const std::vector<std::string>& choices() const { return choices_; }
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  using Clock = std::chrono::steady_clock;

  void tell(const Event& event) const;

  Communicator comm_;
  Log listener_;
  std::function<bool()> cancelled_;
  bool apart_ = false;
  StageRecord stage_;
  Clock::time_point stage_start_;
  Clock::time_point last_told_;
  std::vector<StageRecord> stages_;
  std::set<std::string> said_;
  std::vector<std::string> choices_;
  std::vector<std::string> warnings_;
};

}  // namespace spotwise
