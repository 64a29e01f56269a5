#include "methods/study/replicate_tests.hpp"

#include <Eigen/QR>

#include <algorithm>
#include <utility>

#include "base/host_tasks.hpp"
#include "methods/eigen_views.hpp"
#include "methods/study/fold_changes.hpp"
#include "methods/study/joint_changes.hpp"
#include "methods/study/unmix_types.hpp"

namespace spotwise {
namespace {

using Fits = std::vector<ReplicateFit>;

constexpr std::size_t fewest_genes = 10;  ///< Of a type.
constexpr Index fewest_replicates = 2;    ///< Of a condition, with spots rich in the type; or all, if it has fewer.
/// Of what unmix_types() takes out, as the blend is not quite one rule for all genes.
constexpr double blend_error = 0.3;
/// A type is not called on the other types' evidence alone.
constexpr double highest_called_p = 0.05;

/// Of one gene in one type, in one contrast.
struct Test {
  const GeneFit* fit;
  ScaledChange change;
  GeneTests::Row row;
};

bool is_present(const Design& design, const Fits& fits, Index type, Index condition) {
  Index members = 0;
  Index having = 0;
  for (std::size_t r = 0; r < fits.size(); ++r) {
    if (design.replicates[r].condition != condition) continue;
    ++members;
    having += fits[r].present[type] ? 1 : 0;
  }
  return having >= std::min(members, fewest_replicates);
}

Test start_test(const GeneFit& fit, std::size_t contrast, double blend) {
  const auto [before, after, unscaled] = fit.changes[contrast];
  const double error = std::hypot(std::sqrt(fit.variance * unscaled), blend_error * blend / fit.derivative());
  const double level = std::max((std::sinh(before) + std::sinh(after)) / 2, fit.level / fit.cofactor / 2);
  return {&fit, {after - before, error, level}, {fit.gene}};
}

/// Blocks near each other share what varies smoothly in space, so they show only part of it. That part of each variance
/// is raised, and further if the median gene would otherwise seem to change.
void allow_for_space(std::vector<Test>& tests) {
  constexpr double step = 1.2;
  constexpr double highest_factor = 100;
  const auto error_with = [](const Test& test, double factor) {
    const double share = std::max(test.fit->donor_share, 1 - (1 - test.fit->donor_share) / test.fit->variance);
    return test.change.error * std::sqrt(1 + (factor - 1) * share);
  };
  const auto most_seem_changed = [&](double factor) {
    return 2 * std::ranges::count_if(tests,
                                     [&](const Test& test) {
                                       return t_test(test.change.difference / error_with(test, factor),
                                                     test.fit->freedom) < 0.5;
                                     }) >
           std::ssize(tests);
  };
  double factor = spatial_inflation;
  while (factor < highest_factor && most_seem_changed(factor)) factor *= step;
  for (Test& test : tests) test.change.error = error_with(test, factor);
}

void add_fold_changes(std::vector<Test>& tests, double span) {
  std::vector<ScaledChange> changes(tests.size());
  std::ranges::transform(tests, changes.begin(), &Test::change);
  for (std::size_t i = 0; const auto [fold, error] : shrink_fold_changes(changes)) {
    Test& test = tests[i++];
    test.row.estimate = fold / span;
    if (test.fit->freedom > 0) test.row.error = error / span;
  }
}

/// The errors of a gene's types go together in two ways: counts that one is wrongly given are missing from its
/// relatives, and a donor who has more of the gene has more in all. The residuals show how strong each is.
class ErrorCorrelation {
 public:
  ErrorCorrelation(const std::vector<std::vector<Test*>>& genes, const Table& confusion, Index types)
      : confusion_(confusion), types_(types) {
    Eigen::Matrix2d gram = Eigen::Matrix2d::Zero();
    Eigen::Vector2d response = Eigen::Vector2d::Zero();
    for (const std::vector<Test*>& tests : genes) {
      for_each_two(tests, [&](Index a, Index b, const Eigen::Vector2d& causes) {
        gram += causes * causes.transpose();
        response += causes * (as_array(tests[a]->fit->residuals) * as_array(tests[b]->fit->residuals)).sum();
      });
    }
    const Eigen::Vector2d highest(0.98, 0.8);  // which keep every matrix positive
    strengths_ = gram.colPivHouseholderQr().solve(response).cwiseMax(0).cwiseMin(highest);
  }

  [[nodiscard]] Eigen::MatrixXd of(const std::vector<Test*>& tests) const {
    Eigen::MatrixXd correlation = Eigen::MatrixXd::Identity(std::ssize(tests), std::ssize(tests));
    for_each_two(tests, [&](Index a, Index b, const Eigen::Vector2d& causes) {
      correlation(a, b) = correlation(b, a) = causes.dot(strengths_);
    });
    return correlation;
  }

