#pragma once
#include <optional>

#include "base/parallel/layout.hpp"
#include "methods/nn/count_encoder.hpp"

// The likelihood takes genes for independent, while a cell's state moves many at once. What its fit leaves unexplained
// therefore tells of its error, and the encoder's last layer reads that error off the residuals and the embedding.
namespace spotwise {

/// The calibration, as the residuals need it.
struct ResidualBasis {
  explicit ResidualBasis(const Model& model);

  Table scaled_shares;  ///< Types × genes: each type's shares of its counts, times `scales`.
  Matrix by_gene;       ///< Genes × padded types, unscaled.
  Vector scales;        ///< Of each gene's residuals, to about the same noise.
  Vector sizes;         ///< The counts of each type's cell.
};

/// Spots with their likelihood's fit.
struct FittedSpots {
  Layout layout;
  SparseMatrix counts;
  Matrix guess;
};

/// A ridge regression of the error of the `twin`'s fit, by conjugate gradients. The model has its count encoder
/// already. The result has no bias yet. Collective.
[[nodiscard]] Corrector learn_corrector(const Model& model, const FittedSpots& twin, const Matrix& truth);

/// Makes rows of evidence for the type network, at a cost that follows the non-zero counts.
class EvidenceMaker {
 public:
  /// For at most `rows` spots at a time. Without a corrector, the corrections are zero.
  EvidenceMaker(const Model& model, Index rows);

  void make(const SparseMatrix& counts, const Matrix& guess, const Matrix& evidence) const;

 private:
  ResidualBasis basis_;
  std::optional<SpotEncoder> encoder_;
  Matrix embedding_;
  Matrix gene_weights_;
  Matrix dense_weights_;  ///< Of the fit's shares, of the embedding, and last the bias.
};

[[nodiscard]] Matrix make_evidence(const Model& model, const FittedSpots& spots);

/// Sets the bias of the model's corrector so that these spots' corrections average zero: how much of a type the tissue
/// holds is the calibration's to say. Collective.
void centre_corrector(Model& model, const FittedSpots& spots);

}  // namespace spotwise
