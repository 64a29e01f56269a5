#pragma once
#include <filesystem>
#include <memory>

#include "formats/text/row_splitter.hpp"

namespace spotwise {

[[nodiscard]] bool is_parquet(const std::filesystem::path& file);

/// Streams a flat table, as the instruments, pandas, polars and R write it, as if it were text. A null is empty.
/// @throws InputError, then or later, if it is damaged or has a feature that they do not use.
[[nodiscard]] std::unique_ptr<RowSplitter> open_parquet(const std::filesystem::path& file);

}  // namespace spotwise
