#pragma once
#include <array>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "data/count_reader.hpp"

namespace spotwise {

/// A GeneMap for each file of a tissue. There may be thousands, so files of like genes share theirs, and so do copies.
class GeneMaps {
 public:
  [[nodiscard]] Index num_columns() const { return from_reference_.num_columns; }
  [[nodiscard]] GeneMap of_file(std::size_t file) const;
  /// As GeneMap::narrowed().
  [[nodiscard]] GeneMaps narrowed(std::span<const SmallIndex> chosen) const;
  [[nodiscard]] double bytes() const;

 private:
  friend class GeneMatcher;
  friend struct SharedGenes;

  /// For each file, each gene's place in the reference, or -1.
  std::vector<std::shared_ptr<const std::vector<SmallIndex>>> to_reference_;
  GeneMap from_reference_;
};

struct SharedGenes {
  /// As the reference orders them, in each of its ways of naming them; the way that matched comes first.
  std::vector<std::vector<std::string>> names;
  GeneMap reference;
  GeneMaps tissue;

  /// As if only the `kept` ones, which must ascend, were shared.
  [[nodiscard]] SharedGenes among(std::span<const SmallIndex> kept) const;
};

/// Cell Ranger puts the genome before each gene of a mixed reference, padded with underscores to one length.
[[nodiscard]] std::string without_genome(const std::string& name);

/// Finds names in one list. An exact match wins, as Dl and dl are two genes of the fly. Otherwise letter case does not
/// count, nor then a genome's prefix and R's changes, unless either list has several spellings of that name. An Ensembl
/// version never counts.
class GeneIndex {
 public:
  explicit GeneIndex(const std::vector<std::string>& names);

  /// The first place of each of `names`, or -1.
  [[nodiscard]] std::vector<SmallIndex> find(const std::vector<std::string>& names) const;

 private:
  std::unordered_map<std::string, SmallIndex> exact_;
  /// By each looser kind of key in turn; -1 for several spellings.
  std::array<std::unordered_map<std::string, SmallIndex>, 3> loose_;
};

/// Reads them again if they were dropped.
[[nodiscard]] GeneNames genes_of(const Dataset& data);

/// How many distinct names the best pair of their lists shares.
[[nodiscard]] Index count_shared(const GeneNames& one, const GeneNames& other);

/// Finds the genes that the reference and all tissue files have, through the pair of lists that shares most. It takes
/// the files one at a time, so that their names need not all be in memory.
class GeneMatcher {
 public:
  GeneMatcher(GeneNames reference, const GeneNames& first_file);

  /// Call it for the first file too. Returns each gene's place in the reference, or -1.
  /// @throws InputError, with examples from both sides, if no gene is left.
  const std::vector<SmallIndex>& add(const GeneNames& file);
  [[nodiscard]] SharedGenes shared() const;

 private:
  GeneNames reference_;
  std::size_t best_list_;
  GeneIndex index_;
  std::vector<char> in_all_;
  std::vector<std::vector<std::string>> last_lists_;
  GeneMaps maps_;
};

}  // namespace spotwise
