#pragma once
#include <filesystem>
#include <string>
#include <vector>

#include "methods/calibrate/calibration.hpp"
#include "methods/nn/weights.hpp"
#include "pipeline/settings.hpp"

namespace spotwise {

/// What was learned from, and how well.
struct Training {
  Index reference_cells = 0;
  Index sample_spots = 0;
  GcnReport report;
};

/// What the default preset learns from a sample: all that it takes to deconvolve any spot of that platform. The paper
/// preset fills in no networks, and has its calibration only to judge the fit by.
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
  GcnWeights gcn;

  [[nodiscard]] std::vector<std::string> gene_names() const {
    std::vector<std::string> names;
    names.reserve(genes.size());
    for (const SmallIndex gene : genes) names.push_back(shared_genes[0][gene]);
    return names;
  }
};

/// Writes an h5ad file of types × genes, laid out as docs/formats.md says. Not collective.
void save_model(const Model& model, const std::filesystem::path& file);

/// Not collective.
/// @throws InputError if the file is not a whole model of a known format version.
[[nodiscard]] Model load_model(const std::filesystem::path& file);

}  // namespace spotwise
