#pragma once
#include <cmath>
#include <string>
#include <vector>

#include "base/index.hpp"

namespace spotwise {

/// The two-sided p-value of Student's t.
[[nodiscard]] double t_test(double statistic, double freedom);

/// Storey's q-values (Storey and Tibshirani, 2003), or Benjamini and Hochberg's for under 1,000 tests, which are too
/// few to estimate the share of true nulls. A NaN stays NaN and counts as no test.
[[nodiscard]] std::vector<double> q_values(const std::vector<double>& p);

/// Shrinks variances, each with `freedom` degrees of freedom, towards their common prior (Smyth, 2004), and returns
/// the degrees of freedom that they then have.
double moderate_variances(std::vector<double>& variances, double freedom);

/// The tests of one contrast in one cell type.
struct GeneTests {
  struct Row {
    SmallIndex gene = 0;
    double estimate = NAN;
    double t = NAN;
    double p = NAN;
    double q = NAN;
  };

  std::string cell_type;
  std::string contrast;
  std::string method;
  std::vector<Row> rows;
};

/// Sets the q-values of `count` lists of tests, taken as one family.
void add_q_values(GeneTests* family, Index count = 1);

}  // namespace spotwise
