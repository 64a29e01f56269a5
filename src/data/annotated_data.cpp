#include "data/annotated_data.hpp"

#include <fmt/ranges.h>

#include <charconv>
#include <set>

#include "base/error.hpp"
#include "base/session.hpp"
#include "data/axes.hpp"
#include "data/count_matrix.hpp"
#include "data/factor.hpp"
#include "data/name_pieces.hpp"
#include "data/names.hpp"

namespace spotwise {
namespace {

using Names = std::vector<std::string>;

CountMatrix choose_matrix(const AnnotatedData& data, const std::string& layer, RunLog& log) {
  const auto open = [&](const std::string& name) {
    std::optional<CountMatrix> matrix = data.open_matrix(name);
    if (matrix) matrix->name = name;
    return matrix;
  };
  std::optional<CountMatrix> first = layer.empty() ? std::nullopt : open("layers/" + layer);
  for (const std::string& name : first ? Names() : Names{"layers/counts", "X", "raw/X"}) {
    std::optional<CountMatrix> matrix = open(name);
    if (matrix && matrix->values.whole) return *matrix;
    // Corrected counts in layers/counts are still a better guess than X, which then holds their logs.
    if (!first) first = std::move(matrix);
  }
  if (!first) refuse("{} has no matrix of counts; if they are in a layer, name it with --layer", data.source);
  judge_values(*first, log);
  return *first;
}

/// These come first where several match equally well, and may hold Entrez's numbers.
constexpr std::array usual_gene_columns{"gene_ids", "gene_id", "feature_name", "gene_symbols", "gene_name", "symbol"};

Names read_if_names(const Annotations& table, const std::string& column, Range rows) {
  constexpr Index glance = 64;  // most columns hold numbers, which are slow to turn into text
  try {
    const Names first = to_text(table.read(column, {0, std::min(rows.end, glance)}));
    if (std::ranges::count(first, "") < std::ssize(first) / 2 && !are_names(first) &&
        std::ranges::any_of(first, [](const std::string& value) { return !std::isnan(to_number(value)); }))
      return {};
    Names all = to_text(table.read(column, rows));
    return are_names(all) ? all : Names();
  } catch (const InputError&) {
    return {};  // a column that cannot be read harms only those who ask for it
  }
}

GeneNames name_genes(const AnnotatedData& data, const CountMatrix& matrix, RunLog& log) {
  auto [index, var] = data.open_var(matrix);
  if (std::ssize(index) != matrix.columns)
    refuse("{} has {} names; the matrix needs {}", var.where, index.size(), matrix.columns);
  GeneNames genes{data.source, {std::move(index)}};
  const Range all{0, matrix.columns};
  for (const char* column : usual_gene_columns) {
    if (has_column(var, column)) genes.lists.push_back(to_text(var.read(column, all)));
  }
  for (const std::string& column : var.columns) {
    if (std::ranges::count(usual_gene_columns, column) > 0) continue;
    if (Names names = read_if_names(var, column, all); !names.empty()) genes.lists.push_back(std::move(names));
  }
  // The first list names the genes in the results.
  if (!std::ranges::all_of(genes.lists, are_row_numbers)) std::erase_if(genes.lists, are_row_numbers);
  if (has_column(var, "feature_types")) {  // as scanpy keeps it from a 10x file
    const Names types = to_text(var.read("feature_types", all));
    if (std::ranges::count(types, "Gene Expression") > 0) keep_gene_expression(types, genes, log);
  }
  return genes;
}

/// By what the imaging platforms' readers leave in obs, or by Space Ranger's names for cells.
bool is_segmented(const Dataset& data) {
  const auto has = [&](const char* column) { return has_column(data.obs, column); };
  return has("cell_area") || has("nucleus_area") || has("CenterX_global_px") ||
         (has("fov") && (has("volume") || has("Area"))) || data.read_names({0, 1})[0].starts_with("cellid_");
}

/// Whether its own positions are CosMx's within each field, although obs has those on the slide.
bool lies_within_fields(const Dataset& data) {
  if (!has_column(data.obs, "CenterX_global_px") || !has_column(data.obs, "CenterX_local_px")) return false;
  const Range some{0, std::min<Index>(data.matrix.rows, 100)};
  return data.read_positions(some)[0] == read_numbers(*data.obs, "CenterX_local_px", "--positions", some);
}

/// Converters from R leave them there.
void add_column_positions(Dataset& data, RunLog& log) {
  if (!data.obs || (data.read_positions && !lies_within_fields(data))) return;
  const Annotations obs = *data.obs;
  const std::optional<AxisColumns> axes = find_axes(obs.columns);
  if (!axes) return;
  const std::string x = obs.columns[axes->x];
  const std::string y = obs.columns[axes->y];
  data.read_positions = [=](Range rows) {
    return Positions{read_numbers(obs, x, "--positions", rows), read_numbers(obs, y, "--positions", rows),
                     has_column(obs, "z") ? read_numbers(obs, "z", "--positions", rows) : std::vector<double>()};
  };
  log.record(fmt::format("{}: positions are the columns '{}' and '{}' of obs", data.source, x, y));
}

}  // namespace

bool has_column(const std::optional<Annotations>& table, const std::string& name) {
  return table && std::ranges::count(table->columns, name) > 0;
}

Factor read_column(const Annotations& table, const std::string& name, const char* option, Range rows) {
  if (has_column(table, name)) return table.read(name, rows);
  refuse("{} has no column '{}'; it has {}. Name one with {}", table.where, name,
         table.columns.empty() ? "none" : fmt::format("'{}'", fmt::join(table.columns, "', '")), option);
}

std::vector<double> read_numbers(const Annotations& table, const std::string& column, const char* option, Range rows) {
  const Factor text = read_column(table, column, option, rows);
  const std::vector<double> levels =
      parse_numbers(text.levels, fmt::format("{}: the column '{}'", table.where, column));
  return transformed(text.codes, [&](SmallIndex code) { return levels[code]; });
}

Dataset find_counts(const AnnotatedData& data, const std::string& layer, RunLog& log) {
  Dataset found;
  found.source = data.source;
  found.matrix = choose_matrix(data, layer, log);
  found.genes = name_genes(data, found.matrix, log);
  found.read_names = data.read_names;
  found.obs = data.open_obs(found.matrix.rows);
  found.read_positions = data.read_positions;
  add_grid_positions(found, log);
  add_column_positions(found, log);
  found.segmented = is_segmented(found);
  return found;
}

Dataset find_counts(const Context& context, const AnnotatedData& data, const std::string& layer) {
  const Call call(context);
  Dataset found;
  call.comm().together([&] { found = find_counts(data, layer, call.log()); });
  return found;
}

void require_layer(const std::string& layer, const Names& matrices) {
  if (!layer.empty() && std::ranges::count(matrices, "layers/" + layer) == 0)
    refuse("no input has the layer '{}' that --layer names", layer);
}

void keep_gene_expression(const std::vector<std::string>& types, GeneNames& genes, RunLog& log) {
  std::set<std::string> others;
  Index dropped = 0;
  for (std::size_t g = 0; g < types.size(); ++g) {
    if (types[g] == "Gene Expression") continue;
    others.insert(types[g]);
    ++dropped;
    for (std::vector<std::string>& list : genes.lists) list[g].clear();
  }
  if (dropped == std::ssize(types))
    refuse("{} has no features of type 'Gene Expression', only '{}'", genes.source, fmt::join(others, "', '"));
  if (dropped > 0)
    log.record(
        fmt::format("{}: {} features of type '{}' are left out", genes.source, dropped, fmt::join(others, "', '")));
}

std::array<double, 2> grid_position(const std::string& barcode) {
  std::string_view rest = barcode;
  const auto read = [&](std::string_view before, std::size_t most_digits, unsigned& number) {
    if (!rest.starts_with(before)) return false;
    rest.remove_prefix(before.size());
    const std::string_view digits = rest.substr(0, most_digits);
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
    rest.remove_prefix(end - rest.data());
    return error == std::errc();
  };
  unsigned size = 0;
  unsigned row = 0;
  unsigned column = 0;
  if (!read("s_", 3, size) || !read("um_", 8, row) || !read("_", 8, column)) return {NAN, NAN};
  return {static_cast<double>(size) * column, static_cast<double>(size) * row};
}

void add_grid_positions(Dataset& data, RunLog& log) {
  if (data.read_positions || std::isnan(grid_position(data.read_names({0, 1})[0])[0])) return;
  data.read_positions = [read_names = data.read_names](Range rows) {
    Positions positions;
    for (const int axis : {0, 1}) positions[axis].reserve(rows.size());
    for_each_name_piece(read_names, rows, [&](Index /*first*/, const Names& names) {
      for (const std::string& name : names) {
        const auto [x, y] = grid_position(name);
        positions[0].push_back(x);
        positions[1].push_back(y);
      }
    });
    return positions;
  };
  log.record(data.source + ": positions are from the Visium HD barcodes");
}

}  // namespace spotwise
