#include "app/jobs.hpp"
#include "app/memory_sink.hpp"
#include "app/object_samples.hpp"
#include "app/report/expression_views.hpp"
#include "base/error.hpp"
#include "base/session.hpp"
#include "data/annotated_data.hpp"
#include "data/given_types.hpp"
#include "data/names.hpp"
#include "pipeline/bulk_estimates.hpp"
#include "pipeline/guided_reference.hpp"
#include "pipeline/settings.hpp"
#include "pipeline/study_tables.hpp"

namespace spotwise {
namespace {

/// Takes all that is left of the `options`. The request still lacks its types and genes.
Request parse_request(const ObjectJob& job, NamedOptions options) {
  Request request{{}, {}, {}, take_detail_options(options), job.split_counts};
  request.details.type_groups = job.type_groups;
  if (job.proportions && !job.study) refuse("only a study takes proportions");
  if (job.study && job.split_counts) refuse("counts are split apart from a study");
  if (job.study) request.study = take_study_options(options);
  if (job.study && !job.study->replicate.empty()) request.study->columns.replicate_key = job.study->replicate;
  request.settings = parse_settings(options);
  if (job.model != nullptr) request.settings = job.model->settings;
  request.sink_bytes = [](const JobSize& size) { return 5 * size.table_bytes(); };  // with its intervals, RNA and cells
  return request;
}

/// In the samples' order, and scaled to sum to 1. A row of zeros or NaN leaves its spot out.
Fractions take_proportions(const Fractions& given, const std::vector<std::string>& known,
                           const std::vector<Index>& rows, Index spots) {
  constexpr auto source = "the table of proportions";
  if (given.values.rows != spots || given.values.columns != std::ssize(given.types))
    refuse("{} needs a row for each of the {} spots, and a name for each column", source, spots);
  const auto [types, places] =
      match_types(given.types, source, known, [](const std::string& name) { return name_key(name); });
  Fractions fractions{types, Table(spots, given.values.columns)};
  for (Index i = 0; i < spots; ++i) {
    const std::span<const Real> row = given.values.row(rows.empty() ? i : rows[i]);
    Real total = 0;
    for (const Real value : row) {
      if (value < 0 || value > 1e30F) refuse("{}: {} is not a proportion", source, value);
      total += std::isnan(value) ? 0 : value;
    }
    for (std::size_t k = 0; k < row.size(); ++k)
      fractions.values(i, places[k]) = (std::isnan(row[k]) ? 0 : row[k]) / total;
  }
  return fractions;
}

/// Those that were found in its columns or barcodes, which the caller's maps need too. The job then reads this copy.
void keep_found_positions(Dataset& object, Positions& kept) {
  kept = object.read_positions({0, object.matrix.rows});
  object.read_positions = [&kept](Range rows) {
    Positions part;
    for (std::size_t axis = 0; axis < part.size() && !kept[axis].empty(); ++axis)
      part[axis].assign(kept[axis].begin() + rows.begin, kept[axis].begin() + rows.end);
    return part;
  };
}

}  // namespace

ObjectResults run(const Context& context, const ObjectJob& job) { return run(context, job, {}); }

ObjectResults run(const Context& context, const ObjectJob& job, const Methods& methods) {
  const Call call(context);
  if (context.ranks() > 1) throw std::logic_error("objects in memory belong to one process");
  if (std::ranges::count(std::array{job.reference.has_value(), job.guide.has_value(), job.model != nullptr}, true) != 1)
    refuse("give one of a reference, a guide and a model");
  if (job.study && job.guide && !std::holds_alternative<Profiles>(*job.guide)) refuse_study_of_own_types();
  NamedOptions options = job.options;
  const WasGiven given = [&](const std::string& name) { return options.contains(name); };
  if (job.model != nullptr) refuse_beside_model(given);
  if (job.guide) refuse_beside_guide(given);
  const std::string cell_type_key = take_option(options, "cell-type-key", "cell_type");
  const std::string batch_key = take_option(options, "batch-key");
  const std::string slice_key = take_option(options, "slice-key");
  const std::string layer = take_option(options, "layer");
  Request request = parse_request(job, options);
  request.methods = methods;

  call.log().begin("inspect");
  std::optional<Reference> reference;
  if (job.reference)
    reference = make_reference(context, find_counts(context, *job.reference, layer), cell_type_key, batch_key);
  std::vector<std::string> matrices{reference ? reference->cells.matrix.name : ""};
  std::vector<Dataset> objects;
  std::vector<Positions> found_positions(job.tissue.size());
  for (const AnnotatedData& data : job.tissue) {
    matrices.push_back(objects.emplace_back(find_counts(context, data, layer)).matrix.name);
    if (!data.read_positions && objects.back().read_positions)
      keep_found_positions(objects.back(), found_positions[objects.size() - 1]);
    if (request.study) heed_types(objects.back().obs.value(), request.study->columns);
  }
  require_layer(layer, matrices);
  ObjectSamples split = split_into_samples(std::move(objects), job.study, request.study.value_or(StudyOptions()));
  TissueReader tissue =
      join_samples(call.comm(), std::move(split.samples), {.slice_key = slice_key, .in_memory = true}, call.log());
  if (job.guide) reference = guided_reference(*job.guide, tissue, request.settings, call.log());
  request.types = reference ? TypeSource(&*reference) : TypeSource(job.model);
  request.genes = tissue.match(genes_of(request.types));
  if (job.proportions) {
    request.read_given = [&, types = types_of(request.types)](const TissueReader& spots) {
      return take_proportions(*job.proportions, types, split.rows, spots.layout().total_rows());
    };
  }

  Plan plan = plan_job(std::move(request), std::move(tissue), call.log());
  MemorySink sink;
  ObjectResults results = sink.finish(plan, analyse(context, plan, sink), split.rows);
  results.found_positions = std::move(found_positions);
  return results;
}

ObjectResults run(const Context& context, const BulkTable& expression, const BulkTable& prior,
                  const NamedOptions& options, const std::optional<Annotations>& samples) {
  const Call call(context);
  BulkOptions bulk = parse_bulk_options(options);
  if (samples) {
    heed_types(*samples, bulk.columns);
    bulk.samples = rows_of(*samples, std::ssize(expression.conditions));
  }
  BulkFit fit = dsection(context, expression, prior, bulk);
  ObjectResults results;
  results.design = fit.estimates->study.design.describe();
  results.views.expression = dump_json(describe_expression(fit));
  results.tables["expression"] = std::move(fit.expression);
  results.tables["proportions"] = std::move(fit.proportions);
  results.tables["tests"] = std::move(fit.tests);
  return results;
}

}  // namespace spotwise
