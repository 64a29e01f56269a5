#include "app/dsection.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "app/report/expression_views.hpp"
#include "app/report/page.hpp"
#include "app/sampling_json.hpp"
#include "base/session.hpp"
#include "formats/input_files.hpp"
#include "methods/bulk/bulk_tests.hpp"
#include "methods/bulk/least_squares.hpp"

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

void write_proportions(const std::filesystem::path& file, const BulkStudy& study, const Posterior& posterior) {
  std::vector<Index> samples(study.prior.rows);
  for (Index j = 0; j < study.prior.rows; ++j) samples[study.input_columns[j]] = j;
  TsvWriter table(file);
  for (const Index j : samples) {
    table.add(
        study.conditions[std::ranges::upper_bound(study.condition_starts, j) - study.condition_starts.begin() - 1]);
  }
  table.end_row();
  for (Index t = 0; t < study.prior.columns; ++t) {
    table.add(study.types[t]);
    for (const Index j : samples) table.add(posterior.proportions[j * study.prior.columns + t]);
    table.end_row();
  }
  table.close();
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

}  // namespace

void dsection(const Context& context, const DsectionJob& job) {
  const Call call(context);
  const Communicator& comm = call.comm();
  RunLog& log = call.log();
  log.begin("read");
  require_same_files(comm, {job.expression, job.proportions});
  BulkStudy study;
  comm.together([&] { study = read_bulk_study(job.expression, job.proportions); });
  StagedFiles out(comm, job.out, {"expression.tsv", "proportions.tsv", "tests.tsv", "report.html", "run.json"},
                  {job.expression, job.proportions});
  const std::string summary = fmt::format("{} genes, {} samples, {} cell types, {} condition(s)", study.genes.size(),
                                          study.prior.rows, study.types.size(), study.conditions.size());
  log.note(summary);
  if (const std::size_t constant = study.genes.size() - study.varying.size(); constant > 0) {
    log.warn(fmt::format("{} genes are the same in every sample, and are not tested", constant));
  }

  log.begin("sample");
  std::vector<NumberedModel> models;
  models.push_back({0, make_bulk_model(study.y, study.prior, study.condition_starts, job.options.prior_weight)});
  const bool non_negative =
      !job.options.unconstrained && std::ranges::min(study.y.values) >= 0 && std::ranges::min(study.first_values) >= 0;
  if (non_negative) models[0].model = without_negatives(std::move(models[0].model));
  // The tests are least squares, so the fit behind them stays unconstrained too.
  const bool blind_too = study.conditions.size() > 1 && !job.options.manual_test;
  if (blind_too)
    models.push_back({1, make_bulk_model(study.y, study.prior, {0, study.prior.rows}, job.options.prior_weight)});
  std::vector<Posterior> posteriors = sample_posteriors(comm, models, job.options.sampling, log.progress());
  for (double& mean : posteriors[0].mean) mean = non_negative ? std::max(mean, 0.0) : mean;  // against rounding
  report_convergence("the fit", posteriors[0].convergence, job.options.sampling, log);
  if (blind_too)
    report_convergence("the fit behind the tests between conditions", posteriors[1].convergence, job.options.sampling,
                       log);

  log.begin("test");
  const std::vector<ExpressionColumn> columns = tabulate(study, posteriors[0]);
  std::vector<GeneTests> tests;
  if (blind_too) {
    DoubleTable blind = study.prior;
    blind.values = posteriors[1].proportions;
    tests = test_conditions(comm, study, blind, job.options.sampling.seed);
  }
  comm.on_root([&] {
    std::ranges::move(job.options.manual_test ? test_as_in_manual(columns) : test_types(study),
                      std::back_inserter(tests));
  });
  if (job.options.manual_test)
    log.warn("the manual's t-test is uncalibrated: it calls most unchanged genes significant");

  log.begin("write");
  comm.together([&] {
    if (comm.is_root()) {
      write_tests(out.path("tests.tsv"), study.genes, tests);
      Json fits = Json::array({describe_chains("All samples", study.prior, posteriors[0], job.options.sampling)});
      if (blind_too)
        fits.push_back(describe_chains("Ignoring the conditions, for the tests", study.prior, posteriors[1],
                                       job.options.sampling));
      const Json expression{{"types", study.types},
                            {"unit", "difference"},
                            {"fits", fits},
                            {"tests", describe_tests(study.genes, tests)},
                            {"summary", summary}};
      write_report(out.path("report.html"), {{"expression", expression}}, log);
    }
    if (comm.rank() != comm.size() - 1) return;
    write_expression(out.path("expression.tsv"), study.genes, columns);
    write_proportions(out.path("proportions.tsv"), study, posteriors[0]);
  });
  Json options = describe(job.options.sampling);
  options.update({{"w0", job.options.prior_weight},
                  {"test", job.options.manual_test ? "manual" : "calibrated"},
                  {"unconstrained", job.options.unconstrained}});
  const Json facts{
      {"options", options},
      {"seed", job.options.sampling.seed},
      {"non_negative", non_negative},
      {"expression", job.expression.string()},
      {"proportions", job.proportions.string()},
      {"genes", study.genes.size()},
      {"samples", study.prior.rows},
      {"cell_types", study.types},
      {"conditions", study.conditions},
      {"convergence", describe(posteriors[0].convergence, job.options.sampling)},
      {"blind_convergence", blind_too ? describe(posteriors[1].convergence, job.options.sampling) : Json()}};
  out.commit(make_run_json(comm, facts, log));
  log.note("results are in " + job.out.folder.string());
}

}  // namespace spotwise
