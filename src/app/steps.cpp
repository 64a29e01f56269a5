// The library's single steps. Each stands alone, so it matches the genes and corrects the slices anew.
#include "base/error.hpp"
#include "base/session.hpp"
#include "data/sort_types.hpp"
#include "methods/stats/intervals.hpp"
#include "methods/verdict/reviewed_spots.hpp"
#include "pipeline/analyse.hpp"
#include "pipeline/details.hpp"
#include "pipeline/guided_reference.hpp"
#include "pipeline/settings.hpp"
#include "pipeline/study_tables.hpp"

namespace spotwise {
namespace {

Binding bind_anew(const Model& model, TissueReader& tissue, RunLog& log) {
  return bind_model(model, tissue.match(genes_of(model)), tissue, log);
}

Curve partition(const TissueReader& tissue, const Settings& settings, RunLog& log) {
  if (settings.spatial.neighbours > 0) tissue.check_positions(log);
  log.begin("partition");
  return order_spots(tissue);
}

void append_intervals(const IntervalMaker& maker, Fractions& fractions) {
  Table lower;
  Table upper;
  maker.make(fractions.values, fractions.total_counts, fractions.misfit, lower, upper);
  fractions.layers.push_back({"lower", std::move(lower)});
  fractions.layers.push_back({"upper", std::move(upper)});
}

struct CheckpointSink final : Sink {
  const Checkpoint* checkpoint = nullptr;

