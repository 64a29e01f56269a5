#pragma once
#include "formats/input.hpp"

namespace spotwise {

/// The reference's labels. The empty level stands for cells without one.
struct Labels {
  std::string source;  ///< The file and the column, for messages.
  Factor own;          ///< Of this rank's share of the cells, under levels that all ranks have.
  std::vector<Index> totals;
  std::vector<Index> on_lower_ranks;
};

/// From the column `cell_type_key` of `table`, or its only other column; or without a table, from the input's obs.
/// Collective.
/// @throws InputError if there is no such column, or if it has under two or too many different labels.
[[nodiscard]] Labels read_labels(const Communicator& comm, const Input& input, const std::filesystem::path& table,
                                 const std::string& cell_type_key, RunLog& log);

/// How many of the input's first rows the table names. Not collective.
[[nodiscard]] Index count_labelled(const Input& input, const std::filesystem::path& table);

}  // namespace spotwise
