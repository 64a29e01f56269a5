#pragma once
#include "formats/output/spot_file.hpp"
#include "formats/picture.hpp"
#include "spotwise/results.hpp"

namespace spotwise {

/// What a file of results will hold, as it is laid out before they are known.
struct ResultPlan {
  std::vector<std::string> types;  ///< Sorted.
  std::vector<std::string> layers{};
  std::optional<CellLabels> labels{};  ///< With their levels alone.
  Index niches = 0;                    ///< At most.
  /// A slice's, for scanpy and squidpy. Only the root asks.
  std::function<Picture(Index slice)> picture_of{};
};

/// A table of fractions and its h5ad file while they are being written. The disk works on them until close(). Every
/// member is collective.
class ResultFiles {
 public:
  /// Writes what is known of the spots already, so that the disk has less to do at the end. The paths must be empty
  /// files, but an empty `csv` path skips that one. The tissue must outlive it.
  ResultFiles(const TissueReader& tissue, const ResultPlan& plan, std::filesystem::path csv,
              const std::filesystem::path& h5ad, RunLog& log);

  /// With the layers that they have. All that is written must be in the plan.
  void write_fractions(const Fractions& estimates);
  void write_layer(const std::string& name, const Table& values) const;
  void write_labels(const CellLabels& labels, const std::filesystem::path& csv);
  void write_niches(const Niches& niches);
  void close();

 private:
  const TissueReader& tissue_;
  std::filesystem::path csv_path_;
  std::filesystem::path h5ad_path_;
  SpotFile h5ad_;
  std::vector<std::string> niche_names_;
  std::vector<std::unique_ptr<SharedFile>> tables_;
};

}  // namespace spotwise
