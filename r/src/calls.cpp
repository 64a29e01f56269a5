// What R/core.R calls. Each takes one list.
#include <utility>

#include "convert.hpp"
#include "spotwise/wording.hpp"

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

/// Each is an element of its part's list, or else of `all`.
void add_outputs(const ObjectResults& results, List& all) {
  using Kind = Output::Kind;
  for (const Output& output : results.outputs) {
    Rcpp::RObject values = std::visit([](const auto& some) -> SEXP { return to_r(some); }, output.values);
    const Rcpp::RObject types = to_r(output.part == "groups" ? results.groups : results.types);
    if (output.kind == Kind::by_type) values.attr("dimnames") = List::create(R_NilValue, types);
    if (output.kind == Kind::of_types) values.attr("dimnames") = List::create(types, Rcpp::seq_len(Rf_ncols(values)));
    if (output.kind == Kind::between_types) values.attr("dimnames") = List::create(types, types);
    List part = all.containsElementNamed(output.part.c_str()) ? List(all[output.part]) : List();
    (output.part.empty() ? all : part).push_back(values, output.name);
    if (!output.part.empty()) all[output.part] = part;
  }
}

List to_list(const SparseRows& rows) {
  return List::create(Rcpp::wrap(rows.columns), to_r(rows.offsets), to_r(rows.values));
}

List to_list(SplitCounts split) {
  List parts;
  for (SparseRows& part : split.by_type) parts.push_back(to_list(std::exchange(part, {})));
  return List::create(Rcpp::Named("genes") = to_r(split.genes), Rcpp::Named("parts") = parts);
}

List to_list(ObjectResults results, const Context& context) {
  List all;
  add_outputs(results, all);
  List found_positions;
  for (const Positions& positions : results.found_positions) found_positions.push_back(to_r(positions));
  if (found_positions.size() > 0) all["found_positions"] = found_positions;
  all["split"] = to_list(std::move(results.split));
  for (const auto& [name, fact] : results.facts)
    all[name] = std::visit([](const auto& value) -> Rcpp::RObject { return to_r(value); }, fact);
  all["warnings"] = to_r(context.warnings());
  all["choices"] = to_r(context.choices());
  if (!results.design.empty()) all["design"] = to_r(results.design);
  all["views"] = to_r(Names{results.views.fit, results.views.expression, results.views.colocation});
  List tables;
  for (const auto& [name, frame] : results.tables) {
    List frame_columns(frame.columns.size());
    Names titles;
    for (const auto& [title, values] : frame.columns) {
      frame_columns[titles.size()] = std::visit([](const auto& some) { return Rcpp::RObject(to_r(some)); }, values);
      titles.push_back(title);
    }
    frame_columns.names() = to_r(titles);
    tables[name] = frame_columns;
  }
  all["tables"] = tables;
  return all;
}

/// `guide` is from choose_reference().
TypeGuide to_guide(const List& guide) {
  if (guide.containsElementNamed("profiles_file")) return read_profiles(as<std::string>(guide[0]));
  if (guide.containsElementNamed("markers_file")) return read_markers(as<std::string>(guide[0]));
  if (guide.containsElementNamed("number")) return static_cast<Index>(std::clamp(as<double>(guide[0]), -1e9, 1e9));
  if (guide.containsElementNamed("means")) {
    return Profiles{{"profiles", as<std::vector<Names>>(guide["genes"])},
                    as<Names>(guide["types"]),
                    to_table<double>(guide["means"])};
  }
  Markers markers{"markers", {}};
  std::ranges::transform(as<Names>(guide["marked_types"]), as<Names>(guide["marker_genes"]),
                         std::back_inserter(markers.pairs),
                         [](const std::string& type, const std::string& gene) { return std::pair(type, gene); });
  return markers;
}

