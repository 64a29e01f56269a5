#include "base/error.hpp"
#include "formats/h5ad/stored_matrix.hpp"
#include "formats/readers.hpp"

namespace spotwise {
namespace {

Node list_of(const Node& group, const std::string& name, Index length) {
  Node list = group[name];
  if (list.length() != length) refuse("{} has {} names, and the matrix needs {}", list.where(), list.length(), length);
  return list;
}

/// Genes × barcodes by columns is barcodes × genes by rows.
Input open_group(const Node& group, const std::string& names, const std::string& ids) {
  const std::vector<Index> shape = group["shape"].read<Index>({0, 2});
  Input input;
  input.format = "10x h5";
  input.matrix = compressed_matrix(group, shape[1], shape[0], true, nullptr);
  input.read_names = [barcodes = list_of(group, "barcodes", shape[1]).opener()](Range rows) {
    return barcodes().read_text(rows);
  };
  input.genes.source = group.where();
  for (const std::string& list : {names, ids})
    input.genes.lists.push_back(list_of(group, list, shape[0]).read_text({0, shape[0]}));
  return input;
}

}  // namespace

std::vector<Input> open_10x_h5(const Node& root, RunLog& log) {
  std::vector<Input> genomes;
  if (root.has("matrix/features")) {
    const Node matrix = root["matrix"];
    if (matrix.has("features/gene_id")) {
      refuse("{} counts probes, not genes; give the filtered_feature_bc_matrix.h5 beside it", root.where());
    }
    Input& input = genomes.emplace_back(open_group(matrix, "features/name", "features/id"));
    if (matrix.has("features/feature_type")) {
      const Index features = input.matrix.columns;
      keep_gene_expression(list_of(matrix, "features/feature_type", features).read_text({0, features}), input.genes,
                           log);
    }
    return genomes;
  }
  for (const std::string& genome : root.members()) {
    if (root.has(genome + "/gene_names")) genomes.push_back(open_group(root[genome], "gene_names", "genes"));
  }
  return genomes;
}

}  // namespace spotwise
