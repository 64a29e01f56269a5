#pragma once
#include <Eigen/Core>

#include "methods/study/design.hpp"
#include "methods/study/sheet.hpp"

// Samples of one donor that count as several give false calls, so a study's donors are looked for in three ways: as the
// user names them, under the usual names, and in the data.
namespace spotwise {

/// Such as "donor", "Patient ID" or "mouse".
[[nodiscard]] bool names_donors(const std::string& column);

/// The unused column of the most usual name, or nothing. `levels` are the samples' conditions.
/// @throws InputError if another usual column says that two of those donors are one.
[[nodiscard]] std::string find_donor_column(const Sheet& sheet, const Sheet::Names& levels);

/// `values` are replicates × features, and `model` is the matrix that the tests fit to them.
/// @throws InputError if the replicates that share a value of an unused column are much more alike than others.
void refuse_hidden_donors(const Design& design, const Eigen::MatrixXd& model, const Eigen::MatrixXd& values);

}  // namespace spotwise
