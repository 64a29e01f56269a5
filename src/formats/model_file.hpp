#pragma once
#include "spotwise/jobs.hpp"

namespace spotwise {

/// As save_model(), straight into a file that takes its name later.
void write_model(const Model& model, const std::filesystem::path& file);

}  // namespace spotwise
