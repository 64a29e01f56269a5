#pragma once
#include <string_view>

#include "base/row_store.hpp"
#include "base/run_log.hpp"
#include "data/tissue_reader.hpp"

namespace spotwise {

/// Some names, in a buffer of their own.
struct NameList {
  std::vector<char> letters;
  std::vector<std::string_view> names;
};

/// This rank's barcodes, which are read once and set aside.
class SpotNames {
 public:
  /// The tissue must outlive it. Collective.
  SpotNames(const TissueReader& tissue, RunLog& log, const Workspace& space);

  /// Whether any come twice, so that keys must be the index.
  [[nodiscard]] bool repeat() const { return repeat_; }
  /// The rows must start a block of the layout. Threads may read at once.
  [[nodiscard]] NameList barcodes(Range rows) const;
  /// Likewise, each behind its slice's name.
  [[nodiscard]] NameList keys(Range rows) const;

 private:
  const TissueReader& tissue_;
  StashedBytes packed_;           ///< Each barcode behind its length.
  std::vector<Index> starts_{0};  ///< Of each block.
  bool repeat_ = false;
};

}  // namespace spotwise
