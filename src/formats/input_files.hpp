#pragma once
#include <filesystem>
#include <string>
#include <vector>

#include "base/parallel/communicator.hpp"

namespace spotwise {

/// A file's size, and a checksum of all of it or, past `most_bytes`, of that much from all over it.
[[nodiscard]] std::string checksum_file(const std::filesystem::path& file, Index most_bytes = Index{16} << 20);

/// @throws InputError unless those paths are the same files on every rank, and no pipes if there are several.
/// Collective.
void require_same_files(const Communicator& comm, const std::vector<std::filesystem::path>& files);

}  // namespace spotwise
