#pragma once
#include "sample.hpp"
#include "spotwise/deconvolve/model.hpp"
#include "spotwise/deconvolve/settings.hpp"
#include "spotwise/io/results.hpp"

// The numeric stages of the two presets. All are collective. `cells` and `sample` hold only the chosen genes.
namespace spotwise {

/// The default preset's first half: calibrates, makes a twin of the sample, and trains the encoder and the GCN on it.
[[nodiscard]] Model learn_model(const Cells& cells, const Sample& sample, const Settings& settings, RunLog& log);

/// Its second half: streams every spot through the model once, then runs the GCN over the whole tissue's graph.
[[nodiscard]] Estimates apply_model(const Model& model, Tissue& tissue, const std::vector<GeneMap>& shared_genes,
                                    Shared<Spot> curve, const Settings& settings, RunLog& log);

struct PaperResult {
  Table fractions;  ///< Of this rank's spots of the sample.
  GcnReport report;
};

/// SD² as published: one GCN, trained on a graph of the pseudo-spots and all real spots.
[[nodiscard]] PaperResult run_paper(const Cells& cells, const Sample& sample, const Settings& settings, RunLog& log);

/// Moves a row for each spot of a sample to the rank and place of its input row. Other spots get NaN.
[[nodiscard]] Table to_input_order(const Table& rows, const Shared<Spot>& spots, const Layout& input);

}  // namespace spotwise
