#include <algorithm>

#include "base/error.hpp"
#include "formats/hdf5/hdf5_matrix.hpp"
#include "formats/readers.hpp"
#include "formats/text/position_reader.hpp"

namespace spotwise {
namespace {

CountMatrix open_matrix(const Hdf5Node& node) {
  if (!node.is_group()) return dense_matrix(node);
  const std::string encoding = node.text_attribute("encoding-type");
  if (encoding != "csr_matrix" && encoding != "csc_matrix") {
    refuse("{} is encoded as '{}', not as an array, csr_matrix or csc_matrix", node.where(), encoding);
  }
  const std::vector<Index> shape = node.integer_attribute("shape");
  if (shape.size() != 2) node.refuse_as_damaged();
  return compressed_matrix(node, shape[0], shape[1], encoding == "csr_matrix");
}

/// anndata writes a missing X as nothing, or as a null.
bool has_matrix(const Hdf5Node& root, const std::string& name) {
  return root.has(name) && root[name].text_attribute("encoding-type") != "null";
}

CountMatrix find_counts(const Hdf5Node& root, const std::string& layer, RunLog& log) {
  const bool named = !layer.empty() && root.has("layers/" + layer);
  const std::vector names =
      named ? std::vector{"layers/" + layer} : std::vector<std::string>{"layers/counts", "X", "raw/X"};
  std::optional<CountMatrix> first;
  for (const std::string& name : names) {
    if (!has_matrix(root, name)) continue;
    CountMatrix matrix = open_matrix(root[name]);
    if (seems_whole(matrix)) return matrix;
    // Corrected counts in layers/counts are still a better guess than X, which then holds their logs.
    if (!first) first = std::move(matrix);
  }
  if (!first) refuse("{} has no matrix of counts; if they are in a layer, name it with --layer", root.where());
  judge_fractional(*first, log);
  return *first;
}

Positions read_positions(const Hdf5Node& spatial, Index rows, Range spots) {
  if (spatial.is_group()) {
    const std::vector<std::string> order = spatial.text_attributes("column-order");
    if (order.size() < 2) refuse("{} needs two columns, x and y", spatial.where());
    const Frame frame(spatial, rows);
    const bool has_z = order.size() > 2 && names_axis(order[2], 'z');
    return {frame.column(order[0]).read_numbers(spots), frame.column(order[1]).read_numbers(spots),
            has_z ? frame.column(order[2]).read_numbers(spots) : std::vector<double>()};
  }
  const std::vector<Index> shape = spatial.shape(2);
  if (shape[0] != rows || shape[1] < 2)
    refuse("{} is {} by {}; it needs x and y for {} spots", spatial.where(), shape[0], shape[1], rows);
  std::vector<double> all(spots.size() * shape[1]);
  spatial.read(spots, all.data());
  Positions positions;
  for (Index axis = 0; axis < std::min<Index>(shape[1], 3); ++axis) {
    positions[axis].resize(spots.size());
    for (Index i = 0; i < spots.size(); ++i) positions[axis][i] = all[i * shape[1] + axis];
  }
  return positions;
}

}  // namespace

Input open_h5ad(const Hdf5Node& root, const std::string& layer, RunLog& log) {
  const Frame recent_enough(root["obs"], 0);
  Input input;
  input.format = "h5ad";
  input.genes.file = root.where();
  input.matrix = find_counts(root, layer, log);
  const Index rows = input.matrix.rows;
  input.obs = [open = root["obs"].opener(), rows] { return Frame(open(), rows); };
  input.read_names = [obs = input.obs](Range part) { return obs().index().read_text(part); };

  const Range all{0, input.matrix.columns};
  const Frame var(root[input.matrix.name == "raw/X" ? "raw/var" : "var"], all.size());
  input.genes.lists = {var.index().read_text(all)};
  for (const char* column : {"gene_ids", "gene_id", "feature_name", "gene_symbols", "gene_name", "symbol"}) {
    if (var.has(column)) input.genes.lists.push_back(var.column(column).read_text(all));
  }
  if (var.has("feature_types")) {  // as scanpy keeps it from a 10x file
    const std::vector<std::string> types = var.column("feature_types").read_text(all);
    if (std::ranges::count(types, "Gene Expression") > 0) keep_gene_expression(types, input.genes, log);
  }
  // A reference needs no positions, so obsm is not opened until they are read.
  if (root.has("obsm") && H5Lexists(root.id(), "obsm/spatial", H5P_DEFAULT) > 0) {
    input.read_positions = [open = root.opener(), rows](Range spots) {
      return read_positions(open()["obsm/spatial"], rows, spots);
    };
  }
  return input;
}

}  // namespace spotwise
