#include <fmt/format.h>

#include "base/session.hpp"
#include "methods/bulk/bulk_replicates.hpp"
#include "methods/bulk/bulk_tests.hpp"
#include "methods/bulk/least_squares.hpp"
#include "pipeline/bulk_estimates.hpp"
#include "pipeline/data_frames.hpp"
#include "pipeline/settings.hpp"
#include "spotwise/spotwise.hpp"

namespace spotwise {
namespace {

/// A constant gene has its one value in every type.
std::vector<ExpressionColumn> tabulate(const BulkStudy& study, const Posterior& posterior) {
  std::vector<ExpressionColumn> columns;
  Index next = 0;
  for (Index c = 0; c < std::ssize(study.conditions); ++c) {
    for (const std::string& type : study.types) {
      ExpressionColumn& column =
          columns.emplace_back(ExpressionColumn{type, study.conditions[c], study.first_values,
                                                std::vector<double>(study.genes.size()), study.samples_of(c).size()});
      for (const SmallIndex g : study.varying) {
        column.mean[g] = posterior.mean[next];
        column.deviation[g] = posterior.deviation[next++];
      }
    }
  }
  return columns;
}

DataFrame tabulate_proportions(const BulkStudy& study, const Posterior& posterior) {
  const Index types = study.prior.columns;
  DataFrame frame{std::vector<DataFrame::Column>(study.prior.rows + 1)};
  frame.columns[0] = {"", to_factor(study.types)};
  for (Index c = 0; c < std::ssize(study.conditions); ++c) {
    for (const Index j : indices_of(study.samples_of(c))) {
      const auto first = posterior.proportions.begin() + j * types;
      frame.columns[study.input_columns[j] + 1] = {study.conditions[c], std::vector(first, first + types)};
    }
  }
  return frame;
}

void report_convergence(const char* fit, const Convergence& convergence, const SamplingOptions& options, RunLog& log) {
  const std::string figures =
      fmt::format("R-hat {:.3f} and ESS {:.0f} after {} + {} sweeps of {} chain(s)", convergence.r_hat,
                  convergence.effective_draws, convergence.burn_in, convergence.draws, options.chains);
  if (convergence.meets(options)) return log.note(fmt::format("{} converged: {}", fit, figures));
  log.warn(fmt::format(
      "{} has not converged, so do not rely on it: {}, where R-hat should be at most {} and ESS at least {}. {}", fit,
      figures, options.most_r_hat, options.least_effective_draws,
      options.moves.sampler == Sampler::slice ? "Raise --max-draws" : "Use --sampler slice"));
}

void sample(const Communicator& comm, BulkEstimates& found, RunLog& log) {
  const BulkStudy& study = found.study;
  const BulkOptions& options = found.options;
  std::vector<NumberedModel> models;
  models.push_back({0, make_bulk_model(study.y, study.prior, study.condition_starts, options.prior_weight)});
  found.non_negative =
      !options.unconstrained && std::ranges::min(study.y.values) >= 0 && std::ranges::min(study.first_values) >= 0;
  if (found.non_negative) models[0].model = without_negatives(std::move(models[0].model));
  // The tests are least squares, so the fit behind them stays unconstrained too.
  if (study.conditions.size() > 1 && !options.manual_test)
    models.push_back({1, make_bulk_model(study.y, study.prior, {0, study.prior.rows}, options.prior_weight)});
  found.posteriors = sample_posteriors(comm, models, options.sampling, log.progress());
  for (double& mean : found.posteriors[0].mean)
    mean = found.non_negative ? std::max(mean, 0.0) : mean;  // against rounding
  for (std::size_t m = 0; m < models.size(); ++m) {
    report_convergence(m == 0 ? "the fit" : "the fit behind the tests between conditions",
                       found.posteriors[m].convergence, options.sampling, log);
  }
}

}  // namespace

BulkFit dsection(const Context& context, const BulkTable& expression, const BulkTable& prior,
                 const BulkOptions& options) {
  const Call call(context);
  RunLog& log = call.log();
  check_options(options);
  const auto found = std::make_shared<BulkEstimates>();
  found->options = options;
  const BulkStudy& study = found->study = make_bulk_study(expression, prior, options);
  check_replicates(study);
  found->summary = fmt::format("{} genes, {} samples, {} cell types, {} condition(s)", study.genes.size(),
                               study.prior.rows, study.types.size(), study.conditions.size());
  log.note(found->summary);
  log_design(study.design, log);
  if (const std::size_t constant = study.genes.size() - study.varying.size(); constant > 0)
    log.warn(fmt::format("{} genes are the same in every sample, and are not tested", constant));

  log.begin("sample");
  sample(call.comm(), *found, log);

  log.begin("test");
  std::vector<ExpressionColumn> columns = tabulate(study, found->posteriors[0]);
  if (found->posteriors.size() > 1) {
    DoubleTable blind = study.prior;
    blind.values = found->posteriors[1].proportions;
    found->tests = test_conditions(call.comm(), study, blind, options.sampling.seed);
  }
  DataFrame tests;
  call.comm().on_root([&] {
    std::ranges::move(options.manual_test ? test_as_in_manual(columns) : test_types(study),
                      std::back_inserter(found->tests));
    tests = tabulate_tests(study.genes, found->tests);
  });
  if (options.manual_test) log.warn("the manual's t-test is uncalibrated: it calls most unchanged genes significant");
  return {tabulate_expression(study.genes, std::move(columns)), tabulate_proportions(study, found->posteriors[0]),
          std::move(tests), found};
}

}  // namespace spotwise
