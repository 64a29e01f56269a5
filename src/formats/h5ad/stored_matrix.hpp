#pragma once
#include "data/count_matrix.hpp"
#include "formats/h5ad/node.hpp"
#include "formats/row_sorter.hpp"

namespace spotwise {

/// A 2-D data set.
[[nodiscard]] CountMatrix dense_matrix(const Node& dataset);

/// A group of data, indices and indptr, compressed by rows or by columns.
[[nodiscard]] CountMatrix compressed_matrix(const Node& group, Index rows, Index columns, bool by_rows,
                                            const std::shared_ptr<SpillFile>& spill);

}  // namespace spotwise
