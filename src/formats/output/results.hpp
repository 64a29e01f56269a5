#pragma once
#include "formats/output/spot_file.hpp"
#include "formats/picture.hpp"
#include "spotwise/results.hpp"

namespace spotwise {

/// What a file of results will hold, as it is laid out before they are known.
struct ResultPlan {
  std::vector<std::string> types;  ///< Sorted.
  Outputs outputs;                 ///< Without values. A category without levels gets them when it is written.
  /// A slice's, for scanpy and squidpy. Only the root asks.
  std::function<Picture(Index slice)> picture_of{};
};

/// A table of fractions and its h5ad file while they are being written. The disk works on them until close(). Every
/// member is collective.
class ResultFiles {
 public:
  /// Writes what is known of the spots already, so that the disk has less to do at the end. The paths must be empty
  /// files, but an empty `csv` path skips that one. The tissue must outlive it.
  ResultFiles(const TissueReader& tissue, const ResultPlan& plan, StagedFile csv, const StagedFile& h5ad, RunLog& log);

  /// With those of their layers that are in the plan.
  void write_fractions(const Fractions& estimates);
  /// They must be in the plan.
  void write(const Outputs& outputs);
  /// Numbers and categories, as a table of their own.
  void write_table(std::span<const Output> columns, const StagedFile& csv);
  void close();

 private:
  const TissueReader& tissue_;
  StagedFile csv_;
  std::filesystem::path h5ad_path_;
  SpotFile h5ad_;
  std::map<std::string, std::vector<std::string>> late_levels_;
  std::vector<std::unique_ptr<SharedFile>> tables_;
};

}  // namespace spotwise
