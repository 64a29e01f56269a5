#pragma once
#include "base/job_size.hpp"
#include "methods/calibrate/binding.hpp"
#include "spotwise/spotwise.hpp"

namespace spotwise {

/// Shares each count out among the types, by their fractions of the spot's RNA and their rates of that gene.
class CountSplitter {
 public:
  /// The model has the rates of its own genes. The others' are fitted to a sample of the spots. Collective.
  CountSplitter(const Deconvolution& done, const Binding& binding, TissueReader& tissue, RunLog& log);

  [[nodiscard]] static double bytes(const JobSize& size) {
    const double entries = size.spots * size.spot_entries;
    const double fitting = std::min(entries, fitted_entries) / size.ranks;
    const double parting = piece_entries * std::min(size.types, 20.0) +
                           std::min(entries / size.ranks, read_entries) * (2 + held_entries / read_entries);
    const double reading = 3 * std::min(entries / size.ranks, read_entries);  // the readers' own buffers
    return 9 * real_bytes * size.types * size.shared_genes + entry_bytes * std::max(fitting + reading, parting);
  }

  /// Those of any sample, in the order in which they first come.
  [[nodiscard]] const std::vector<std::string>& genes() const { return genes_; }
  /// How many entries each type's part of this rank's rows has.
  [[nodiscard]] std::vector<Index> count_parts() const;
  /// Hands `take` the parts of those `types`, in one run of this rank's rows after another. It is told the first, from
  /// zero.
  void split(Range types, const std::function<void(Index, const std::vector<SparseRows>&)>& take) const;
  /// Collective.
  [[nodiscard]] SplitCounts split_all() const;

 private:
  static constexpr double fitted_entries = 8e6;
  /// Files are compressed in chunks, and those at the ends of what a thread reads are inflated twice.
  static constexpr double read_entries = 1e6;
  /// Of the parts, so that each file is written in long runs.
  static constexpr double held_entries = 2e6;
  /// So many are split at once. Each may become one in every type.
  static constexpr double piece_entries = 2e5;

  void list_genes(const GeneMaps& shared);
  void read(const std::vector<Index>& rows, Counts& counts) const;
  /// Calls `visit(first row, counts)` on all of this rank's rows, a run at a time.
  void read_all(const std::function<void(Index, const SparseRows&)>& visit) const;
  void fit_rates(const std::vector<char>& known);

  TissueReader& tissue_;
  Table rna_;
  std::vector<std::string> genes_;
  std::vector<std::shared_ptr<const std::vector<SmallIndex>>> columns_;  ///< Of each sample's genes.
  Table rates_;                                                          ///< Genes × padded types.
};

}  // namespace spotwise
