#pragma once
#include "base/run_log.hpp"
#include "spotwise/data.hpp"

// What an object's annotations say of its counts, genes and positions, whether it lies in a file or in memory.
namespace spotwise {

[[nodiscard]] bool has_column(const std::optional<Annotations>& table, const std::string& name);

/// @throws InputError, which lists the columns and points to `option`, if there is none of that name.
[[nodiscard]] Factor read_column(const Annotations& table, const std::string& name, const char* option, Range rows);

/// Likewise, and if it holds text. A missing value is NaN.
[[nodiscard]] std::vector<double> read_numbers(const Annotations& table, const std::string& column, const char* option,
                                               Range rows);

[[nodiscard]] Dataset find_counts(const AnnotatedData& data, const std::string& layer, RunLog& log);

/// @throws InputError if the user named a layer, and it is none of the matrices that were found.
void require_layer(const std::string& layer, const std::vector<std::string>& matrices);

/// Blanks the names of the features whose type is not Gene Expression.
void keep_gene_expression(const std::vector<std::string>& types, GeneNames& genes, RunLog& log);

/// From s_008um_ROW_COLUMN-1, in micrometres; NaN for any other name.
[[nodiscard]] std::array<double, 2> grid_position(const std::string& barcode);

/// If it has no positions and its barcodes are Visium HD's, takes them from those.
void add_grid_positions(Dataset& data, RunLog& log);

}  // namespace spotwise
