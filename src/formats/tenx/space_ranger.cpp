#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/error.hpp"
#include "formats/readers.hpp"
#include "formats/text/joined_tables.hpp"
#include "formats/text/position_reader.hpp"

namespace spotwise {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

std::string listed(const std::vector<fs::path>& paths) {
  Names names;
  for (const fs::path& path : paths) names.push_back(path.filename().string());
  names.resize(std::min<std::size_t>(names.size(), 8));
  return fmt::format("'{}'", fmt::join(names, "', '"));
}

/// The only one, or nothing. A gzipped copy beside its plain file does not count.
fs::path only(std::vector<fs::path> found, const fs::path& folder) {
  std::erase_if(found, [](const fs::path& path) {
    return path.extension() == ".gz" && exists(path.parent_path() / path.stem());
  });
  if (found.size() > 1)
    refuse("{} holds several samples or sizes ({}); give the path of one", folder.string(), listed(found));
  return found.empty() ? fs::path() : found[0];
}

fs::path choose_bin_size(const fs::path& folder, RunLog& log) {
  std::vector<fs::path> sizes = files_ending(folder, "um");
  if (is_directory(folder / "square_008um")) sizes = {folder / "square_008um"};
  const fs::path size = only(sizes, folder);
  if (size.empty()) refuse("{} has no folder such as square_008um", folder.string());
  log.record(fmt::format("{}: the bins of {} are used", folder.string(), size.filename().string()));
  return size;
}

/// The table of positions that goes with a matrix of one of Space Ranger's names, or in a folder of such a name.
fs::path find_positions(const fs::path& matrix) {
  for (const fs::path& named : {matrix, fs::absolute(matrix).lexically_normal().parent_path()}) {
    const std::string name = named.filename().string();
    std::size_t start = name.find("filtered_feature_bc_matrix");
    if (start == std::string::npos) start = name.find("raw_feature_bc_matrix");
    if (start == std::string::npos && named == matrix) start = name.find("matrix.mtx");  // a download with no folders
    if (start == std::string::npos) continue;
    for (const fs::path& folder : {named.parent_path() / "spatial", named.parent_path()}) {
      for (const char* ending : {"tissue_positions.csv", "tissue_positions_list.csv", "tissue_positions_list.txt"}) {
        std::vector<fs::path> tables = files_ending(folder, ending);
        // Another prefix means another sample.
        std::erase_if(tables, [&](const fs::path& table) {
          const std::string own = table.filename().string();
          return !own.starts_with(ending) && !own.starts_with(name.substr(0, start));
        });
        if (!tables.empty()) return only(tables, folder);
      }
    }
  }
  return {};
}

/// Of a barcode with several rows, the last counts.
Positions read_ranger_positions(const fs::path& file, const NameReader& read_names, Range wanted) {
  const RowsByName rows(read_names, wanted);
  Positions positions = nowhere(wanted.size());
  for (PositionReader table(file, ""); table.next();) {
    rows.for_each_row(table.row().spot, [&](Index i) {
      positions[0][i] = table.row().x;
      positions[1][i] = table.row().y;
    });
  }
  return positions;
}

void require_some_barcode(const fs::path& file, const fs::path& matrix, const Input& input) {
  std::string example;
  for (const Index tried : {std::min<Index>(1000, input.matrix.rows), input.matrix.rows}) {  // a few nearly always do
    const RowsByName rows(input.read_names, {0, tried});
    for (PositionReader table(file, ""); table.next();) {
      if (rows.contains(table.row().spot)) return;
      example = table.row().spot;
    }
  }
  refuse("no barcode matches: {} has '{}', and {} has '{}'. Give the right table with --positions", matrix.string(),
         input.read_names({0, 1})[0], file.string(), example);
}

/// `list(mark)` calls `mark(barcode, is_inside)` for those that the file `source` has.
template <class List>
void keep_in_tissue(Input& input, const fs::path& source, const List& list, RunLog& log) {
  const Index all = input.matrix.rows;
  std::vector<bool> inside(all);
  list([&, by_name = RowsByName(input.read_names, {0, all})](const std::string& barcode, bool is_inside) {
    by_name.for_each_row(barcode, [&](Index row) { inside[row] = is_inside; });
  });
  std::vector<Index> rows;
  for (Index row = 0; row < all; ++row) {
    if (inside[row]) rows.push_back(row);
  }
  if (rows.empty()) refuse("{} has no spot with in_tissue 1", source.string());
  log.record(
      fmt::format("{}: {} spots outside the tissue are left out", input.matrix_file.string(), all - std::ssize(rows)));
  static_cast<Dataset&>(input) = select_rows(input, std::move(rows));
}

void keep_by_table(Input& input, const fs::path& file, RunLog& log) {
  const auto list = [&](const auto& mark) {
    for (PositionReader table(file, ""); table.next();) mark(table.row().spot, table.row().in_tissue);
  };
  keep_in_tissue(input, file, list, log);
}

/// The file or the folder that has Space Ranger's name for a raw matrix, or nothing.
fs::path raw_name(const fs::path& matrix) {
  for (const fs::path& named : {matrix, fs::absolute(matrix).lexically_normal().parent_path()}) {
    const std::string name = named.filename().string();
    if (name.find("filtered_feature_bc_matrix") != std::string::npos) break;
    if (name.find("raw_feature_bc_matrix") != std::string::npos) return named;
  }
  return {};
}

/// Visium HD says which bins are in the tissue by its filtered matrix, and in a Parquet `table` that takes longer to
/// read.
void keep_filtered_bins(const fs::path& raw, const fs::path& table, Input& input, RunLog& log) {
  const std::string name = raw.filename().string();
  const std::string stem = name.substr(0, name.find("raw_feature_bc_matrix")) + "filtered_feature_bc_matrix";
  for (const fs::path& filtered : {raw.parent_path() / (stem + ".h5"), raw.parent_path() / stem}) {
    if (!exists(filtered)) continue;
    RunLog unheard;
    const Input inside = open_input(filtered, {}, unheard)[0];
    const auto list = [&](const auto& mark) {
      for_each_name_piece(inside.read_names, {0, inside.matrix.rows}, [&](Index /*first*/, const Names& bins) {
        for (const std::string& bin : bins) mark(bin, true);
      });
    };
    return keep_in_tissue(input, filtered, list, log);
  }
  if (is_regular_file(table)) return keep_by_table(input, table, log);
  refuse(
      "{} is a raw Visium HD matrix, which has bins outside the tissue too. Give the filtered matrix, or put it or "
      "spatial/tissue_positions.parquet beside this one",
      raw.string());
}

}  // namespace

