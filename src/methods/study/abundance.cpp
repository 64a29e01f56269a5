#include "methods/study/abundance.hpp"

#include "methods/stats/testing.hpp"
#include "methods/study/design_fit.hpp"

namespace spotwise {
namespace {

using Eigen::ArrayXd;

constexpr double offset = 1e-4;  ///< Keeps the logs of an absent type finite.
// The largest response up to which the spots' fractions are believed, and from which they are not.
constexpr double harmless_response = 0.25;
constexpr double harmful_response = 0.5;
constexpr double response_error = 0.5;  ///< Of a type's response, as part of it may be common to its markers.

ArrayXd logit(const ArrayXd& fractions) { return ((fractions + offset) / (1 - fractions + offset)).log(); }

/// Of each type, in one contrast.
struct Shift {
  ArrayXd before;
  ArrayXd after;
  ArrayXd logits;  ///< Their change, fitted as such.
  ArrayXd variances;
};

Shift fit_fractions(const Design& design, const std::vector<ReplicateFit>& fits, const Contrast& contrast) {
  const ArrayXd each(fits[0].mean_fractions.size());
  Shift shift{each, each, each, each};
  DesignFit model(design);
  ArrayXd values(fits.size());
  for (Index t = 0; t < each.size(); ++t) {
    for (Index r = 0; r < values.size(); ++r) values(r) = fits[r].mean_fractions[t];
    model.fit({values.data(), fits.size()});
    shift.before(t) = std::clamp(model.at(contrast.before), 0.0, 1.0);
    shift.after(t) = std::clamp(model.at(contrast.after), 0.0, 1.0);
    values = logit(values);
    model.fit({values.data(), fits.size()});
    shift.logits(t) = model.at(contrast.after) - model.at(contrast.before);
    shift.variances(t) = (design.inflation * model.residual_variance() + 1e-12) * model.variance(contrast);
  }
  return shift;
}

/// Cells that a condition changes much are read as their relatives. The genes that do not respond then give the folds.
void allow_for_states(const CompositionChange& change, Shift& shift) {
  const double weight =
      std::min(1.0, (change.response.maxCoeff() - harmless_response) / (harmful_response - harmless_response));
  if (weight <= 0) return;
  const ArrayXd moves = weight * (change.folds - ((shift.after + offset) / (shift.before + offset)).log());
  const ArrayXd means = (shift.before + shift.after) / 2;
  const ArrayXd odds = (shift.after + offset) / (shift.before + offset) * moves.exp();
  shift.logits -= logit(shift.after) - logit(shift.before);
  shift.before = means / (1 + odds) / (means / (1 + odds)).sum();
  shift.after = means * odds / (1 + odds) / (means * odds / (1 + odds)).sum();
  shift.logits += logit(shift.after) - logit(shift.before);
  // A type's logit also moves with the folds of all the others.
  const ArrayXd own = change.errors.square() + (response_error * change.response).square();
  const ArrayXd parts = means.square() * own;
  shift.variances += weight * (own + (parts.sum() - parts).max(0) / (1 - means + offset).square());
}

/// An unknown type that comes with a condition may be a state of any known one.
void allow_for_unknown_types(const std::vector<std::string>& types, Shift& shift) {
  const ArrayXd is_unknown =
      ArrayXd::NullaryExpr(std::ssize(types), [&](Index t) { return types[t].starts_with("unknown ") ? 1.0 : 0.0; });
  const double moved = (is_unknown * (shift.after - shift.before).abs()).sum();
  const ArrayXd means = (shift.before + shift.after) / 2 + offset;
  shift.variances += (1 - is_unknown) * (moved / 2 / means).square();
}

}  // namespace

std::vector<AbundanceTest> test_abundance(const Design& design, const std::vector<ReplicateFit>& fits,
                                          const std::vector<CompositionChange>& compositions,
                                          const std::vector<std::string>& types) {
  std::vector<AbundanceTest> tests;
  for (std::size_t k = 0; const Contrast& contrast : design.contrasts) {
    Shift shift = fit_fractions(design, fits, contrast);
    std::vector<double> p(shift.logits.size(), NAN);
    if (design.freedom() > 0) {
      allow_for_states(compositions[k++], shift);
      allow_for_unknown_types(types, shift);
      std::ranges::transform((shift.logits / shift.variances.sqrt()).eval(), p.begin(),
                             [&](double t) { return t_test(t, design.effective_freedom()); });
    }
    const std::vector<double> q = q_values(p);
    for (Index t = 0; t < std::ssize(p); ++t) {
      const double fold = std::log2(std::max(shift.after(t), offset) / std::max(shift.before(t), offset));
      tests.push_back({t, contrast.name, shift.before(t), shift.after(t), fold / contrast.span, p[t], q[t]});
    }
  }
  return tests;
}

}  // namespace spotwise