 private:
  template <class Visit>
  void for_each_two(const std::vector<Test*>& tests, const Visit& visit) const {
    for (Index a = 0; a < std::ssize(tests); ++a) {
      for (Index b = 0; b < a; ++b) {
        const GeneFit& one = *tests[a]->fit;
        const GeneFit& other = *tests[b]->fit;
        const double counting = std::sqrt((1 - one.donor_share) * (1 - other.donor_share));
        visit(a, b,
              {counting * confusion_(one.gene, one.type * types_ + other.type),
               std::sqrt(one.donor_share * other.donor_share)});
      }
    }
  }

  const Table& confusion_;
  Index types_;
  Eigen::Vector2d strengths_;
};

GeneChanges describe_changes(const std::vector<Test*>& tests, const ErrorCorrelation& correlation) {
  const Eigen::VectorXd each(tests.size());
  GeneChanges gene{each, correlation.of(tests), each, each};
  for (Index t = 0; const Test* test : tests) {
    gene.scores(t) = std::copysign(normal_score(test->row.p), test->row.t);
    gene.share_errors(t) = test->change.error * test->fit->derivative();
    gene.sensitivity(t) = test->fit->level / gene.share_errors(t);
    ++t;
  }
  return gene;
}

/// A q-value is the mean doubt of all tests that are no more doubtful.
void add_chances(std::vector<Test>& tests, const Table& confusion, Index types, Index tested_types) {
  std::vector<std::vector<Test*>> genes(confusion.rows);
  for (Test& test : tests) {
    test.row.t = test.change.difference / test.change.error;
    test.row.p = t_test(test.row.t, test.fit->freedom);
    test.row.q = 1;
    genes[test.row.gene].push_back(&test);
  }
  std::erase(genes, std::vector<Test*>());
  const ErrorCorrelation correlation(genes, confusion, types);
  const std::vector<Eigen::VectorXd> doubts =
      doubt_changes(std::ssize(genes), tested_types, [&](Index g) { return describe_changes(genes[g], correlation); });
  std::vector<std::pair<double, Test*>> ranked;
  for (std::size_t g = 0; g < genes.size(); ++g) {
    for (Index t = 0; t < doubts[g].size(); ++t) {
      if (genes[g][t]->row.p <= highest_called_p) ranked.emplace_back(doubts[g](t), genes[g][t]);
    }
  }
  std::ranges::sort(ranked);
  double sum = 0;
  for (Index count = 0; const auto& [doubt, test] : ranked) test->row.q = (sum += doubt) / static_cast<double>(++count);
}

}  // namespace

ExpressionTests test_genes(const Design& design, Fits fits, const Table& confusion,
                           const std::vector<std::string>& types) {
  ExpressionTests result;
  if (design.contrasts.empty()) return {{}, {{-1, -1, "", "there is only one condition"}}};
  if (design.freedom() == 0)
    result.untested.push_back({-1, -1, "", "no condition has two replicates, so there are only fold changes"});
  const std::vector<DoubleTable> blends = unmix_types(design, fits);
  std::vector<GeneFit> genes;
  std::vector<Untested> scarce;
  std::vector tested(design.contrasts.size(), std::vector<bool>(types.size()));
  for (SmallIndex t = 0; t < std::ssize(types); ++t) {
    const std::vector<GeneFit> own = normalise(fits, t, scarce);
    bool wanted = false;
    for (std::size_t k = 0; k < tested.size(); ++k) {
      const Contrast& contrast = design.contrasts[k];
      if (!is_present(design, fits, t, contrast.from) || !is_present(design, fits, t, contrast.to)) {
        result.untested.push_back(
            {-1, t, contrast.name, "too few replicates of a condition have spots rich in this type"});
      } else if (own.size() < fewest_genes) {
        result.untested.push_back({-1, t, contrast.name, "under 10 genes have enough counts in this type"});
      } else {
        wanted = tested[k][t] = true;
      }
    }
    if (wanted) genes.insert(genes.end(), own.begin(), own.end());
  }
  result.untested.insert(result.untested.end(), scarce.begin(), scarce.end());
  if (genes.empty()) return result;
  fit_genes(design, fits, genes);

  const char* method = design.freedom() == 0 ? "fold change" : design.paired() ? "paired moderated t" : "moderated t";
  for (std::size_t k = 0; k < tested.size(); ++k) {
    std::vector<Test> tests;
    for (const GeneFit& gene : genes) {
      if (tested[k][gene.type]) tests.push_back(start_test(gene, k, blends[k](gene.type, gene.gene)));
    }
    if (tests.empty()) continue;
    if (design.unit == Unit::spatial_block && design.freedom() > 0) allow_for_space(tests);
    add_fold_changes(tests, design.contrasts[k].span);
    if (design.freedom() > 0) add_chances(tests, confusion, std::ssize(types), std::ranges::count(tested[k], true));
    for (SmallIndex last = -1; const Test& test : tests) {
      if (std::exchange(last, test.fit->type) != test.fit->type)
        result.tests.push_back({types[last], design.contrasts[k].name, method, {}});
      result.tests.back().rows.push_back(test.row);
    }
  }
  return result;
}

}  // namespace spotwise