std::vector<fs::path> files_ending(const fs::path& folder, const std::string& ending) {
  std::vector<fs::path> found;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder.empty() ? "." : folder, absent)) {
    const std::string name = entry.path().filename().string();
    if (!name.starts_with('.') && (name.ends_with(ending) || name.ends_with(ending + ".gz")))
      found.push_back(entry.path());
  }
  std::ranges::sort(found);
  return found;
}

fs::path find_matrix(const fs::path& given, RunLog& log) {
  fs::path folder = given;
  for (const char* inner : {"outs", "binned_outputs", "segmented_outputs", "feature_expression"}) {
    if (is_directory(folder / inner)) folder /= inner;
  }
  if (fs::canonical(folder).filename() == "binned_outputs") folder = choose_bin_size(folder, log);
  for (const char* name : {"filtered_feature_bc_matrix.h5", "filtered_gene_bc_matrices_h5.h5",
                           "filtered_feature_bc_matrix", "filtered_gene_bc_matrices", "raw_feature_bc_matrix.h5",
                           "raw_feature_bc_matrix", "filtered_feature_cell_matrix.h5", "filtered_feature_cell_matrix",
                           "cell_feature_matrix.h5", "cell_feature_matrix", "exprMat_file.csv", "cell_by_gene.csv",
                           ".mtx", "tissue.gef", "tissue.gem", "cellbin.gef", ".gem", ".gef", "probe_bc_matrix.h5"}) {
    const fs::path found = only(files_ending(folder, name), folder);
    if (!found.empty()) return is_directory(found) ? find_matrix(found, log) : found;
  }
  std::vector<fs::path> tables = files_ending(folder, ".csv");  // Vizgen's public files have the sample's name last
  std::erase_if(tables, [](const fs::path& table) {
    return table.filename().string().find("cell_by_gene") == std::string::npos;
  });
  if (!tables.empty()) return only(tables, folder);
  for (const char* name : {"transcripts.parquet", "transcripts.csv", "tx_file.csv"}) {
    if (fs::path found = only(files_ending(folder, name), folder); !found.empty()) return found;
  }
  const std::vector<fs::path> held = files_ending(folder, "");
  if (fs::canonical(folder).filename() == "filtered_gene_bc_matrices" && !held.empty())
    return find_matrix(only(held, folder), log);
  refuse(
      "{} has no filtered_feature_bc_matrix.h5, raw_feature_bc_matrix.h5, matrix.mtx or matrix of segmented cells, "
      "only {}. Give the folder that Space Ranger, Xenium, CosMx, MERSCOPE or Stereo-seq wrote, an MTX folder, or a "
      "file",
      given.string(), listed(held));
}

void add_ranger_positions(const fs::path& matrix, Input& input, RunLog& log) {
  const fs::path raw = raw_name(matrix);
  const fs::path file = find_positions(matrix);
  if (file.empty()) {
    if (std::isnan(grid_position(input.read_names({0, 1})[0])[0])) return;
    const fs::path folder =
        (matrix.extension() == ".h5" ? matrix : fs::absolute(matrix).parent_path()).parent_path() / "spatial";
    if (!raw.empty()) keep_filtered_bins(raw, folder / "tissue_positions.parquet", input, log);
    input.read_picture = open_grid_picture(folder);
    return;
  }
  require_some_barcode(file, matrix, input);
  if (!raw.empty()) keep_by_table(input, file, log);
  input.read_positions = std::bind_front(read_ranger_positions, file, input.read_names);
  input.read_picture = open_ranger_picture(file.parent_path());
  log.record(fmt::format("{}: positions are from {}", input.source, file.string()));
}

// `spaceranger aggr` numbers the libraries in the order of this table.
LibraryNames read_aggregation(const Input& input) {
  const fs::path& matrix = input.matrix_file;
  LibraryNames names;
  for (const auto& file : {matrix.parent_path() / "aggregation.csv", matrix.parent_path() / "../aggregation.csv"}) {
    if (!names.empty() || !is_regular_file(file)) continue;
    TableReader table(file);
    const auto column = table.find("library_id");
    for (int number = 1; column && table.next(); ++number) names[std::to_string(number)] = table.row()[*column];
  }
  return names;
}

}  // namespace spotwise
