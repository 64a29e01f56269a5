#pragma once
#include <array>
#include <filesystem>
#include <optional>

#include "base/run_log.hpp"
#include "data/match_genes.hpp"
#include "formats/h5ad/frame.hpp"

namespace spotwise {

/// x, y and z, which may be empty.
using Positions = std::array<std::vector<double>, 3>;

/// A file or folder of cells or spots, in any format that docs/inputs.md lists. It keeps no file open, as a tissue
/// may have more of them than a process may open.
struct Input {
  std::string path;  ///< As it was given.
  std::string format;
  std::vector<std::filesystem::path> files;  ///< All that it is read from.
  std::filesystem::path matrix_file;
  CountMatrix matrix;
  GeneNames genes;  ///< A feature that is no gene has empty names.
  std::function<std::vector<std::string>(Range)> read_names;
  std::function<Frame()> obs;  ///< Empty if it has none, like the next two.
  std::function<Factor(Range)> read_slides;
  std::function<Positions(Range)> read_positions;
  std::filesystem::path spatial_folder;  ///< Space Ranger's, if its pixels are the positions.
};

/// Every way to read a path: one, or a table's two orientations, or an old 10x file's genomes. In an h5ad file it takes
/// `layer` if that is there, and otherwise looks for the counts.
/// @throws InputError if the path is none of the formats, is damaged, or seems to hold something else than counts.
[[nodiscard]] std::vector<Input> open_input(const std::filesystem::path& path, const std::string& layer, RunLog& log);

/// For an input whose names were dropped to save memory.
[[nodiscard]] GeneNames read_genes(const Input& input, const std::string& layer);

/// The reading that `score` likes best. If all score zero it is the first, which the caller will find fault with.
/// @throws InputError on any other tie; `shared` says what the score counts.
[[nodiscard]] Input choose_reading(std::vector<Input> readings, const std::function<Index(const Input&)>& score,
                                   const char* shared, RunLog& log);

}  // namespace spotwise
