#pragma once
#include "formats/output/output_files.hpp"
#include "formats/output/spot_names.hpp"
#include "spotwise/results.hpp"

namespace spotwise {

/// A CSV file with a line for each spot, which starts with its name and slice.
class SpotTable {
 public:
  /// `length_of` the rest of each of this rank's lines places the next rank's. The tissue and the names must outlive
  /// it. Collective, like close().
  SpotTable(const TissueReader& tissue, const SpotNames& names, const StagedFile& staged, const std::string& header,
            const std::function<Index(Index row)>& length_of);

  /// This rank's next rows. `append` adds the rest of a line.
  void write(Range rows, const std::function<void(Index row, std::string& text)>& append);
  void close() { file_->close(); }

 private:
  [[nodiscard]] std::string format(Range rows, const std::function<void(Index, std::string&)>& append) const;

  const TissueReader& tissue_;
  const SpotNames& names_;
  std::vector<std::string> slices_;  ///< As fields.
  std::unique_ptr<SharedFile> file_;
  Index offset_ = 0;
};

/// Of numbers and categories, still to be closed. Collective.
[[nodiscard]] SpotTable write_columns_csv(const TissueReader& tissue, const SpotNames& names,
                                          std::span<const Output> columns, const StagedFile& staged);

}  // namespace spotwise