/// The model comes from the call's file if that exists, and otherwise goes there.
SEXP run_objects(const List& call) {
  const auto model_file = as<std::string>(call["model_file"]);
  std::optional<Model> model;
  ObjectJob job;
  for (const List source : as<List>(call["tissue"])) job.tissue.push_back(borrow_source(source));
  if (!Rf_isNull(call["guide"])) {
    job.guide = to_guide(call["guide"]);
  } else if (Rf_isNull(call["reference"])) {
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
  ObjectResults results = run(context, job);
  if (!model && results.model) save_model(*results.model, model_file);
  return to_list(std::move(results), context);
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

SEXP run_pool(const List& call) {
  const List given = call["input"];
  const Poolable input = given.containsElementNamed("object") ? Poolable(borrow_source(given[0]))
                         : given.containsElementNamed("frame")
                             ? Poolable(borrow_transcripts(given[0]))
                             : Poolable(std::filesystem::path(as<std::string>(given[0])));
  const Context context(watching(call));
  const PooledTissue pooled =
      pool(context, input,
           {as<double>(call["bin_size"]), as<std::string>(call["slice_key"]), as<std::string>(call["sample_key"])});
  List genes;
  for (const Names& list : pooled.genes) genes.push_back(to_r(list));
  List all;
  all["counts"] = to_list(pooled.counts);
  all["names"] = to_r(pooled.names);
  all["positions"] = to_r(pooled.positions);
  all["slices"] = to_r(pooled.slices);
  all["genes"] = genes;
  all["columns"] = to_r(pooled.columns);
  all["input_rows"] = to_r(pooled.input_rows);
  all["warnings"] = to_r(context.warnings());
  all["choices"] = to_r(context.choices());
  return all;
}

SEXP render(const List& call) {
  std::optional<MappedSpots> spots;
  if (const List stored = call["stored"]; stored.containsElementNamed("fractions")) {
    const Rcpp::NumericMatrix positions = call["positions"];
    const Rcpp::Function as_codes = call["as_codes"];
    spots = {as<Names>(stored["names"]), to_positions(positions, {0, positions.nrow()}), as<Names>(call["types"]), {}};
    for (Output& output : known_outputs()) {
      if (!output.mapped || !stored.containsElementNamed(output.name.c_str())) continue;
      const Rcpp::RObject values = stored[output.name];
      if (output.kind == Output::Kind::by_type) output.values = to_table<Real>(as<Rcpp::NumericMatrix>(values));
      if (output.kind == Output::Kind::number) output.values = as<std::vector<Real>>(values);
      if (output.kind == Output::Kind::category) output.values = to_factor(as_codes(values, output.name));
      spots->outputs.push_back(std::move(output));
    }
  }
  const auto views = as<Names>(call["views"]);
  return to_r(Names{render_report(Context(), std::move(spots), {views.at(0), views.at(1), views.at(2)},
                                  as<Names>(call["warnings"]))});
}

SEXP read_model_types(const List& call) { return to_r(load_model(as<std::string>(call["model_file"])).types); }

/// Those that have a row for each spot.
SEXP list_spot_outputs(const List& /*call*/) {
  Names parts;
  Names names;
  Rcpp::LogicalVector is_table;
  for (const Output& known : known_outputs()) {
    if (known.kind == Output::Kind::of_types || known.kind == Output::Kind::between_types) continue;
    parts.push_back(known.part);
    names.push_back(known.name);
    is_table.push_back(known.kind == Output::Kind::by_type);
  }
  return List::create(Rcpp::Named("part") = parts, Rcpp::Named("name") = names, Rcpp::Named("is_table") = is_table);
}

SEXP reword_all(const List& call) {
  auto messages = as<Names>(call["messages"]);
  for (std::string& message : messages) message = reword(message, Language::r);
  return to_r(messages);
}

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
  const std::array calls{entry("core_run_objects", guarded<run_objects>),
                         entry("core_run_bulk", guarded<run_bulk>),
                         entry("core_render", guarded<render>),
                         entry("core_model_types", guarded<read_model_types>),
                         entry("core_pool", guarded<run_pool>),
                         entry("core_reword", guarded<reword_all>),
                         entry("core_spot_outputs", guarded<list_spot_outputs>),
                         R_CallMethodDef{}};
  R_registerRoutines(library, nullptr, calls.data(), nullptr, nullptr);
  R_useDynamicSymbols(library, FALSE);
}
