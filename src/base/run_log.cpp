#include "base/run_log.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <utility>

namespace spotwise {
namespace {

using namespace std::chrono_literals;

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

RunLog::RunLog(bool speaks) : speaks_(speaks), terminal_(speaks && isatty(STDERR_FILENO) != 0) {}

RunLog::~RunLog() { draw_bar(""); }

void RunLog::begin(std::string stage) {
  end();
  stage_ = std::move(stage);
  stage_start_ = Clock::now();
  last_shown_ = terminal_ ? Clock::time_point() : stage_start_;  // a bar appears at once
  draw_bar(stage_);
}

void RunLog::end() {
  if (stage_.empty()) return;
  const std::chrono::duration<double> elapsed = Clock::now() - stage_start_;
  stages_.push_back({std::exchange(stage_, {}), elapsed.count(), peak_resident_bytes()});
  note(fmt::format("{:<14}{:8.2f} s", stages_.back().name, elapsed.count()));
}

Progress RunLog::progress() {
  return [this](Index done, Index total) { show_progress(done, total); };
}

void RunLog::note(const std::string& text) {
  if (!speaks_) return;
  draw_bar("");
  std::fputs((text + '\n').c_str(), stderr);
  draw_bar(stage_);
}

void RunLog::warn(const std::string& text) {
  warnings_.push_back(text);
  note("warning: " + text);
}

void RunLog::show_progress(Index done, Index total) {
  if (total == 0 || Clock::now() - last_shown_ < (terminal_ ? 100ms : 10'000ms)) return;
  last_shown_ = Clock::now();
  const Index percent = 100 * done / total;
  if (terminal_) {
    draw_bar(fmt::format("{:<14}[{:<25}] {}%", stage_, std::string(percent / 4, '#'), percent));
  } else {
    note(fmt::format("{:<14}{:8}%", stage_, percent));
  }
}

void RunLog::draw_bar(const std::string& text) {
  if (!terminal_) return;
  std::fputs("\r\033[K", stderr);
  std::fputs(text.c_str(), stderr);
}

}  // namespace spotwise
