#pragma once
#include <cstdint>

#include "spotwise/calibrate/calibration.hpp"
#include "spotwise/genes/cells.hpp"
#include "spotwise/graph/graph_operator.hpp"
#include "spotwise/pseudo/pseudo_options.hpp"

namespace spotwise {

/// Spots made of reference cells, so that their composition is known.
struct PseudoSpots {
  Layout layout;
  SparseRows counts;  ///< This rank's spots × genes.
  Matrix truth;       ///< This rank's spots × types: fractions of cells.
};

/// The paper's pseudo-spots: the sums of a uniform number of cells, drawn at random from the whole reference.
[[nodiscard]] PseudoSpots random_mixtures(const Communicator& comm, const Cells& cells, const PseudoOptions& options,
                                          std::uint64_t seed);

struct CalibratedSample {
  Calibration calibration;  ///< The same on every rank, like the next.
  Table foreign;            ///< Types × genes: the part of the profiles that leaks in from other types.
  Matrix fractions;         ///< This rank's spots × types: the fit's fractions of cells.
};

/// Copies of a sample, filled with reference cells in about the proportions fitted around each spot, and read at that
/// spot's depth as this platform would read them. Spot i of copy c is row c · sample size + i. The number of cells is
/// log-uniform. `neighbours` averages over the sample's graph. Collective.
[[nodiscard]] PseudoSpots twin_tissue(const Cells& cells, const Layout& sample, const SparseRows& own_sample,
                                      const CalibratedSample& fit, GraphOperator& neighbours,
                                      const PseudoOptions& options, std::uint64_t seed);

}  // namespace spotwise
