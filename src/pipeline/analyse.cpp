#include "pipeline/analyse.hpp"

#include <fmt/format.h>

#include <numeric>

#include "base/session.hpp"
#include "data/sort_types.hpp"
#include "methods/verdict/reviewed_spots.hpp"
#include "pipeline/details.hpp"
#include "pipeline/study_tables.hpp"

namespace spotwise {
namespace {

/// The user's, or the checkpoint's, or else a new one.
Learned obtain_model(Plan& plan, const Curve& curve, Sink& sink, RunLog& log) {
  const Request& request = plan.request;
  if (request.model() != nullptr) return {*request.model()};
  if (std::optional<Model> saved = sink.recall_model()) return {std::move(*saved)};
  const Reference& reference = *std::get<const Reference*>(request.types);
  const Estimator& estimator = request.estimator();
  return estimator.learn(
      gather_material(estimator, reference, plan.tissue, request.genes, curve, request.settings, log), plan.tissue,
      curve, log);
}

/// A model that this job learned has some of the job's genes, in their order, which saves matching them again.
SharedGenes match_model(const Model& model, const Plan& plan) {
  const SharedGenes& all = plan.request.genes;
  if (plan.request.model() != nullptr) return all;
  std::vector<SmallIndex> places;
  for (SmallIndex g = 0; g < std::ssize(all.names[0]) && places.size() < model.shared_genes[0].size(); ++g) {
    const auto same = [&](const auto& of_model, const auto& of_all) { return of_model[places.size()] == of_all[g]; };
    if (std::ranges::equal(model.shared_genes, all.names, same)) places.push_back(g);
  }
  if (places.size() < model.shared_genes[0].size()) return plan.tissue.match(genes_of(model));
  SharedGenes shared = all.among(places);
  shared.reference.columns.resize(places.size());
  std::iota(shared.reference.columns.begin(), shared.reference.columns.end(), 0);
  return shared;
}

/// The labels and a study do better with the likelihood's fractions.
std::vector<std::string> layers_to_keep(const Plan& plan) {
  const Request& request = plan.request;
  if (request.keeps_layers) return request.estimator().traits().layers;
  if (request.study || labels_cells(request.details, plan.tissue.samples())) return {"likelihood"};
  return {};
}

/// Makes all that follows from the fractions, a piece at a time.
void derive_outputs(const Plan& plan, Analysis& done, const TypeGroups& groups, const PieceTaker& take,
                    const Progress& progress) {
  const Request& request = plan.request;
  const Layout& input = plan.tissue.layout();
  Estimates& estimates = done.estimates;
  std::vector<Derivation> derivations = request.methods.derivations;
  derivations.push_back(derive_groups(groups, request.wants_intervals()));
  std::erase_if(derivations, [&](const Derivation& derivation) { return !derivation.is_wanted(request); });
  const auto fillers =
      transformed(derivations, [&](const Derivation& derivation) { return derivation.prepare(plan, done); });
  Outputs piece = as_outputs(Fractions());
  const std::size_t given = piece.size();
  for (const Derivation& derivation : derivations) append(piece, derivation.outputs);
  for_each_own_piece(input, piece_rows(estimates.values.columns()), [&](Range rows) {
    progress(rows.begin, input.own_rows());
    const auto part_of = [&](const std::vector<Real>& all) {
      return std::vector(all.begin() + rows.begin, all.begin() + rows.end);
    };
    *find_output<std::vector<Real>>(piece, "total_counts") = part_of(estimates.total_counts);
    *find_output<std::vector<Real>>(piece, "misfit") = part_of(estimates.misfit);
    input.comm().together([&] {
      const Table& fractions = estimates.values.read(rows, *find_output<Table>(piece, "fractions"));
      for (std::size_t n = 0, first = given; n < fillers.size(); first += derivations[n++].outputs.size())
        fillers[n](rows, fractions, std::span(piece).subspan(first, derivations[n].outputs.size()));
    });
    if (!request.study && !request.keeps_layers) estimates.values.release_before(rows.end);
    take(rows, piece);
  });
}

}  // namespace

Analysis analyse(const Context& context, Plan& plan, Sink& sink) {
  const Call call(context);
  RunLog& log = call.log();
  const Request& request = plan.request;
  const Estimator& estimator = request.estimator();
  TissueReader& tissue = plan.tissue;
  Analysis done;
  Binding binding;
  std::optional<Factor> niches;

  log.begin("partition");
  Curve curve = order_spots(tissue);
  sink.take_curve(curve);
  if (plan.given) {
    curve.own = {};
    done.estimates = Estimates(*plan.given);
  } else {
    auto [model, correction, ahead] = obtain_model(plan, curve, sink, log);
    done.model = std::move(model);
    if (done.model.has_fine_bins())
      log.note(fmt::format("the spots are bins smaller than a cell, which is about {:.1f} of them wide",
                           done.model.cell_width));
    binding = bind_model(done.model, match_model(done.model, plan), tissue, log, std::move(correction));
    const std::vector<std::string> types = with_sorted_types(done.model).types;
    const TypeGroups groups = group_types(types, request.details, log);
    sink.expect(done.model, types, groups.names, list_outputs(plan, types, log));
    std::optional<LearningSample> pools = draw_reviewed_pools(done.model, binding, tissue, curve);

    const Model adapted = binding.adapt(done.model);
    const LayerUse layers{layers_to_keep(plan), request.wants_layers ? sink.take_layers() : nullptr};
    auto [estimates, placed] = estimator.estimate({adapted, binding, tissue, sink.open_checkpoint(), request.space},
                                                  std::move(curve), std::move(ahead), layers, log);
    done.estimates = std::move(estimates);
    done.diagnosis =
        diagnose(done.model, binding, tissue, done.estimates, std::move(pools), estimator.traits().caveat, log);

    Details details = read_surroundings(done.model, done.estimates, binding, tissue, std::move(placed), request.details,
                                        request.space, log);
    if (plan.tested_niches > 0 && details.niches) niches = details.niches->of_spots;
    if (request.split_counts) {
      release_if_deep(tissue);
      const CountSplitter splitter(done.load(), binding, tissue, log);
      sink.take_counts(splitter, types);
    }
    sink.take_details(as_outputs(std::move(details)));
    if (const PieceTaker take = sink.take_pieces(done.estimates))
      derive_outputs(plan, done, groups, take, log.progress());
  }
  if (!request.study) return done;

  // The model that made the fractions knows their unknown types, and the sizes that it gave the cells.
  const bool by_model = !plan.given && !estimator.traits().transductive;
  const Fractions loaded = plan.given ? Fractions() : done.estimates.load();
  done.estimates.values = {};
  done.estimates.layers.clear();
  Expression expression = estimate_expression(
      by_model ? &done.model : request.types, by_model ? binding.shared : request.genes, tissue,
      plan.given ? *plan.given : loaded, *request.study, sink.open_checkpoint(), niches ? &*niches : nullptr, log);
  Tests tests = test_expression(context, expression);
  sink.take_study(std::move(expression), std::move(tests));
  return done;
}

}  // namespace spotwise
