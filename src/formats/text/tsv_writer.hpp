#pragma once
#include <filesystem>

#include "spotwise/results.hpp"

namespace spotwise {

/// A tab-separated table, from one thread. Text is guarded for spreadsheets, and NaN is an empty field.
void write_tsv(const std::filesystem::path& file, const DataFrame& frame);

}  // namespace spotwise