  const Checkpoint* open_checkpoint() override { return checkpoint; }
};

Deconvolution analyse(const Context& context, TypeSource types, const Tissue& tissue, const Settings& settings,
                      const Checkpoint* checkpoint) {
  const Call call(context);
  Request request{types, tissue.spots().match(genes_of(types)), settings, {Mode::spots, 0, {}, {}}};
  request.keeps_layers = true;
  request.methods.derivations.clear();
  Plan plan = plan_job(std::move(request), tissue.spots(), call.log());
  CheckpointSink sink;
  sink.checkpoint = checkpoint;
  Deconvolution done = analyse(context, plan, sink).load();
  if (plan.request.wants_intervals()) add_intervals(context, done.diagnosis, done.fractions);
  return done;
}

}  // namespace

Tissue::Tissue(const Context& context, std::vector<Sample> samples, const std::string& slice_key) {
  const Call call(context);
  const Index spare_ranks = standard_estimator().count_spare_ranks({}, count_spots(samples), context.ranks());
  spots_ = std::make_shared<const TissueReader>(
      join_samples(call.comm(), std::move(samples), {.slice_key = slice_key, .spare_ranks = spare_ranks}, call.log()));
  own_spots_ = std::make_shared<const std::vector<Spot>>(spots_->own_spots().load());
}

Tissue::Tissue(const Context& context, Dataset spots, const std::string& slice_key)
    : Tissue(context, std::vector{Sample{{spots.source}, std::move(spots)}}, slice_key) {}

Index Tissue::total_spots() const { return spots_->layout().total_rows(); }
const std::vector<std::string>& Tissue::slices() const { return spots_->slices(); }
const std::vector<Spot>& Tissue::own_spots() const { return *own_spots_; }

Reference make_reference(const Context& context, TypeGuide guide, const Tissue& tissue, const Settings& settings) {
  const Call call(context);
  return guided_reference(std::move(guide), tissue.spots(), settings, call.log());
}

Model fit(const Context& context, const Reference& reference, const Tissue& tissue, const Settings& settings) {
  const Call call(context);
  require_reusable(settings);
  check_settings(settings, call.comm());
  TissueReader reader = tissue.spots();
  const Estimator& estimator = choose_estimator(settings);
  const SharedGenes genes = reader.match(reference.cells.genes);
  const Curve curve = partition(reader, settings, call.log());
  return estimator
      .learn(gather_material(estimator, reference, reader, genes, curve, settings, call.log()), reader, curve,
             call.log())
      .model;
}

Fractions predict(const Context& context, const Model& model, const Tissue& tissue, const Checkpoint* checkpoint) {
  const Call call(context);
  require_reusable(model.settings);
  TissueReader reader = tissue.spots();
  const Binding binding = bind_anew(model, reader, call.log());
  const Estimator& estimator = choose_estimator(model.settings);
  return estimator
      .estimate({binding.adapt(model), binding, reader, checkpoint}, partition(reader, model.settings, call.log()), {},
                {estimator.traits().layers}, call.log())
      .estimates.load();
}

Diagnosis diagnose(const Context& context, const Model& model, const Tissue& tissue, const Fractions& fractions) {
  const Call call(context);
  TissueReader reader = tissue.spots();
  const Binding binding = bind_anew(model, reader, call.log());
  call.comm().together([&] { require_predicted(fractions, with_sorted_types(model), reader.layout().own_rows()); });
  return diagnose(model, binding, reader, Estimates(fractions),
                  draw_reviewed_pools(model, binding, reader, order_spots(reader)),
                  choose_estimator(model.settings).traits().caveat, call.log());
}

void add_intervals(const Context& context, const Diagnosis& diagnosis, Fractions& fractions) {
  const Call call(context);
  call.comm().together([&] {
    if (!diagnosis.reviewed) refuse("the intervals need what diagnose() returns");
    if (is_tissue_itself(diagnosis.reviewed->model.origin)) refuse("types that came from the tissue have no intervals");
    require_predicted(fractions, diagnosis.reviewed->model, fractions.values.rows);
  });
  append_intervals({diagnosis.reviewed->model, diagnosis.trust}, fractions);
}

Deconvolution deconvolve(const Context& context, const Model& model, const Tissue& tissue,
                         const Checkpoint* checkpoint) {
  return analyse(context, &model, tissue, model.settings, checkpoint);
}

Deconvolution deconvolve(const Context& context, const Reference& reference, const Tissue& tissue,
                         const Settings& settings) {
  return analyse(context, &reference, tissue, settings, nullptr);
}

void check_details(const Context& context, const std::vector<std::string>& types, const Tissue& tissue,
                   const DetailOptions& options) {
  check_details(types, tissue.spots(), options, Call(context).log());
}

Details find_details(const Context& context, const Deconvolution& done, const Tissue& tissue,
                     const DetailOptions& options) {
  const Call call(context);
  check_options(options);
  TissueReader reader = tissue.spots();
  call.comm().together(
      [&] { require_predicted(done.fractions, with_sorted_types(done.model), reader.layout().own_rows()); });
  const Binding binding =
      labels_cells(options, reader.samples()) ? bind_anew(done.model, reader, call.log()) : Binding();
  const Fractions& fine = done.fractions;
  const Estimates estimates(fine);
  Details details = read_surroundings(done.model, estimates, binding, reader, {}, options, {}, call.log());
  if (!options.cells_per_spot.empty())
    share_cells(count_cells(done.model, estimates, reader, options), fine.values, details.cells.emplace());
  if (const TypeGroups groups = group_types(fine.types, options, call.log()); !groups.names.empty()) {
    Fractions& coarse = details.groups.emplace(Fractions{groups.names, {}, {}, fine.total_counts, fine.misfit});
    sum_groups(groups, fine.values, coarse.values);
    if (choose_estimator(done.model.settings).traits().has_intervals && !is_tissue_itself(done.model.origin))
      append_intervals({done.diagnosis.reviewed ? done.diagnosis.reviewed->model : with_sorted_types(done.model),
                        done.diagnosis.trust, groups.of_types},
                       coarse);
  }
  return details;
}

SplitCounts split_counts(const Context& context, const Deconvolution& done, const Tissue& tissue) {
  const Call call(context);
  TissueReader reader = tissue.spots();
  const Binding binding = bind_genes(done.model, reader.match(genes_of(done.model)), call.log());
  return CountSplitter(done, binding, reader, call.log()).split_all();
}

void check_study(const Context& context, TypeSource types, const Tissue& tissue, const StudyOptions& options,
                 const Fractions* fractions) {
  const Call call(context);
  TissueReader reader = tissue.spots();
  std::ignore = plan_study(types, reader.match(genes_of(types)), reader, options, fractions);
}

Expression estimate_expression(const Context& context, TypeSource types, const Tissue& tissue,
                               const Fractions& fractions, const StudyOptions& options, const Checkpoint* checkpoint,
                               const std::optional<Niches>& niches) {
  const Call call(context);
  TissueReader reader = tissue.spots();
  return estimate_expression(types, reader.match(genes_of(types)), reader, fractions, options, checkpoint,
                             niches ? &niches->of_spots : nullptr, call.log());
}

}  // namespace spotwise
