#pragma once
#include <functional>

#include "base/run_log.hpp"
#include "spotwise/data.hpp"

namespace spotwise {

/// Columns that describe a reference's cells. `read` gives this rank's share of one.
struct CellColumns {
  std::string source;  ///< For messages.
  std::vector<std::string> names;
  std::function<Factor(const std::string& name)> read;
};

/// Those of its obs, which may be none.
[[nodiscard]] CellColumns columns_of(const Communicator& comm, const Dataset& cells);

/// Each cell's batch: its value in the column `key` of whichever table has that or, if `key` is empty, its values in
/// the usual columns for studies, assays and samples. There are no levels if there is only one batch. Collective.
/// @throws InputError if no table has the `key`, or if that has too many values.
[[nodiscard]] Factor find_batches(const Communicator& comm, const std::vector<CellColumns>& tables,
                                  const std::string& key, RunLog& log);

}  // namespace spotwise
