#pragma once
#include <array>

#include "spotwise/core/run_log.hpp"
#include "spotwise/io/frame.hpp"
#include "spotwise/io/match_genes.hpp"

namespace spotwise {

/// An h5ad file, and the matrix in it that holds its counts.
class H5adInput {
 public:
  /// Takes `layer` if the file has it. Otherwise takes the first of layers/counts, X and raw/X that seems to hold only
  /// whole, non-negative numbers, or else X.
  /// @throws InputError if that matrix seems to be log-normalised.
  H5adInput(const std::filesystem::path& file, const std::string& layer, RunLog& log);

  [[nodiscard]] std::string file() const { return root_.where(); }
  [[nodiscard]] const StoredMatrix& matrix() const { return matrix_; }
  [[nodiscard]] Index rows() const { return matrix_.rows(); }
  [[nodiscard]] Frame obs() const { return {root_["obs"], rows()}; }
  [[nodiscard]] GeneNames gene_names() const;

  [[nodiscard]] bool has_positions() const { return root_.has("obsm/spatial"); }
  /// x, then y.
  [[nodiscard]] std::array<std::vector<double>, 2> read_positions(Range spots) const;

 private:
  Hdf5Node root_;
  StoredMatrix matrix_;
};

}  // namespace spotwise
