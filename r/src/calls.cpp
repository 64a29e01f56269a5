// What R/core.R calls. Each takes one list.
#include <ranges>

#include "convert.hpp"

namespace spotwise::r {
namespace {

using Rcpp::as;
using Rcpp::List;

NamedOptions to_options(const List& call, const std::string& kind = "option") {
  const auto names = as<Names>(call[kind + "_names"]);
  const auto values = as<Names>(call[kind + "_values"]);
  NamedOptions options;
  for (std::size_t i = 0; i < names.size(); ++i) options[names[i]] = values[i];
  return options;
}

ContextOptions watching(const List& call) {
  return {.threads = as<int>(call["threads"]),
          .log =
              [tell = as<Rcpp::Function>(call["tell"])](const Event& event) {
                if (event.kind == Event::Kind::stage_ends) tell(event.text, event.amount);
              },
          .cancelled =
              [] {
                Rcpp::checkUserInterrupt();  // it throws
                return false;
              }};
}

void add_fractions(const Fractions& fractions, List& all) {
  all["types"] = to_r(fractions.types);
  all["fractions"] = to_r(fractions.values);
  for (const auto& [name, values] : fractions.layers) {
    if (name == "lower" || name == "upper" || name == "rna") all[name] = to_r(values);
  }
}

void add_details(const Details& details, List& all) {
  const auto& [labels, niches, cells, groups] = details;
  if (labels) {
    all["labels"] = List::create(Rcpp::Named("class") = to_r(labels->classes),
                                 Rcpp::Named("first_type") = to_r(labels->first_types),
                                 Rcpp::Named("second_type") = to_r(labels->second_types),
                                 Rcpp::Named("probability") = to_r(labels->probabilities));
  }
  if (niches) {
    all["niche"] = to_r(niches->of_spots);
    all["niches"] = to_r(niches->compositions);
    all["colocation"] = to_r(niches->colocation);
  }
  if (cells) all["cells"] = to_r(*cells);
  if (groups) {
    List coarse;
    add_fractions(*groups, coarse);
    all["groups"] = coarse;
  }
}

List to_list(const SplitCounts& split) {
  List parts;
  for (const SparseRows& part : split.by_type)
    parts.push_back(List::create(Rcpp::wrap(part.columns), to_r(part.offsets), to_r(part.values)));
  return List::create(Rcpp::Named("genes") = to_r(split.genes), Rcpp::Named("parts") = parts);
}

List to_list(const ObjectResults& results, const Context& context) {
  const auto& [model, fractions, diagnosis] = results.deconvolution;
  List all;
  add_fractions(fractions, all);
  add_details(results.details, all);
  all["split"] = to_list(results.split);
  all["counts"] = to_r(fractions.total_counts);
  all["misfit"] = to_r(fractions.misfit);
  all["slice"] = to_r(results.slices);
  all["reference_fit"] = diagnosis.reference_fit;
  List unknown;
  for (const auto& [type, share] : diagnosis.unknown_types) unknown[type.name] = to_r(type.genes);
  all["unknown_types"] = unknown;
  Rcpp::CharacterVector similar;
  if (!diagnosis.similar_types.empty()) {
    const auto types = std::views::keys(diagnosis.similar_types);
    const auto groups = std::views::values(diagnosis.similar_types);
    similar = to_r(Names(groups.begin(), groups.end()));
    similar.names() = to_r(Names(types.begin(), types.end()));
  }
  all["similar_types"] = similar;
  Names doubts;
  for (const auto& [doubt, text] : diagnosis.findings) {
    if (doubt) doubts.push_back(text);
  }
  all["doubts"] = to_r(doubts);
  all["warnings"] = to_r(context.warnings());
  all["choices"] = to_r(context.choices());
  if (!results.design.empty()) all["design"] = to_r(Names{results.design});
  all["views"] = to_r(Names{results.views.fit, results.views.expression, results.views.colocation});
  List tables;
  for (const auto& [name, frame] : results.tables) {
    List columns(frame.columns.size());
    Names titles;
    for (const auto& [title, values] : frame.columns) {
      columns[titles.size()] = std::visit([](const auto& some) { return Rcpp::RObject(to_r(some)); }, values);
      titles.push_back(title);
    }
    columns.names() = to_r(titles);
    tables[name] = columns;
  }
  all["tables"] = tables;
  return all;
}

/// The model comes from the call's file if that exists, and otherwise goes there.
SEXP run_objects(const List& call) {
  const auto model_file = as<std::string>(call["model_file"]);
  std::optional<Model> model;
  ObjectJob job;
  for (const List source : as<List>(call["tissue"])) job.tissue.push_back(borrow_source(source));
  if (Rf_isNull(call["reference"])) {
    job.model = &model.emplace(load_model(model_file));
    model->source = "the model";
  } else {
    job.reference = borrow_source(call["reference"]);
  }
  job.options = to_options(call);
  job.type_groups = to_options(call, "group");
  job.split_counts = as<bool>(call["split_counts"]);
  if (const auto keys = as<Names>(call["study_keys"]); keys.size() == 3) job.study = {keys[0], keys[1], keys[2]};
  const Context context(watching(call));
  const ObjectResults results = run(context, job);
  if (!model && !results.deconvolution.model.gcn.layers.empty()) save_model(results.deconvolution.model, model_file);
  return to_list(results, context);
}

SEXP run_bulk(const List& call) {
  const auto convert = [&](const std::string& name) {
    return BulkTable{name, as<Names>(call["conditions"]), as<Names>(call[name + "_names"]),
                     to_table<double>(call[name])};
  };
  const Context context(watching(call));
  const auto sheet = Rf_isNull(call["samples"]) ? std::nullopt : std::optional(borrow_table(call["samples"]));
  return to_list(run(context, convert("expression"), convert("proportions"), to_options(call), sheet), context);
}

SEXP render(const List& call) {
  std::optional<MappedSpots> spots;
  if (!Rf_isNull(call["fractions"])) {
    const Rcpp::NumericMatrix positions = call["positions"];
    spots = {as<Names>(call["names"]),
             to_positions(positions, {0, positions.nrow()}),
             to_factor(call["slice"]),
             {.types = as<Names>(call["types"]),
              .values = to_table<Real>(call["fractions"]),
              .total_counts = as<std::vector<Real>>(call["counts"]),
              .misfit = as<std::vector<Real>>(call["misfit"])}};
    const auto has = [&](const char* name) { return call.containsElementNamed(name); };
    for (const char* end : {"lower", "upper"}) {
      if (has(end)) spots->fractions.layers.push_back({end, to_table<Real>(call[end])});
    }
    if (has("niche")) spots->details.niches = {to_factor(call["niche"]), {}, {}};
    if (has("class")) spots->details.labels = {to_factor(call["class"]), to_factor(call["first_type"]), {}, {}};
  }
  const auto views = as<Names>(call["views"]);
  return to_r(
      Names{render_report(Context(), spots, {views.at(0), views.at(1), views.at(2)}, as<Names>(call["warnings"]))});
}

SEXP read_model_types(const List& call) { return to_r(load_model(as<std::string>(call["model_file"])).types); }

/// Turns exceptions into R's errors.
template <SEXP (*Work)(const List&)>
SEXP guarded(SEXP call) {
  BEGIN_RCPP
  return Work(call);
  END_RCPP
}

}  // namespace
}  // namespace spotwise::r

extern "C" void R_init_spotwise(DllInfo* library) {  // NOLINT(*-identifier-naming): R's name
  using namespace spotwise::r;
  const auto entry = [](const char* name, SEXP (*function)(SEXP)) {
    return R_CallMethodDef{name, reinterpret_cast<DL_FUNC>(function), 1};
  };
  const std::array calls{entry("core_run_objects", guarded<run_objects>), entry("core_run_bulk", guarded<run_bulk>),
                         entry("core_render", guarded<render>), entry("core_model_types", guarded<read_model_types>),
                         R_CallMethodDef{}};
  R_registerRoutines(library, nullptr, calls.data(), nullptr, nullptr);
  R_useDynamicSymbols(library, FALSE);
}
