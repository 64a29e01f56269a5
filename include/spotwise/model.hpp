#pragma once
#include "spotwise/options.hpp"

// What fit() learns, as plain data. docs/method.md explains the terms.
namespace spotwise {

/// How this platform reads the reference's types: counts ~ negative binomial(abundance · (profiles × platform), theta).
struct Calibration {
  Table prior;                 ///< Types × genes: the reference's gene shares, all positive.
  Table profiles;              ///< The prior as this tissue shifts it, with the spillover from other types.
  std::vector<Real> platform;  ///< Each gene's efficiency here, against the reference.
  std::vector<Real> theta;     ///< Each gene's negative binomial shape.
  std::vector<Real> excess;    ///< Each gene's variance beyond Poisson, over its squared mean.
  std::vector<Real> size;      ///< Each type's abundance for one cell, up to a common factor.
  std::vector<Real> bulk;      ///< Each type's abundance for one count of the whole tissue.
  /// Only stored models of format 1 have these: each type's fraction p loses trim × min(p, trim_limit).
  std::vector<Real> trim;
  std::vector<Real> trim_limit;
  std::vector<Real> reference_counts{};  ///< That each type's prior rests on. Models before format 3 lack them.

  /// profiles × platform
  [[nodiscard]] Table basis() const;
  /// What a cell of each type brings a spot, up to a common factor.
  [[nodiscard]] std::vector<Real> counts_per_cell() const;
};

/// x · weights + bias
struct Affine {
  Table weights;
  std::vector<Real> bias;
};

/// Maps features to an embedding.
struct Encoder {
  Affine map;
  bool rectified = true;  ///< An autoencoder's is; an SVD's is linear.
};

/// An Encoder that works on counts: embedding = (map(log(1 + counts scaled to `depth`)) - centre) × scale.
struct CountEncoder {
  Encoder encoder;
  Real depth = 1;
  std::vector<Real> centre;
  std::vector<Real> scale;
};

/// The encoder's last layer, which predicts the error of a spot's likelihood fit.
struct Corrector {
  Table by_gene;  ///< Genes × types, for the fit's residuals.
  Table by_unit;  ///< The embedding's width × types.
  std::vector<Real> bias;
};

/// Layers with a ReLU between them. The last one's outputs are padded; its first `types` are the logits.
struct GcnWeights {
  /// With self weights a layer has twice as many columns as biases: the node's own, then its neighbours'.
  std::vector<Affine> layers;
  Index types = 0;
  bool corrects_guess = false;  ///< Whether it reads a first guess after the embedding, and its logits correct that.
};

/// How training went. Losses are mean cross-entropies in nats.
struct GcnReport {
  Index epochs = 0;
  Index best_epoch = 0;
  double validation_loss = 0;
  Index test_spots = 0;
  double test_loss = 0;
  double test_rmse = 0;
  double test_jsd = 0;
  std::vector<Real> training_curve;  ///< The loss before each epoch, and after the last.
  std::vector<Real> validation_curve;
};

/// What was learned from, and how well.
struct Training {
  Index reference_cells = 0;
  Index sample_spots = 0;
  GcnReport report;
};

/// A type that the reference lacks, whose profile was learned from the tissue.
struct UnknownType {
  std::string name;
  std::vector<std::string> genes;  ///< Its markers, best first.
};

/// What the default preset learns from a sample: all that it takes to deconvolve any spot of that platform. The paper
/// preset fills in no networks, and has its calibration only to judge the fit by. A network of weight 0 is empty too.
struct Model {
  Settings settings;
  Training training;
  std::vector<std::string> types;
  /// The genes that reference and tissue shared, in each of the reference's ways of naming them.
  std::vector<std::vector<std::string>> shared_genes;
  std::vector<SmallIndex> genes;     ///< The chosen ones among those, ascending.
  std::vector<Real> type_cells;      ///< In the reference.
  std::vector<Real> highest_shares;  ///< Of each shared gene, in any type of the reference.
  Table pooled;                      ///< Types × genes: the counts that each slice is corrected towards.
  Calibration calibration;
  CountEncoder encoder;
  GcnWeights gcn;                    ///< Only stored models before format 4 have this network.
  std::string source = "the model";  ///< For messages.
  // Models before format 3 lack these.
  std::vector<UnknownType> unknown_types{};  ///< They are among `types`.
  Table shares{};                            ///< Types × shared genes: like the calibration's prior.
  Affine labeller{};                         ///< From the roots of a cell's fractions to each type's logit.
  // Models before format 4 lack these.
  Real cell_width = 0;    ///< In pitches, if the spots are bins smaller than a cell, and otherwise zero.
  Index pooled_bins = 1;  ///< How many of those are summed to calibrate on, and to judge the reference by.
  Corrector corrector{};
  Table perceptron{};  ///< The GCN's weights, which all types share.
  TypeOrigin origin = TypeOrigin::cells;

  [[nodiscard]] bool has_fine_bins() const { return cell_width > 0; }
  /// 1 for spots that hold whole cells.
  [[nodiscard]] Real bins_per_cell() const { return has_fine_bins() ? cell_width * cell_width : 1; }

  [[nodiscard]] std::vector<std::string> gene_names() const {
    std::vector<std::string> names;
    names.reserve(genes.size());
    for (const SmallIndex gene : genes) names.push_back(shared_genes[0][gene]);
    return names;
  }
};

}  // namespace spotwise
