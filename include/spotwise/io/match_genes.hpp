#pragma once
#include <string>
#include <vector>

#include "spotwise/io/count_reader.hpp"

namespace spotwise {

/// The ways in which a file names its genes, best first: each list has a name for every gene.
struct GeneNames {
  std::string file;
  std::vector<std::vector<std::string>> lists;
};

struct SharedGenes {
  /// As the reference orders them, in each of its ways of naming them; the way that matched comes first.
  std::vector<std::vector<std::string>> names;
  GeneMap reference;
  std::vector<GeneMap> tissue;  ///< For each file.
};

/// How many distinct names the best pair of their lists shares.
[[nodiscard]] Index count_shared(const GeneNames& one, const GeneNames& other);

/// The genes that the reference and all tissue files have. Names are compared without letter case or an Ensembl
/// version, through the pair of lists that shares most.
/// @throws InputError, with examples from both sides, if there are none.
[[nodiscard]] SharedGenes match_genes(const GeneNames& reference, const std::vector<GeneNames>& tissue);

}  // namespace spotwise
