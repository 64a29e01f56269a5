#include "methods/study/design.hpp"

#include <Eigen/QR>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/eigen_views.hpp"
#include "base/error.hpp"
#include "data/factor.hpp"
#include "data/names.hpp"

namespace spotwise {
namespace {

using Eigen::MatrixXd;

MatrixXd beside(const MatrixXd& left, const MatrixXd& right) {
  MatrixXd both(left.rows(), left.cols() + right.cols());
  both.leftCols(left.cols()) = left;
  both.rightCols(right.cols()) = right;
  return both;
}

MatrixXd standardised(MatrixXd columns) {
  columns.rowwise() -= columns.colwise().mean();
  for (auto column : columns.colwise()) column.stableNormalize();
  return columns;
}

/// Less each block's mean.
MatrixXd within_blocks(const Design& design, MatrixXd columns) {
  MatrixXd sums = MatrixXd::Zero(design.blocks, columns.cols());
  std::vector<double> sizes(design.blocks);
  for (Index r = 0; r < columns.rows(); ++r) {
    sums.row(design.replicates[r].block) += columns.row(r);
    ++sizes[design.replicates[r].block];
  }
  for (Index r = 0; r < columns.rows(); ++r)
    columns.row(r) -= sums.row(design.replicates[r].block) / sizes[design.replicates[r].block];
  return columns;
}

/// How many of the columns, which are of about unit length, can be told apart within the blocks.
Index rank_of(const Design& design, const MatrixXd& columns) {
  if (columns.cols() == 0) return 0;
  const Eigen::ColPivHouseholderQR<MatrixXd> factors(within_blocks(design, columns));
  return (factors.matrixQR().diagonal().array().abs() > 1e-6).count();
}

MatrixXd tested_columns(const Design& design) {
  MatrixXd columns(design.replicates.size(), design.slope ? 1 : std::ssize(design.conditions) - 1);
  for (Index r = 0; const Replicate& replicate : design.replicates) {
    for (Index j = 0; j < columns.cols(); ++j)
      columns(r, j) = design.slope ? replicate.value : static_cast<double>(replicate.condition == j + 1);
    ++r;
  }
  return columns;
}

/// Pairing gives up the donors that have one condition. Ignoring it is safe too, and only costs power.
void settle_pairing(Design& design, const MatrixXd& tested) {
  const Index replicates = std::ssize(design.replicates);
  design.blocks = std::ranges::max(design.replicates, {}, &Replicate::block).block + 1;
  if (design.within_slices) {
    if (rank_of(design, tested) == tested.cols()) return;
    refuse("--region-key: no replicates link all of '{}' in '{}', so some differences would be between slices",
           fmt::join(design.conditions, "', '"), design.tested);
  }
  const Index with_partners = std::ranges::count_if(design.replicates, [&](const Replicate& replicate) {
    return std::ranges::count(design.replicates, replicate.block, &Replicate::block) > 1;
  });
  if (2 * with_partners > replicates && replicates > design.blocks + tested.cols() &&
      rank_of(design, tested) == tested.cols())
    return;
  design.blocks = 1;
  for (Replicate& replicate : design.replicates) replicate.block = 0;
}

/// Those of their columns that the blocks leave something of.
std::vector<Covariate> keep_informative(Design& design, const std::vector<Covariate>& covariates) {
  std::vector<Covariate> kept;
  for (const auto& [name, values] : covariates) {
    const MatrixXd all = standardised(to_matrix(values));
    MatrixXd columns(all.rows(), 0);
    for (const auto column : all.colwise()) {
      if (rank_of(design, beside(columns, column)) > columns.cols()) columns = beside(columns, column);
    }
    if (columns.cols() == 0) {
      design.notes.push_back(fmt::format("'{}' needs no adjusting for, as it is the same {}", name,
                                         design.paired() ? "within each pair" : "in all replicates"));
      continue;
    }
    as_matrix(kept.emplace_back(Covariate{name, DoubleTable(columns.rows(), columns.cols())}).values) = columns;
    design.covariates.push_back(name);
  }
  return kept;
}

MatrixXd join(MatrixXd first, const std::vector<Covariate>& covariates) {
  for (const Covariate& covariate : covariates) first = beside(first, to_matrix(covariate.values));
  return first;
}

/// Names as few of the covariates as are still `at_fault` together, or none.
template <class AtFault>
std::string blame(std::vector<Covariate> covariates, const AtFault& at_fault) {
  if (!at_fault(covariates)) return "";
  std::vector<std::string> names;
  for (Index i = std::ssize(covariates) - 1; i >= 0; --i) {
    std::vector<Covariate> others = covariates;
    others.erase(others.begin() + i);
    if (at_fault(others)) {
      covariates = std::move(others);
    } else {
      names.insert(names.begin(), covariates[i].name);
    }
  }
  return fmt::format("'{}'", fmt::join(names, "' and '"));
}

void require_identified(const Design& design, const MatrixXd& tested, const std::vector<Covariate>& covariates) {
  const MatrixXd none(tested.rows(), 0);
  const std::string confounders = blame(covariates, [&](const std::vector<Covariate>& some) {
    return rank_of(design, join(tested, some)) < tested.cols() + rank_of(design, join(none, some));
  });
  if (!confounders.empty())
    refuse("'{}' is confounded with {}: no test can tell their effects apart in these samples", design.tested,
           confounders);
  const std::string alike = blame(covariates, [&](const std::vector<Covariate>& some) {
    return rank_of(design, join(none, some)) < join(none, some).cols();
  });
  if (!alike.empty()) refuse("the covariates {} are confounded with each other; leave one of them out", alike);
  if (!covariates.empty() && design.freedom() == 0) {
    refuse("{} replicates are too few to test '{}' and adjust for '{}', as none is left to show the noise",
           tested.rows(), design.tested, fmt::join(design.covariates, "', '"));
  }
}

/// From one standard deviation below the mean to one above, which is what two equal groups span.
Contrast slope_contrast(const Design& design) {
  const MatrixXd values = tested_columns(design);
  const double deviation = within_blocks(design, values).stableNorm() / std::sqrt(static_cast<double>(values.rows()));
  Contrast contrast{design.tested, 0, 1, std::vector<double>(design.terms.columns), {}, 2 * deviation};
  contrast.after = contrast.before;
  contrast.after[0] = deviation / (values.array() - values.mean()).matrix().stableNorm();
  contrast.before[0] = -contrast.after[0];
  return contrast;
}

std::vector<Contrast> condition_contrasts(const Design& design, const std::string& baseline) {
  const std::vector<std::string>& names = design.conditions;
  const Index base = std::ranges::find(names, name_key(baseline), name_key) - names.begin();
  if (!baseline.empty() && base == std::ssize(names)) {
    refuse("--baseline is '{}', and the {} are '{}'", baseline, design.within_slices ? "regions" : "conditions",
           fmt::join(names, "', '"));
  }
  const auto row_of = [&](Index condition) {
    std::vector<double> row(design.terms.columns);
    if (condition > 0) row[condition - 1] = 1;
    return row;
  };
  std::vector<Contrast> contrasts;
  std::vector<std::string> ordered = names;
  order_by_levels(ordered, design.levels);
  for (auto first = ordered.begin(); first != ordered.end(); ++first) {
    for (auto second = ordered.begin(); second != ordered.end(); ++second) {
      const Index c = std::ranges::find(names, *first) - names.begin();
      const Index d = std::ranges::find(names, *second) - names.begin();
      if (baseline.empty() ? first < second : c == base && d != base)
        contrasts.push_back({*second + '-' + *first, c, d, row_of(c), row_of(d)});
    }
  }
  if (design.within_slices && baseline.empty() && std::ssize(names) > most_paired_regions)
    refuse("--region-key: '{}' has {} regions, which make too many pairs; name one with --baseline", design.tested,
           names.size());
  return contrasts;
}

}  // namespace

std::string Design::describe() const {
  std::vector<std::string> sizes;
  sizes.reserve(conditions.size());
  for (Index c = 0; c < std::ssize(conditions); ++c)
    sizes.push_back(fmt::format("{} {}", std::ranges::count(replicates, c, &Replicate::condition), conditions[c]));
  const std::string groups = slope ? fmt::format("along '{}'", tested) : fmt::format("({})", fmt::join(sizes, ", "));
  if (unit == Unit::spatial_block) {
    return fmt::format("{} spatial blocks {} of one replicate, so the result holds for that slice alone",
                       replicates.size(), groups);
  }
  return fmt::format("{} {} {}, {}{}; {}", replicates.size(), within_slices ? "parts of replicates" : "replicates",
                     groups, paired() ? "paired" : "unpaired",
                     covariates.empty() ? "" : fmt::format(", adjusted for '{}'", fmt::join(covariates, "', '")),
                     unit == Unit::donor
                         ? fmt::format("the column '{}' gives the unit", donor_column)
                         : "each sample counts as one, so name any that share a donor in a column 'replicate'");
}

void log_design(const Design& design, RunLog& log) {
  if (design.unit != Unit::spatial_block) log.note("design: " + design.describe());
  for (const std::string& warning : design.warnings) log.warn(warning);
  for (const std::string& note : design.notes) {
    log.note(note);
    log.record(note);
  }
}

void complete_design(Design& design, const std::vector<Covariate>& covariates, const std::string& baseline) {
  const MatrixXd tested = design.slope ? standardised(tested_columns(design)) : tested_columns(design);
  settle_pairing(design, tested);
  if (rank_of(design, tested) < tested.cols()) refuse("'{}' has one value, so it has no slope to test", design.tested);
  const std::vector<Covariate> kept = keep_informative(design, covariates);
  const MatrixXd terms = join(tested, kept);
  design.terms = DoubleTable(terms.rows(), terms.cols());
  as_matrix(design.terms) = terms;
  require_identified(design, tested, kept);
  design.contrasts = design.slope ? std::vector{slope_contrast(design)} : condition_contrasts(design, baseline);
}

}  // namespace spotwise
