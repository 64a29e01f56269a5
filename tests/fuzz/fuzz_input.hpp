#pragma once
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <string>

#include "base/error.hpp"

namespace spotwise::fuzz {

/// The path of a file in memory that holds the bytes, until the next call.
inline std::filesystem::path as_file(const std::uint8_t* data, std::size_t size) {
  static const int file = memfd_create("input", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, data, size, 0) < 0) std::abort();
  return "/proc/self/fd/" + std::to_string(file);
}

/// A refusal is the one way in which a parser may fail.
template <class Parse>
void allow_refusal(const Parse& parse) {
  try {
    parse();
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace spotwise::fuzz
