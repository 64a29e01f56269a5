#pragma once
#include <filesystem>
#include <span>
#include <string>

#include "base/index.hpp"

namespace spotwise {

/// A temporary file for any number of threads. It has no name, so it vanishes however the process ends.
class UnnamedFile {
 public:
  /// Any failure throws a std::system_error with that `message`.
  UnnamedFile(const std::filesystem::path& folder, std::string message);
  ~UnnamedFile();
  UnnamedFile(const UnnamedFile&) = delete;
  UnnamedFile& operator=(const UnnamedFile&) = delete;

  void write(Index offset, std::span<const std::byte> bytes) const;
  void read(Index offset, std::span<std::byte> bytes) const;

 private:
  Index check(Index result) const;

  std::string message_;
  int descriptor_ = -1;
};

}  // namespace spotwise
