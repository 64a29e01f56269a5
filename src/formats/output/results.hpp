#pragma once
#include <filesystem>
#include <map>

#include "base/run_log.hpp"
#include "data/tissue_reader.hpp"
#include "formats/output/output_files.hpp"
#include "spotwise/results.hpp"

namespace spotwise {

/// proportions.csv and result.h5ad while they are being written. Each rank writes its own rows of both; the root also
/// writes the h5ad file's structure. The disk works on them until close(). Every member is collective.
class ResultFiles {
 public:
  /// Writes all that `estimates` has, and leaves room for the `later` layers. The paths must be empty files, but an
  /// empty `csv` path skips that one.
  ResultFiles(const TissueReader& tissue, const Fractions& estimates, const std::vector<std::string>& later,
              const std::filesystem::path& csv, const std::filesystem::path& h5ad, RunLog& log);

  /// Fills in some of those layers.
  void write_layers(const std::vector<Fractions::Layer>& layers) const;
  void close();

 private:
  Layout layout_;
  std::map<std::string, Index> layer_offsets_;
  std::unique_ptr<SharedFile> h5ad_;
  std::unique_ptr<SharedFile> csv_;
};

}  // namespace spotwise
