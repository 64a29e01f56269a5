#pragma once
#include "formats/input.hpp"

// Each format's reader. They leave an Input's `path` to open_input().
namespace spotwise {

[[nodiscard]] Input open_h5ad(const Hdf5Node& root, const std::string& layer, RunLog& log);

/// Empty if the file is no 10x matrix.
[[nodiscard]] std::vector<Input> open_10x_h5(const Hdf5Node& root, RunLog& log);

/// With the lists that lie beside it under the same prefix.
[[nodiscard]] Input open_mtx(const std::filesystem::path& matrix, RunLog& log);

[[nodiscard]] std::vector<Input> open_text_matrix(const std::filesystem::path& file);

/// The matrix file that a Space Ranger, Cell Ranger or MTX folder stands for.
[[nodiscard]] std::filesystem::path find_matrix(const std::filesystem::path& folder, RunLog& log);

/// Adds the positions that Space Ranger wrote beside a matrix, and from a raw one keeps only the spots in the tissue.
void add_ranger_positions(const std::filesystem::path& matrix, Input& input, RunLog& log);

/// If the barcodes are Visium HD's, takes the positions from them.
void add_grid_positions(Input& input, RunLog& log);

/// The files in a folder whose names end in `ending`, perhaps with .gz after it, in order.
[[nodiscard]] std::vector<std::filesystem::path> files_ending(const std::filesystem::path& folder,
                                                              const std::string& ending);

/// Blanks the names of the features whose type is not Gene Expression.
void keep_gene_expression(const std::vector<std::string>& types, GeneNames& genes, RunLog& log);

[[nodiscard]] bool seems_whole(const CountMatrix& matrix);

/// For a matrix that does not: refuses values that cannot be counts or that look like logs, and warns of any others.
void judge_fractional(const CountMatrix& matrix, RunLog& log);

}  // namespace spotwise
