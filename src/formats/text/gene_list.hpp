#pragma once
#include <string>
#include <vector>

namespace spotwise {

/// The entries of --exclude-genes, with each that is a file replaced by all the fields of that table.
/// @throws InputError if one looks like a path, and is no file.
[[nodiscard]] std::vector<std::string> read_gene_lists(const std::vector<std::string>& entries);

}  // namespace spotwise
