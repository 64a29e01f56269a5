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
  /// Writes what is known of the spots already, so that the disk has less to do at the end. `types` are sorted. The
  /// paths must be empty files, but an empty `csv` path skips that one. The tissue must outlive it.
  ResultFiles(const TissueReader& tissue, const std::vector<std::string>& types, const std::vector<std::string>& layers,
              std::filesystem::path csv, const std::filesystem::path& h5ad, RunLog& log);

  /// With the layers that they have, which must have been announced.
  void write_fractions(const Fractions& estimates);
  /// The other layers.
  void write_layers(const std::vector<Fractions::Layer>& layers) const;
  void close();

 private:
  void write_array(const std::string& path, const std::vector<Real>& values, Index width) const;

  const TissueReader& tissue_;
  std::filesystem::path csv_path_;
  std::map<std::string, Index> offsets_;  ///< Of the arrays of numbers in the h5ad file.
  std::unique_ptr<SharedFile> h5ad_;
  std::unique_ptr<SharedFile> csv_;
};

}  // namespace spotwise
