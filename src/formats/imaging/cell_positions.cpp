#include <fmt/format.h>

#include <cmath>
#include <cstring>
#include <fstream>

#include "base/error.hpp"
#include "formats/input_watch.hpp"
#include "formats/json.hpp"
#include "formats/readers.hpp"
#include "formats/text/position_reader.hpp"

namespace spotwise {
namespace {

namespace fs = std::filesystem;

/// What a matrix's name holds, and what takes the place of that and all after it in the name of its positions.
constexpr std::array<std::array<const char*, 2>, 4> companions{
    {{"cell_feature_matrix", "cells.csv"},
     {"exprMat_file", "metadata_file.csv"},
     {"cell_by_gene", "cell_metadata.csv"},
     {"filtered_feature_cell_matrix", "cell_segmentations.geojson"}}};

/// Where it is or would be, if the matrix has one of those names. An MTX file is named by its folder.
std::optional<fs::path> find_companion(const fs::path& matrix) {
  for (const fs::path& named : {matrix, fs::absolute(matrix).lexically_normal().parent_path()}) {
    const std::string name = named.filename().string();
    for (const auto& [mark, companion] : companions) {
      if (name.find(mark) == std::string::npos) continue;
      const std::size_t start = name.find(mark);
      fs::path file = named.parent_path() / (name.substr(0, start) + companion);
      if (file.extension() == ".geojson") return file;
      const std::size_t end = start + std::strlen(mark);
      const std::string stem = (file.parent_path() / file.stem()).string();
      for (const std::string& suffix : {name.substr(end, name.find('.', end) - end), std::string()}) {
        for (const char* ending : {".csv", ".csv.gz", ".parquet"}) {
          if (fs::is_regular_file(stem + suffix + ending)) return stem + suffix + ending;
        }
      }
      return file;
    }
    if (name.find(".mtx") == std::string::npos) break;
  }
  return std::nullopt;
}

void place(const RowsByName& rows, const std::string& name, std::array<double, 2> at, const fs::path& file,
           Positions& positions) {
  rows.for_each_row(name, [&](Index row) {
    double& x = positions[0][row];
    double& y = positions[1][row];
    if (!std::isnan(x) && (x != at[0] || y != at[1]))
      refuse(
          "{} has several positions for '{}'. If its names were once read as numbers, take the instrument's own files",
          file.string(), name);
    std::tie(x, y) = std::pair(at[0], at[1]);
  });
}

Positions read_table(const fs::path& file, const Dataset& cells, Range wanted) {
  const NameColumn naming = find_name_column(file, cells);
  if (naming.matches == 0) refuse_unmatched(file, cells);
  const RowsByName rows(cells.read_names, wanted, naming.key_of());
  Positions positions = nowhere(wanted.size());
  for (PositionReader table(file, "", naming); table.next();)
    place(rows, table.row().spot, {table.row().x, table.row().y}, file, positions);
  return positions;
}

/// Of the area within a closed ring of points.
std::array<double, 2> centre_of(const std::vector<std::array<double, 2>>& ring) {
  const auto [x0, y0] = ring.at(0);
  double area = 0;
  std::array<double, 2> moments{};
  for (std::size_t i = 1; i + 1 < ring.size(); ++i) {
    const std::array a{ring[i][0] - x0, ring[i][1] - y0};
    const std::array b{ring[i + 1][0] - x0, ring[i + 1][1] - y0};
    const double cross = a[0] * b[1] - a[1] * b[0];
    area += cross;
    for (const int axis : {0, 1}) moments[axis] += cross * (a[axis] + b[axis]);
  }
  return area == 0 ? ring[0] : std::array{x0 + moments[0] / (3 * area), y0 + moments[1] / (3 * area)};
}

/// Each outline is dropped once it is read, as the file may have millions.
Positions read_outlines(const fs::path& file, const NameReader& read_names, Range wanted) {
  note_input(file);
  const RowsByName rows(read_names, wanted);
  Positions positions = nowhere(wanted.size());
  const auto take = [&](int depth, Json::parse_event_t event, const Json& feature) {
    if (depth != 2 || event != Json::parse_event_t::object_end || !feature.contains("geometry")) return true;
    const std::string name = fmt::format("cellid_{:09}-1", feature.at("properties").at("cell_id").get<Index>());
    const Json& outline = feature.at("geometry").at("coordinates").at(0);
    const bool in_parts = feature.at("geometry").value("type", "") == "MultiPolygon";
    if (rows.contains(name)) place(rows, name, centre_of(in_parts ? outline.at(0) : outline), file, positions);
    return false;
  };
  try {
    std::ignore = Json::parse(std::ifstream(file), take);
  } catch (const InputError&) {
    throw;
  } catch (const std::exception& error) {
    refuse("{} is not a list of polygons with a cell_id each ({:.100}); give the positions with --positions",
           file.string(), error.what());
  }
  return positions;
}

}  // namespace

void add_cell_positions(const fs::path& matrix, Input& input, RunLog& log) {
  const std::optional<fs::path> companion = find_companion(matrix);
  if (!companion) return;
  input.segmented = true;
  const fs::path& file = *companion;
  if (!is_regular_file(file)) {
    log.record(fmt::format("{}: its positions would be in {}, which is not there", input.source, file.string()));
    return;
  }
  note_input(file);
  const auto read_names = input.read_names;
  if (file.extension() == ".geojson") {
    input.read_positions = [=](Range rows) { return read_outlines(file, read_names, rows); };
    input.read_picture = open_ranger_picture(file.parent_path() / "spatial");
    log.record(fmt::format("{}: positions are the centres of the outlines in {}", input.source, file.string()));
  } else {
    input.read_positions = [file, cells = static_cast<const Dataset&>(input)](Range rows) {
      return read_table(file, cells, rows);
    };
    log.record(fmt::format("{}: positions are from {}", input.source, file.string()));
  }
}

}  // namespace spotwise
