#include <cmath>
#include <cstring>

#include "base/device.hpp"

namespace spotwise::device {

std::vector<std::string> visible() { return {identity()}; }
void require_usable(int /*number*/) {}
void attach() {}
std::string name() { return "CPU"; }
std::string identity() { return ""; }
bool is_separate() { return false; }
double free_bytes() { return HUGE_VAL; }
void* handle(Stream /*stream*/) { return nullptr; }
bool is_idle(Stream /*stream*/) { return true; }
void wait(Stream /*stream*/) {}
void follow(Stream /*later*/, Stream /*earlier*/) {}
std::function<void()> record(const std::function<void()>& work) { return work; }

void start_copy(void* to, const void* from, std::size_t bytes, Stream /*stream*/) {
  if (bytes > 0) std::memcpy(to, from, bytes);
}

void start_zeroing(void* memory, std::size_t bytes, Stream /*stream*/) {
  if (bytes > 0) std::memset(memory, 0, bytes);
}

std::shared_ptr<void> allocate_pinned(std::size_t bytes) { return std::make_shared<std::byte[]>(bytes); }

}  // namespace spotwise::device
