#include "formats/input_watch.hpp"

#include <utility>

#include "base/error.hpp"

namespace spotwise {
namespace {

namespace fs = std::filesystem;

thread_local InputWatch* innermost = nullptr;

/// With a slash at its end, whether or not it was typed with one.
fs::path spelled_alike(const fs::path& path) { return (fs::absolute(path) / "").lexically_normal(); }

}  // namespace

void note_input(const fs::path& path) {
  if (std::error_code unreachable; fs::is_other(path, unreachable))  // which opening it reports
    refuse("{} is a pipe or a device, and cannot be read twice; save it as a file first", path.string());
  if (innermost != nullptr && !path.empty()) innermost->see(path);
}

InputWatch::InputWatch() : outer_(std::exchange(innermost, this)) {}

InputWatch::InputWatch(const std::vector<fs::path>& allowed) : InputWatch() {
  for (const fs::path& path : allowed) known_.insert(spelled_alike(path));
  closed_ = true;
}

InputWatch::~InputWatch() { innermost = outer_; }

void InputWatch::see(const fs::path& path) {
  const fs::path whole = spelled_alike(path);
  for (fs::path above; const fs::path& part : whole) {
    above /= part;
    if (known_.contains(above / "")) return;
  }
  if (closed_) throw std::logic_error(path.string() + " was to be read, but is not in the job's fingerprint");
  known_.insert(whole);
  listed_.push_back(path);
}

}  // namespace spotwise
