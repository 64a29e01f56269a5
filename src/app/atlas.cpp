#include "app/atlas.hpp"

#include <fmt/ranges.h>

#include "app/atlas_tables.hpp"
#include "app/report/expression_views.hpp"
#include "app/sampling_json.hpp"
#include "base/session.hpp"
#include "methods/study/study_spots.hpp"
#include "spotwise/types.hpp"

namespace spotwise {
namespace {

Json describe_options(const AtlasJob& job) {
  Json options = describe(job.options.sampling);
  options.update({{"w0", job.options.prior_weight}, {"tiles", job.options.tiles}, {"baseline", job.options.baseline}});
  return options;
}

void warn_of_gaps(const AtlasResults& results, const SamplingOptions& options, RunLog& log) {
  std::vector<std::string> unsettled;
  for (std::size_t r = 0; r < results.posteriors.size(); ++r) {
    const Convergence& chains = results.posteriors[r].convergence;
    if (chains.meets(options)) continue;
    unsettled.push_back(fmt::format("{} (R-hat {:.2f}, ESS {:.0f})", results.design.replicates[r].name, chains.r_hat,
                                    chains.effective_draws));
  }
  if (!unsettled.empty()) {
    log.warn(
        fmt::format("the chains of {} have not converged, so do not rely on their profiles; raise --max-draws. The "
                    "tests do not use the chains",
                    fmt::join(unsettled, ", ")));
  }
  for (const auto& [gene, type, contrast, reason] : results.expression.untested) {
    if (gene >= 0) continue;
    log.warn(type < 0 ? fmt::format("nothing is tested: {}", reason)
                      : fmt::format("'{}' is not tested in {}: {}", results.types[type], contrast, reason));
  }
}

Json describe_for_report(const AtlasResults& results, const SamplingOptions& options) {
  const Design& design = results.design;
  Json fits = Json::array();
  for (std::size_t r = 0; r < design.replicates.size(); ++r) {
    const std::string name = design.replicates[r].name + ", " + design.conditions[design.replicates[r].condition];
    fits.push_back(describe_chains(name, results.study.tiles[r].proportions, results.posteriors[r], options));
  }
  return {{"types", results.types},
          {"unit", "log2 fold change"},
          {"fits", fits},
          {"tests", describe_tests(results.study.genes, results.expression.tests)},
          {"summary", design.describe()}};
}

Json analyse(const AtlasJob& job, const Design& design, const Deconvolved& run, Json& report) {
  const StudyFit study = fit_study(job, design, run);
  run.log.begin("chains");
  const ReplicateProfiles profiles = sample_replicates(job, study, run);

  run.log.begin("test");
  run.tissue.layout().comm().on_root([&] {
    const AtlasResults results{design,
                               run.estimates.types,
                               study,
                               profiles.posteriors,
                               test_expression(design, study.fits, run.estimates.types),
                               test_abundance(design, study.fits)};
    run.log.note(design.describe());
    warn_of_gaps(results, job.options.sampling, run.log);
    write_atlas_tables(results, job.options.sampling, run.out);
    report["expression"] = describe_for_report(results, job.options.sampling);
  });
  Json replicates = Json::array();
  for (std::size_t r = 0; r < design.replicates.size(); ++r) {
    replicates.push_back(
        {{"name", design.replicates[r].name}, {"condition", design.conditions[design.replicates[r].condition]}});
    replicates.back().update(describe(profiles.posteriors[r].convergence, job.options.sampling));
  }
  return {{"options", describe_options(job)},
          {"resumed", {{"replicates", profiles.resumed}}},
          {"unit", design.has_donors ? "replicate" : "sample"},
          {"paired", design.paired()},
          {"conditions", design.conditions},
          {"replicates", replicates}};
}

/// A replicate's sums while its spots are read, and every replicate's results. About half of a large panel is kept.
double bytes_needed(const AtlasJob& job, const Design& design, const Inputs& inputs, Index ranks) {
  const Index listed = inputs.spatial[0].matrix.columns;
  const Index genes = std::min<Index>(listed, 10'000);
  const Index types = std::ssize(inputs.types());
  const Index replicates = std::ssize(design.replicates);
  const Index own = divide_up(replicates, ranks) + 1;
  return static_cast<double>(
      8 * genes * (own * (job.options.tiles + types) + 6 * replicates * types + 5 * job.options.tiles + types * types));
}

/// `design` is filled in, and must outlive the result.
Sequel make_sequel(const Communicator& comm, const AtlasJob& job, Design& design) {
  comm.together([&] { design = make_design(read_sample_sheet(job.deconvolution.samples), job.options.baseline); });
  Sequel sequel{
      {atlas_tables.begin(), atlas_tables.end()},
      {},
      [&](const Inputs& inputs, Index ranks) { return bytes_needed(job, design, inputs, ranks); },
      [&](const Inputs& inputs, Tissue& tissue, const Table* given) { vet_replicates(design, inputs, tissue, given); },
      [&](const Deconvolved& run, Json& report) { return analyse(job, design, run, report); }};
  const Json options = describe_options(job);
  for (const auto& [name, value] : options.items())
    sequel.options["--" + name] = value.dump(-1, ' ', false, Json::error_handler_t::replace);
  for (const Replicate& replicate : design.replicates) {
    for (const Index sample : replicate.samples) {
      sequel.options[fmt::format("the replicate of sample {}", sample + 1)] =
          replicate.name + ", " + design.conditions[replicate.condition];
    }
  }
  return sequel;
}

}  // namespace

void atlas(const Context& context, const AtlasJob& job) {
  Design design;
  deconvolve(context, job.deconvolution, make_sequel(context.session().comm, job, design));
}

std::string check_atlas(const Context& context, const AtlasJob& job, Index ranks) {
  Design design;
  Sequel sequel = make_sequel(context.session().comm, job, design);
  // A sheet without conditions is most likely meant for deconvolve, which takes samples of any size.
  std::string doubt;
  if (design.contrasts.empty()) {
    sequel.vet = [&doubt, vet = sequel.vet](const Inputs& inputs, Tissue& tissue, const Table* given) {
      try {
        vet(inputs, tissue, given);
      } catch (const InputError& error) {
        doubt = fmt::format("{:<14}atlas would refuse this sheet: {}\n", "warning", error.what());
      }
    };
  }
  const std::string report = check_job(context, job.deconvolution, sequel, ranks);
  return fmt::format("{:<14}{}\n{}{}", "design", design.describe(), report, doubt);
}

}  // namespace spotwise
