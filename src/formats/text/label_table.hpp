#pragma once
#include <filesystem>

#include "data/batches.hpp"
#include "data/labels.hpp"

namespace spotwise {

/// From the column `cell_type_key` of `table`, or its only other column, joined to the cells by name. Collective.
[[nodiscard]] Labels read_label_table(const Communicator& comm, const Dataset& cells,
                                      const std::filesystem::path& table, const std::string& cell_type_key,
                                      RunLog& log);

/// All of that table's columns beside the names, joined likewise. They borrow `cells`. Collective.
[[nodiscard]] CellColumns columns_of_table(const Communicator& comm, const Dataset& cells,
                                           const std::filesystem::path& table);

}  // namespace spotwise
