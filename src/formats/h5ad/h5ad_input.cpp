
#include <algorithm>

#include "base/error.hpp"
#include "data/axes.hpp"
#include "data/names.hpp"
#include "formats/h5ad/frame.hpp"
#include "formats/h5ad/stored_matrix.hpp"
#include "formats/readers.hpp"

namespace spotwise {
namespace {

CountMatrix open_matrix(const Node& node, const InputOptions& options) {
  if (!node.is_group()) return dense_matrix(node);
  const std::string old_format = node.text_attribute("h5sparse_format");
  const std::string encoding = old_format.empty() ? node.text_attribute("encoding-type") : old_format + "_matrix";
  if (encoding != "csr_matrix" && encoding != "csc_matrix") {
    refuse("{} is encoded as '{}', not as an array, csr_matrix or csc_matrix", node.where(), encoding);
  }
  const std::vector<Index> shape = node.integer_attribute(old_format.empty() ? "shape" : "h5sparse_shape");
  if (shape.size() != 2) node.refuse_as_damaged();
  return compressed_matrix(node, shape[0], shape[1], encoding == "csr_matrix", options.spill);
}

/// anndata writes a missing X as nothing, or as a null.
bool has_matrix(const Node& root, const std::string& name) {
  return root.has(name) && root[name].text_attribute("encoding-type") != "null";
}

/// anndata before 0.7 has raw.X for raw/X.
std::string as_stored(const Node& root, const std::string& name) {
  return name.starts_with("raw/") && !root.has("raw") ? "raw." + name.substr(4) : name;
}

Positions read_positions(const Node& root, const std::string& path, Index rows, Range spots) {
  const Node spatial = root[path];
  if (spatial.is_group()) {
    const Frame frame(root, path, rows);
    const std::vector<std::string> order = frame.columns();
    Positions positions;
    for (std::size_t axis = 0; const std::size_t column : choose_axes(spatial.where(), order))
      positions[axis++] = frame.column(order[column]).read_numbers(spots);
    return positions;
  }
  const std::vector<Index> shape = spatial.shape(2);
  if (shape[0] != rows || shape[1] < 2)
    refuse("{} is {} by {}; it needs x and y for {} spots", spatial.where(), shape[0], shape[1], rows);
  std::vector<double> all(spots.size() * shape[1]);
  if (spatial.kind() == ValueKind::text) {
    all = parse_numbers(spatial.read_text(spots), spatial.where());
  } else {
    spatial.read(spots, all.data());
  }
  Positions positions;
  for (Index axis = 0; axis < std::min<Index>(shape[1], 3); ++axis) {
    positions[axis].resize(spots.size());
    for (Index i = 0; i < spots.size(); ++i) positions[axis][i] = all[i * shape[1] + axis];
  }
  return positions;
}

}  // namespace

Input open_h5ad(const Node& root, const InputOptions& options, RunLog& log) {
  const auto rows = std::make_shared<Index>();
  AnnotatedData data;
  data.source = root.where();
  data.open_matrix = [&](const std::string& name) {
    const std::string stored = as_stored(root, name);
    return has_matrix(root, stored) ? std::optional(open_matrix(root[stored], options)) : std::nullopt;
  };
  data.open_var = [&](const CountMatrix& matrix) {
    const Frame var(root, as_stored(root, matrix.name == "raw/X" ? "raw/var" : "var"), matrix.columns);
    return std::pair(var.index().read_text({0, matrix.columns}), var.annotations());
  };
  data.open_obs = [&](Index matrix_rows) { return Frame(root, "obs", *rows = matrix_rows).annotations(); };
  data.read_names = [open = root.opener(), rows](Range part) {
    return Frame(open(), "obs", *rows).index().read_text(part);
  };
  // A reference needs no positions, so they are not opened until they are read.
  const std::string key =
      find_position_key(root.has("obsm") ? root["obsm"].members() : std::vector<std::string>(), root["obs"].members());
  if (!key.empty()) {
    data.read_positions = [open = root.opener(), key, rows](Range spots) {
      return read_positions(open(), "obsm/" + key, *rows, spots);
    };
    if (key != "spatial") log.record(fmt::format("{}: positions are obsm/{}", data.source, key));
  }
  Input input{find_counts(data, options.layer, log), "h5ad", {}, {}, false};
  if (root.hdf5() != nullptr && key == "spatial")
    input.read_picture = [open = root.opener()](const PictureWish& wish) { return read_h5ad_picture(open(), wish); };
  return input;
}

}  // namespace spotwise
