#include "methods/study/abundance.hpp"

#include "methods/stats/testing.hpp"
#include "methods/study/design_fit.hpp"

namespace spotwise {

std::vector<AbundanceTest> test_abundance(const Design& design, const std::vector<ReplicateFit>& fits) {
  constexpr double offset = 1e-4;  // keeps the logs of an absent type finite
  std::vector<AbundanceTest> tests;
  if (design.contrasts.empty()) return tests;
  DesignFit model(design);
  std::vector<double> fractions(fits.size());
  std::vector<double> logits(fits.size());
  for (const Contrast& contrast : design.contrasts) {
    std::vector<double> p;
    for (Index t = 0; t < std::ssize(fits[0].mean_fractions); ++t) {
      for (std::size_t r = 0; r < fits.size(); ++r) {
        fractions[r] = fits[r].mean_fractions[t];
        logits[r] = std::log((fractions[r] + offset) / (1 - fractions[r] + offset));
      }
      model.fit(logits);
      const double error = std::sqrt((design.inflation * model.residual_variance() + 1e-12) * model.variance(contrast));
      const double change = model.at(contrast.after) - model.at(contrast.before);
      p.push_back(design.freedom() > 0 ? t_test(change / error, design.effective_freedom()) : NAN);
      model.fit(fractions);
      const double before = std::clamp(model.at(contrast.before), 0.0, 1.0);
      const double after = std::clamp(model.at(contrast.after), 0.0, 1.0);
      const double fold = std::log2(std::max(after, offset) / std::max(before, offset));
      tests.push_back({t, contrast.name, before, after, fold / contrast.span, p.back(), NAN});
    }
    const std::vector<double> q = q_values(p);
    for (std::size_t t = 0; t < q.size(); ++t) tests[tests.size() - q.size() + t].q = q[t];
  }
  return tests;
}

}  // namespace spotwise
