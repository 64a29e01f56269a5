#pragma once
#include <filesystem>
#include <string>
#include <vector>

#include "base/host_arrays.hpp"
#include "pipeline/settings.hpp"
#include "spotwise/model.hpp"

namespace spotwise {

/// Writes an h5ad file of types × genes, laid out as docs/formats.md says. Not collective.
void save_model(const Model& model, const std::filesystem::path& file);

/// Not collective.
/// @throws InputError if the file is not a whole model of a known format version.
[[nodiscard]] Model load_model(const std::filesystem::path& file);

}  // namespace spotwise
