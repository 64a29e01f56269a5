#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.hpp"
#include "formats/input_watch.hpp"
#include "formats/readers.hpp"

namespace spotwise {
namespace {

ZarrNode choose_table(const ZarrNode& store, RunLog& log) {
  const std::string group = store.has("tables") ? "tables" : "table";
  std::vector<std::string> names = store.has(group) ? store[group].members() : std::vector<std::string>();
  if (names.empty()) {
    refuse("{} is a zarr store with '{}', where AnnData has 'obs' and SpatialData has a table in 'tables'",
           store.where(), fmt::join(store.members(), "', '"));
  }
  if (std::ranges::count(names, "square_008um") > 0) names = {"square_008um"};  // as for Visium HD's own folders
  if (names.size() > 1) {
    refuse("{} has the tables '{}'; give the path of one, such as {}", store.where(), fmt::join(names, "', '"),
           (store.folder() / group / names[0]).string());
  }
  log.record(fmt::format("{}: the table '{}' is used", store.where(), names[0]));
  return store[group][names[0]];
}

}  // namespace

Input open_zarr(const std::filesystem::path& folder, const InputOptions& options, RunLog& log) {
  const ZarrNode store(folder);
  const ZarrNode table = store.has("obs") ? store : ZarrNode(choose_table(store, log).folder());
  note_input(table.folder());
  Input input = open_h5ad(Node(table), options, log);
  input.format = "zarr";
  // SpatialData marks a table's sections with a column of any name. CosMx's regions are the fields of one slide.
  const std::vector<std::string> key = table.text_attributes("region_key");
  if (table.text_attributes("region").size() > 1 && !key.empty() && has_column(input.obs, key[0]) &&
      !(has_column(input.obs, "fov") && table.has("obsm/global"))) {
    input.read_slides = [read = input.obs->read, column = key[0]](Range rows) { return read(column, rows); };
    log.record(fmt::format("{}: the column '{}' gives the slices", table.where(), key[0]));
  }
  return input;
}

}  // namespace spotwise
