#pragma once
#include "formats/output/packed_tables.hpp"
#include "formats/output/spot_file.hpp"
#include "formats/output/spot_tables.hpp"
#include "formats/picture.hpp"

namespace spotwise {

/// What a file of results will hold, as it is laid out before they are known.
struct ResultPlan {
  std::vector<std::string> types;  ///< Sorted.
  Outputs outputs;                 ///< Without values. A category without levels gets them when it is written.
  bool is_rounded = false;         ///< Its tables of spots × types are then worth compressing.
  /// A slice's, for scanpy and squidpy. Only the root asks.
  std::function<Picture(Index slice)> picture_of{};
};

/// A table of fractions and its h5ad file while they are being written. The disk works on them until close(). Every
/// member is collective.
class ResultFiles {
 public:
  /// Writes what is known of the spots already, so that the disk has less to do at the end. The files must be empty,
  /// but an empty `csv` path skips that one. The tissue and the names must outlive it.
  ResultFiles(const TissueReader& tissue, const SpotNames& names, const ResultPlan& plan, StagedFile csv,
              const StagedFile& h5ad);

  /// Before any fractions: only spots with counts have some.
  void expect_fractions(std::span<const Real> total_counts);
  /// Those rows of one of the plan's outputs. A table of spots × types comes in the pieces of for_each_own_piece(), in
  /// order.
  void write(Range rows, const Output& output);
  /// Numbers and categories, as a table of their own.
  void write_table(std::span<const Output> columns, const StagedFile& csv);
  void close();

 private:
  const TissueReader& tissue_;
  const SpotNames& names_;
  std::vector<std::string> types_;
  StagedFile csv_;
  std::filesystem::path h5ad_path_;
  std::vector<Index> headers_;  ///< Of the packed tables.
  SpotFile h5ad_;
  std::optional<PackedTables> packed_;
  std::map<std::string, std::vector<std::string>> late_levels_;
  std::optional<SpotTable> fractions_;
  std::vector<SpotTable> tables_;
};

}  // namespace spotwise
