#pragma once
#include <filesystem>
#include <string>
#include <vector>

#include "base/parallel/communicator.hpp"

namespace spotwise {

/// A file's size, and a checksum of all of it or, past `most_bytes`, of that much from all over it.
[[nodiscard]] std::string checksum_file(const std::filesystem::path& file, Index most_bytes);

/// The CRC-32 of a part of one of several files.
struct SummedBytes {
  std::size_t file;
  Range bytes;
  std::uint32_t sum = 0;
};

/// Likewise of all of each file, with the ranks sharing the work. Parts that some rank has `known` are not read again,
/// and must not overlap. The root has the answer. Collective.
[[nodiscard]] std::vector<std::string> checksum_files(const Communicator& comm,
                                                      const std::vector<std::filesystem::path>& files,
                                                      std::vector<SummedBytes> known = {});

/// The size, the time of change and a sampled checksum of a file, or of all in a folder. Its own path is no part of
/// this.
[[nodiscard]] std::string fingerprint_input(const std::filesystem::path& path);

/// @throws InputError unless those paths are the same files or folders on every rank, and no pipes if there are
/// several. Collective.
void require_same_files(const Communicator& comm, const std::vector<std::filesystem::path>& files);

}  // namespace spotwise
