#include "methods/study/donors.hpp"

#include <Eigen/QR>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "data/factor.hpp"
#include "data/names.hpp"

namespace spotwise {
namespace {

using Eigen::MatrixXd;

constexpr std::array usual_names{"replicate",  "biologicalreplicate", "donor",  "patient", "subject",
                                 "individual", "participant",         "animal", "mouse",   "rat"};
/// Of the variance between a column's groups over that within them. Genes vary together, so it strays far from 1.
constexpr double most_variance_ratio = 3;

/// Among the usual names, or past them.
Index place_of(const std::string& column) {
  std::string key = caseless_key(column);
  std::erase_if(key, [](char c) { return std::string_view(" ._-#").find(c) != std::string_view::npos; });
  const auto is_it = [&](const std::string& name) {
    return std::ranges::any_of(std::array{"", "id", "name", "no", "number"},
                               [&](const char* suffix) { return key == name + suffix; });
  };
  return std::ranges::find_if(usual_names, is_it) - usual_names.begin();
}

/// Whether it has one value for two of the `donors` under one condition.
bool joins_donors(const Sheet::Names& column, const Sheet::Names& donors, const Sheet::Names& levels) {
  std::map<std::pair<std::string, std::string>, std::string> firsts;
  for (std::size_t s = 0; s < column.size(); ++s) {
    if (!column[s].empty() && firsts.try_emplace({column[s], levels[s]}, donors[s]).first->second != donors[s])
      return true;
  }
  return false;
}

MatrixXd with_indicators(const MatrixXd& model, const Factor& groups) {
  MatrixXd wider = MatrixXd::Zero(model.rows(), model.cols() + std::ssize(groups.levels));
  wider.leftCols(model.cols()) = model;
  for (Index r = 0; r < model.rows(); ++r) wider(r, model.cols() + groups.codes[r]) = 1;
  return wider;
}

struct Leftover {
  Leftover(const MatrixXd& model, const MatrixXd& values) {
    Eigen::ColPivHouseholderQR<MatrixXd> factors(model);
    factors.setThreshold(1e-8);
    freedom = model.rows() - factors.rank();
    squares = MatrixXd(factors.householderQ().transpose() * values).bottomRows(freedom).colwise().squaredNorm();
  }

  Index freedom;
  Eigen::ArrayXd squares;  ///< Of each feature's residuals.
};

/// A column that crosses the conditions, as a batch does, is no harm for what it adds to all of them alike.
double variance_ratio(const Design& design, const Sheet::Names& column, const MatrixXd& model, const MatrixXd& values) {
  Sheet::Names groups;
  Sheet::Names cells;
  for (const Replicate& replicate : design.replicates)
    cells.push_back(fmt::format("{} {}", replicate.condition, groups.emplace_back(column[replicate.samples[0]])));
  Index crossing = 0;
  for (std::size_t r = 0; r < groups.size(); ++r)
    crossing += std::ranges::count(groups, groups[r]) > std::ranges::count(cells, cells[r]) ? 1 : 0;
  const Leftover all(2 * crossing > model.rows() ? with_indicators(model, to_factor(groups)) : model, values);
  const Leftover within(with_indicators(model, to_factor(cells)), values);
  if (within.freedom == 0 || all.freedom <= within.freedom) return 0;
  const Eigen::ArrayXd varies =
      (all.squares > 1e-18 * values.colwise().squaredNorm().transpose().array()).cast<double>();
  const double share = (varies * within.squares / (all.squares + 1e-300)).sum() / varies.sum();
  return (1 - share) / static_cast<double>(all.freedom - within.freedom) /
         (share / static_cast<double>(within.freedom));
}

}  // namespace

bool names_donors(const std::string& column) { return place_of(column) < std::ssize(usual_names); }

std::string find_donor_column(const Sheet& sheet, const Sheet::Names& levels) {
  std::map<std::string, Sheet::Names> columns = sheet.unused();
  std::erase_if(columns, [](const auto& column) { return !names_donors(column.first); });
  if (columns.empty()) return "";
  const auto& [chosen, donors] =
      *std::ranges::min_element(columns, {}, [](const auto& column) { return place_of(column.first); });
  for (const auto& [name, values] : columns) {
    if (joins_donors(values, donors, levels))
      refuse(
          "the columns '{}' and '{}' disagree on which samples share a donor; name the right one with --replicate-key",
          chosen, name);
  }
  return chosen;
}

void refuse_hidden_donors(const Design& design, const MatrixXd& model, const MatrixXd& values) {
  std::pair<double, std::string> worst{most_variance_ratio, ""};
  for (const auto& [name, column] : design.possible_donors) {
    if (const double ratio = variance_ratio(design, column, model, values); ratio > worst.first) worst = {ratio, name};
  }
  if (worst.second.empty()) return;
  refuse(
      "samples with the same '{0}' are much more alike than the others of their condition, as one donor's are, and "
      "would give false calls if each counted. Give --replicate-key '{0}' to count them once, or --replicate-key "
      "sample if they are independent",
      worst.second);
}

}  // namespace spotwise
