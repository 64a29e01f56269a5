#pragma once
#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "base/index.hpp"

namespace spotwise {

/// Told how much of a long loop is done.
using Progress = std::function<void(Index done, Index total)>;

struct StageRecord {
  std::string name;
  double seconds = 0;
  double peak_bytes = 0;  ///< The process's highest resident memory up to the stage's end.
};

/// Tells the user what a run is doing, on standard error, and keeps what run.json needs. A terminal gets a bar that
/// redraws itself; anything else gets plain lines.
class RunLog {
 public:
  /// Every rank keeps a log, and one `speaks`.
  explicit RunLog(bool speaks);
  ~RunLog();
  RunLog(const RunLog&) = delete;
  RunLog& operator=(const RunLog&) = delete;

  /// Ends the current stage, if there is one, and starts the next.
  void begin(std::string stage);
  void end();
  [[nodiscard]] Progress progress();

  void note(const std::string& text);
  /// A choice, drop or merge that was made for the user. It is kept, and not shown.
  void record(const std::string& text) { choices_.push_back(text); }
  void warn(const std::string& text);

  [[nodiscard]] const std::vector<StageRecord>& stages() const { return stages_; }
  [[nodiscard]] const std::vector<std::string>& choices() const { return choices_; }
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  using Clock = std::chrono::steady_clock;

  void show_progress(Index done, Index total);
  void draw_bar(const std::string& text);

  bool speaks_;
  bool terminal_;
  std::string stage_;
  Clock::time_point stage_start_;
  Clock::time_point last_shown_;
  std::vector<StageRecord> stages_;
  std::vector<std::string> choices_;
  std::vector<std::string> warnings_;
};

}  // namespace spotwise
