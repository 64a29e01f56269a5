#include <algorithm>

#include "base/error.hpp"
#include "formats/h5ad/frame.hpp"
#include "formats/hdf5/hdf5_matrix.hpp"
#include "formats/readers.hpp"
#include "formats/text/position_reader.hpp"

namespace spotwise {
namespace {

CountMatrix open_matrix(const Hdf5Node& node, const InputOptions& options) {
  if (!node.is_group()) return dense_matrix(node);
  const std::string encoding = node.text_attribute("encoding-type");
  if (encoding != "csr_matrix" && encoding != "csc_matrix") {
    refuse("{} is encoded as '{}', not as an array, csr_matrix or csc_matrix", node.where(), encoding);
  }
  const std::vector<Index> shape = node.integer_attribute("shape");
  if (shape.size() != 2) node.refuse_as_damaged();
  return compressed_matrix(node, shape[0], shape[1], encoding == "csr_matrix", options.spill);
}

/// anndata writes a missing X as nothing, or as a null.
bool has_matrix(const Hdf5Node& root, const std::string& name) {
  return root.has(name) && root[name].text_attribute("encoding-type") != "null";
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

Input open_h5ad(const Hdf5Node& root, const InputOptions& options, RunLog& log) {
  const Frame recent_enough(root["obs"], 0);
  const auto rows = std::make_shared<Index>();
  AnnotatedData data;
  data.source = root.where();
  data.open_matrix = [&](const std::string& name) {
    return has_matrix(root, name) ? std::optional(open_matrix(root[name], options)) : std::nullopt;
  };
  data.open_var = [&](const CountMatrix& matrix) {
    const Frame var(root[matrix.name == "raw/X" ? "raw/var" : "var"], matrix.columns);
    return std::pair(var.index().read_text({0, matrix.columns}), var.annotations());
  };
  data.open_obs = [&](Index matrix_rows) { return Frame(root["obs"], *rows = matrix_rows).annotations(); };
  data.read_names = [open = root["obs"].opener(), rows](Range part) {
    return Frame(open(), *rows).index().read_text(part);
  };
  // A reference needs no positions, so obsm is not opened until they are read.
  if (root.has("obsm") && H5Lexists(root.id(), "obsm/spatial", H5P_DEFAULT) > 0) {
    data.read_positions = [open = root.opener(), rows](Range spots) {
      return read_positions(open()["obsm/spatial"], *rows, spots);
    };
  }
  return {find_counts(data, options.layer, log), "h5ad", {}, {}, {}};
}

}  // namespace spotwise
