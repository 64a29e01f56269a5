#include "spotwise/io/h5ad_input.hpp"

#include <algorithm>
#include <cmath>

#include "spotwise/core/error.hpp"

namespace spotwise {
namespace {

bool non_negative(Real value) { return value >= 0 && std::isfinite(value); }
bool whole(Real value) { return non_negative(value) && value == std::floor(value); }

StoredMatrix find_counts(const Hdf5Node& root, const std::string& layer, RunLog& log) {
  if (!root.has("obs")) refuse("{} is not an h5ad file: it has no obs", root.where());
  const Frame readable_version(root["obs"], 0);
  const bool named = !layer.empty() && root.has("layers/" + layer);
  const std::string fallback = named ? "layers/" + layer : "X";
  for (const std::string& name :
       named ? std::vector{fallback} : std::vector<std::string>{"layers/counts", "X", "raw/X"}) {
    if (!root.has(name)) continue;
    StoredMatrix matrix(root[name]);
    if (std::ranges::all_of(matrix.probe(), whole)) return matrix;
  }

  // Corrected counts under that name are still a better guess than X, which then holds their logs.
  const std::string doubtful = !named && root.has("layers/counts") ? "layers/counts" : fallback;
  if (!root.has(doubtful))
    refuse("{} has no matrix of counts; if they are in a layer, name it with --layer", root.where());
  StoredMatrix matrix(root[doubtful]);
  const std::vector<Real> values = matrix.probe();
  const std::string where = matrix.node().where();
  constexpr auto advice = "give raw counts, with --layer if they are in a layer";
  if (const auto bad = std::ranges::find_if_not(values, non_negative); bad != values.end()) {
    refuse("{} holds {}, which is {}; {}", where, *bad, std::isfinite(*bad) ? "negative" : "not finite", advice);
  }
  if (std::ranges::max(values) < 20) refuse("{} looks log-normalised (fractions, all under 20); {}", where, advice);
  log.warn(where + " holds values that are not whole numbers; raw counts give better results");
  return matrix;
}

}  // namespace

H5adInput::H5adInput(const std::filesystem::path& file, const std::string& layer, RunLog& log)
    : root_(Hdf5Node::open(file)), matrix_(find_counts(root_, layer, log)) {}

GeneNames H5adInput::gene_names() const {
  const Range all{0, matrix_.columns()};
  const Frame var(root_[matrix_.node().name() == "raw/X" ? "raw/var" : "var"], all.size());
  GeneNames names{file(), {var.index().read_text(all)}};
  for (const char* column : {"gene_ids", "gene_id", "feature_name", "gene_symbols", "gene_name", "symbol"}) {
    if (var.has(column)) names.lists.push_back(var.column(column).read_text(all));
  }
  return names;
}

std::array<std::vector<double>, 2> H5adInput::read_positions(Range spots) const {
  const Hdf5Node spatial = root_["obsm/spatial"];
  if (spatial.is_group()) {
    const std::vector<std::string> order = spatial.text_attributes("column-order");
    if (order.size() < 2) refuse("{} needs two columns, x and y", spatial.where());
    const Frame frame(spatial, rows());
    return {frame.column(order[0]).read_numbers(spots), frame.column(order[1]).read_numbers(spots)};
  }
  const std::vector<Index> shape = spatial.shape(2);
  if (shape[0] != rows() || shape[1] < 2) {
    refuse("{} is {} by {}; it needs x and y for {} spots", spatial.where(), shape[0], shape[1], rows());
  }
  std::vector<double> all(spots.size() * shape[1]);
  spatial.read(spots, all.data());
  std::array<std::vector<double>, 2> positions;
  for (const Index axis : {0, 1}) {
    positions[axis].resize(spots.size());
    for (Index i = 0; i < spots.size(); ++i) positions[axis][i] = all[i * shape[1] + axis];
  }
  return positions;
}

}  // namespace spotwise
