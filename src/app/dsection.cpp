#include "app/report/expression_views.hpp"
#include "app/report/page.hpp"
#include "app/sampling_json.hpp"
#include "base/session.hpp"
#include "formats/input_files.hpp"
#include "formats/output/output_files.hpp"
#include "formats/output/staged_files.hpp"
#include "formats/text/bulk_table.hpp"
#include "formats/text/sample_sheet.hpp"
#include "formats/text/tsv_writer.hpp"
#include "pipeline/bulk_estimates.hpp"

namespace spotwise {
namespace {

Json describe_run(const DsectionJob& job, const BulkEstimates& found) {
  const SamplingOptions& sampling = job.options.sampling;
  Json options = describe(sampling);
  options.update({{"w0", job.options.prior_weight},
                  {"test", job.options.manual_test ? "manual" : "calibrated"},
                  {"unconstrained", job.options.unconstrained},
                  {"samples", job.samples.string()},
                  {"covariates", job.options.covariates}});
  options.update(describe(job.options.columns));
  return {{"options", options},
          {"seed", sampling.seed},
          {"non_negative", found.non_negative},
          {"expression", job.expression.string()},
          {"proportions", job.proportions.string()},
          {"genes", found.study.genes.size()},
          {"samples", found.study.prior.rows},
          {"cell_types", found.study.types},
          {"conditions", found.study.conditions},
          {"design", found.study.design.describe()},
          {"convergence", describe(found.posteriors[0].convergence, sampling)},
          {"blind_convergence",
           found.posteriors.size() > 1 ? describe(found.posteriors[1].convergence, sampling) : Json()}};
}

}  // namespace

void run(const Context& context, const DsectionJob& job) {
  const Call call(context);
  const Communicator& comm = call.comm();
  call.log().begin("read");
  std::vector inputs{job.expression, job.proportions};
  if (!job.samples.empty()) inputs.push_back(job.samples);
  require_same_files(comm, inputs);
  BulkOptions options = job.options;
  BulkTable prior;
  BulkTable expression;
  comm.together([&] {
    prior = read_bulk_table(job.proportions);
    expression = read_bulk_table(job.expression);
    if (!job.samples.empty()) options.samples = read_sheet_rows(job.samples);
  });
  StagedFiles out(comm, job.out, {"expression.tsv", "proportions.tsv", "tests.tsv", "report.html", "run.json"}, inputs);
  const BulkFit fit = dsection(context, expression, prior, options);

  call.log().begin("write");
  comm.together([&] {
    if (comm.is_root()) {
      write_tsv(out.path("tests.tsv"), fit.tests);
      OutputFile(out.path("report.html"))
          .write(0, render_page({{"expression", describe_expression(fit)}}, context.warnings()));
    }
    if (comm.rank() != comm.size() - 1) return;
    write_tsv(out.path("expression.tsv"), fit.expression);
    write_tsv(out.path("proportions.tsv"), fit.proportions);
  });
  out.commit(make_run_json(comm, describe_run(job, *fit.estimates), call.log()));
  call.log().note("results are in " + job.out.folder.string());
}

}  // namespace spotwise
