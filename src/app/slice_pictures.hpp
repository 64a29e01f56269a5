#pragma once
#include "app/inputs.hpp"
#include "data/tissue_reader.hpp"
#include "formats/json.hpp"

namespace spotwise {

/// The photographs that a job's inputs have of its slices. Only the root reads them.
class SlicePictures {
 public:
  /// Collective.
  SlicePictures(const DeconvolveJob& job, const Inputs& inputs, const TissueReader& tissue, std::vector<double> pitches,
                RunLog& log);

  /// A slice without one gets a blank, as scanpy and squidpy draw nothing otherwise.
  [[nodiscard]] Picture for_h5ad(Index slice);
  /// Null for a slice without one.
  [[nodiscard]] Json for_report(Index slice);

 private:
  struct Source {
    const Input* input = nullptr;
    std::string slice;
  };

  std::optional<Picture> read(Index slice);

  RunLog& log_;
  std::vector<Source> sources_;
  Index pictured_ = 0;
  std::vector<double> pitches_;
  DoubleTable far_corners_;      ///< Each slice's highest x and y, and its sample.
  std::map<Index, Json> small_;  ///< So that each is read once.
};

}  // namespace spotwise
