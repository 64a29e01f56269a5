#pragma once
#include <string>
#include <vector>

#include "base/run_log.hpp"

// Genes that are known by their names. `lists` name all genes in one or more ways, and the results mark each gene.
namespace spotwise {

using NameLists = std::vector<std::vector<std::string>>;

[[nodiscard]] std::vector<bool> find_mitochondrial_genes(const NameLists& lists);
[[nodiscard]] std::vector<bool> find_haemoglobin_genes(const NameLists& lists);

/// Those that the user's `entries` name, in any letter case. Each is a regular expression, or else names and shell
/// patterns with commas between them. It warns of patterns that match nothing.
/// @throws InputError on a faulty expression.
[[nodiscard]] std::vector<bool> find_named_genes(const NameLists& lists, const std::vector<std::string>& entries,
                                                 RunLog& log);

}  // namespace spotwise
