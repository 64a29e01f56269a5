#include "pipeline/outputs.hpp"

#include "base/host_tasks.hpp"
#include "data/sort_types.hpp"
#include "methods/stats/final_form.hpp"
#include "methods/stats/intervals.hpp"
#include "methods/verdict/reviewed_spots.hpp"
#include "pipeline/details.hpp"

namespace spotwise {
namespace {

using Kind = Output::Kind;

std::span<const Real> part_of(const std::vector<Real>& values, Range rows) {
  return std::span(values).subspan(rows.begin, rows.size());
}

Table& table_of(Output& output) { return std::get<Table>(output.values); }

Derivation::Filler prepare_intervals(const Analysis& done, std::span<const SmallIndex> groups) {
  return [maker = IntervalMaker(done.diagnosis.reviewed->model, done.diagnosis.trust, groups), &spots = done.estimates](
             Range rows, const Table& fractions, std::span<Output> ends) {
    maker.make(fractions, part_of(spots.total_counts, rows), part_of(spots.misfit, rows), table_of(ends[0]),
               table_of(ends[1]));
  };
}

Derivation::Filler prepare_rna(const Plan& /*plan*/, const Analysis& done) {
  return [sizes = with_sorted_types(done.model).calibration.counts_per_cell(), &done](
             Range rows, const Table& fractions, std::span<Output> outputs) {
    Table& rna = reshape(table_of(outputs[0]), fractions.rows, fractions.columns);
    run_host_tasks({0, rna.rows}, 2048, [&](Range some) { weigh_by_size(sizes, some, fractions, rna); });
    if (done.model.has_fine_bins())
      std::ignore =
          put_in_final_form(rna, part_of(done.estimates.total_counts, rows), indices_of({0, rna.columns}), true);
  };
}

Derivation::Filler prepare_cells(const Plan& plan, const Analysis& done) {
  return [counts = count_cells(done.model, done.estimates, plan.tissue, plan.request.details)](
             Range rows, const Table& fractions, std::span<Output> outputs) {
    share_cells(part_of(counts, rows), fractions, table_of(outputs[0]));
  };
}

}  // namespace

std::vector<Derivation> standard_derivations() {
  return {{{{"lower", Kind::by_type, true}, {"upper", Kind::by_type, true}},
           &Request::wants_intervals,
           [](const Plan& /*plan*/, const Analysis& done) { return prepare_intervals(done, {}); }},
          {{{"rna", Kind::by_type}}, &Request::wants_layers, prepare_rna},
          {{{"cells", Kind::by_type}},
           [](const Request& request) { return !request.details.cells_per_spot.empty(); },
           prepare_cells}};
}

Derivation derive_groups(const TypeGroups& groups, bool with_intervals) {
  Outputs outputs;
  for (const char* name : {"fractions", "lower", "upper"}) outputs.push_back({name, Kind::by_type, false, "groups"});
  outputs.resize(with_intervals ? 3 : 1);
  const auto prepare = [=](const Plan& /*plan*/, const Analysis& done) -> Derivation::Filler {
    return [=, reach = with_intervals ? prepare_intervals(done, groups.of_types) : nullptr](
               Range rows, const Table& fractions, std::span<Output> sums) {
      sum_groups(groups, fractions, table_of(sums[0]));
      if (reach) reach(rows, table_of(sums[0]), sums.subspan(1));
    };
  };
  return {outputs, [=](const Request&) { return !groups.names.empty(); }, prepare};
}

Outputs as_outputs(Fractions fractions) {
  Outputs outputs;
  outputs.push_back({"fractions", Kind::by_type, true, "", std::move(fractions.values)});
  outputs.push_back({"total_counts", Kind::number, true, "", std::move(fractions.total_counts)});
  outputs.push_back({"misfit", Kind::number, true, "", std::move(fractions.misfit)});
  return outputs;
}

Outputs as_outputs(Details details) {
  Outputs outputs = details.labels ? as_outputs(std::move(*details.labels)) : Outputs();
  if (!details.niches) return outputs;
  outputs.push_back({"niche", Kind::category, true, "", std::move(details.niches->of_spots)});
  outputs.push_back({"niches", Kind::of_types, false, "", details.niches->compositions});
  outputs.push_back({"colocation", Kind::between_types, false, "", details.niches->colocation});
  return outputs;
}

Outputs list_outputs(const Plan& plan, const std::vector<std::string>& types, RunLog& log) {
  const Request& request = plan.request;
  Outputs outputs = as_outputs(Fractions());
  for (const std::string& name : request.estimator().traits().layers) {
    if (request.wants_layers) outputs.push_back({name, Kind::by_type});
  }
  for (const Derivation& derivation : request.methods.derivations) {
    if (derivation.is_wanted(request)) append(outputs, derivation.outputs);
  }
  const TypeGroups groups = group_types(types, request.details, log);
  if (!groups.names.empty()) append(outputs, derive_groups(groups, request.wants_intervals()).outputs);
  Details blank;
  if (labels_cells(request.details, plan.tissue.samples())) blank.labels = empty_labels(types, groups);
  if (finds_niches(request.details, plan.tissue)) blank.niches = {{}, Table(0, request.details.niches), {}};
  append(outputs, as_outputs(std::move(blank)));
  return outputs;
}

}  // namespace spotwise
