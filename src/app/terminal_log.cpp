#include <fmt/format.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>

#include "spotwise/context.hpp"

namespace spotwise {
namespace {

class TerminalLog {
 public:
  TerminalLog() = default;
  ~TerminalLog() { draw_bar(""); }
  TerminalLog(const TerminalLog&) = delete;
  TerminalLog& operator=(const TerminalLog&) = delete;

  void show(const Event& event) {
    switch (event.kind) {
      case Event::Kind::stage_begins:
        last_line_ = Clock::now();
        return draw_bar(stage_ = event.text);
      case Event::Kind::progress:
        return show_progress(static_cast<int>(100 * event.amount));
      case Event::Kind::stage_ends:
        stage_.clear();
        return print(fmt::format("{:<14}{:8.2f} s", event.text, event.amount));
      case Event::Kind::note:
        return print(event.text);
      case Event::Kind::warning:
        return print("warning: " + event.text);
    }
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::seconds line_interval{10};

  void show_progress(int percent) {
    if (terminal_) return draw_bar(fmt::format("{:<14}[{:<25}] {}%", stage_, std::string(percent / 4, '#'), percent));
    if (Clock::now() - last_line_ < line_interval) return;
    last_line_ = Clock::now();
    print(fmt::format("{:<14}{:8}%", stage_, percent));
  }

  void print(const std::string& line) const {
    draw_bar("");
    std::fputs((line + '\n').c_str(), stderr);
    draw_bar(stage_);
  }

  void draw_bar(const std::string& text) const {
    if (!terminal_ || (text.empty() && last_line_ == Clock::time_point())) return;
    std::fputs("\r\033[K", stderr);
    std::fputs(text.c_str(), stderr);
  }

  bool terminal_ = isatty(STDERR_FILENO) != 0;
  std::string stage_;
  Clock::time_point last_line_;
};

}  // namespace

Log terminal_log() {
  return [log = std::make_shared<TerminalLog>()](const Event& event) { log->show(event); };
}

}  // namespace spotwise
