// The compiled half of the Python package. spotwise/_core.pyi has its interface.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>

#include "data/axes.hpp"
#include "objects.hpp"

namespace spotwise::python {
namespace {

/// NumPy takes over the memory.
template <class T>
nb::object to_array(std::vector<T> values, std::initializer_list<std::size_t> shape = {}) {
  auto* kept = new std::vector<T>(std::move(values));
  const nb::capsule owner(kept, [](void* done) noexcept { delete static_cast<std::vector<T>*>(done); });
  using Array = nb::ndarray<nb::numpy, T>;
  return nb::cast(shape.size() > 0 ? Array(kept->data(), shape, owner) : Array(kept->data(), {kept->size()}, owner));
}

nb::object to_array(Table table) {
  return to_array(std::move(table.values),
                  {static_cast<std::size_t>(table.rows), static_cast<std::size_t>(table.columns)});
}

nb::object to_array(Factor factor) { return nb::make_tuple(factor.levels, to_array(std::move(factor.codes))); }

nb::dict to_python(Fractions fractions) {
  nb::dict tables;
  tables["fractions"] = to_array(std::move(fractions.values));
  for (auto& [name, values] : fractions.layers) tables[name.c_str()] = to_array(std::move(values));
  return tables;
}

void add_details(Details details, nb::dict& all) {
  auto& [labels, niches, cells, groups] = details;
  nb::dict factors;
  if (labels) {
    factors["class"] = to_array(std::move(labels->classes));
    factors["first_type"] = to_array(std::move(labels->first_types));
    factors["second_type"] = to_array(std::move(labels->second_types));
  }
  if (niches) factors["niche"] = to_array(std::move(niches->of_spots));
  if (cells) all["layers"]["cells"] = to_array(std::move(*cells));
  all["factors"] = factors;
  all["probability"] = to_array(labels ? std::move(labels->probabilities) : std::vector<Real>());
  all["niches"] = nb::none();
  if (niches) all["niches"] = nb::make_tuple(to_array(niches->compositions), to_array(niches->colocation));
  all["groups"] = groups ? groups->types : Names();
  all["group_layers"] = groups ? to_python(std::move(*groups)) : nb::dict();
}

nb::dict to_python(ObjectResults results) {
  auto& [model, fractions, diagnosis] = results.deconvolution;
  nb::list parts;
  for (SparseRows& part : results.split.by_type)
    parts.append(nb::make_tuple(to_array(std::move(part.values)), to_array(std::move(part.columns)),
                                to_array(std::move(part.offsets))));
  nb::dict tables;
  for (auto& [name, frame] : results.tables) {
    nb::list columns;
    for (DataFrame::Column& column : frame.columns)
      columns.append(nb::make_tuple(
          column.name, std::visit([](auto& values) { return to_array(std::move(values)); }, column.values)));
    tables[name.c_str()] = columns;
  }
  nb::dict all;
  all["model"] = model.gcn.layers.empty() ? nb::none() : nb::cast(std::move(model));
  all["types"] = fractions.types;
  all["total_counts"] = to_array(std::move(fractions.total_counts));
  all["misfit"] = to_array(std::move(fractions.misfit));
  all["layers"] = to_python(std::move(fractions));
  add_details(std::move(results.details), all);
  all["split"] = nb::make_tuple(results.split.genes, parts);
  all["slices"] = to_array(std::move(results.slices));
  all["tables"] = tables;
  all["design"] = results.design;
  all["fit_views"] = results.views.fit;
  all["expression_views"] = results.views.expression;
  all["colocation_views"] = results.views.colocation;
  return all;
}

/// Does `work(context)` without the GIL, for a _running.Watcher.
template <class Work>
auto watched(nb::handle watcher, const Work& work) {
  const ContextOptions options{.threads = nb::cast<Index>(watcher.attr("threads")),
                               .log =
                                   [watcher](const Event& event) {
                                     const nb::gil_scoped_acquire gil;
                                     watcher.attr("tell")(event.kind, event.text, event.amount);
                                   },
                               .cancelled =
                                   [watcher] {
                                     const nb::gil_scoped_acquire gil;
                                     return nb::cast<bool>(watcher.attr("cancelled"));
                                   }};
  std::vector<std::string> choices;
  auto result = [&] {
    const nb::gil_scoped_release released;
    const Context context(options);
    auto done = work(context);
    choices = context.choices();
    return done;
  }();
  watcher.attr("choices") = choices;
  return result;
}

nb::dict run_objects(nb::handle watcher, const std::vector<nb::handle>& tissue, nb::handle reference,
                     const Model* model, const NamedOptions& options,
                     const std::optional<std::array<std::string, 3>>& study_keys, nb::handle proportions,
                     const NamedOptions& type_groups, bool split_counts) {
  ObjectJob job{{}, {}, model, options, {}, {}, type_groups, split_counts};
  std::ranges::transform(tissue, std::back_inserter(job.tissue), borrow_object);
  if (!reference.is_none()) job.reference = borrow_object(reference);
  if (study_keys) job.study = {(*study_keys)[0], (*study_keys)[1], (*study_keys)[2]};
  if (!proportions.is_none()) job.proportions = {nb::cast<Names>(proportions[0]), to_table<Real>(proportions[1])};
  return to_python(watched(watcher, [&](const Context& context) { return run(context, job); }));
}

nb::dict run_bulk(nb::handle watcher, nb::handle expression, nb::handle prior, const NamedOptions& options,
                  nb::handle samples) {
  const auto convert = [](const char* source, nb::handle table) {
    return BulkTable{source, nb::cast<Names>(table[0]), nb::cast<Names>(table[1]), to_table<double>(table[2])};
  };
  const std::array tables{convert("expression", expression), convert("proportions", prior)};
  const auto sheet = samples.is_none() ? std::nullopt : std::optional(borrow_table(samples));
  return to_python(
      watched(watcher, [&](const Context& context) { return run(context, tables[0], tables[1], options, sheet); }));
}

std::string render(nb::handle watcher, nb::handle spots, const std::array<std::string, 3>& views,
                   const Names& warnings) {
  std::optional<MappedSpots> mapped;
  if (!spots.is_none()) {
    mapped = {nb::cast<Names>(spots["names"]),
              to_positions(spots["positions"]),
              to_factor(spots["slices"]),
              {.types = nb::cast<Names>(spots["types"]),
               .values = to_table<Real>(spots["fractions"]),
               .total_counts = to_vector<Real>(spots["total_counts"]),
               .misfit = to_vector<Real>(spots["misfit"])}};
    const auto has = [&](const char* key) { return nb::cast<nb::dict>(spots).contains(key); };
    for (const char* end : {"lower", "upper"}) {
      if (has(end)) mapped->fractions.layers.push_back({end, to_table<Real>(spots[end])});
    }
    if (has("niche")) mapped->details.niches = {to_factor(spots["niche"]), {}, {}};
    if (has("class")) mapped->details.labels = {to_factor(spots["class"]), to_factor(spots["first_type"]), {}, {}};
  }
  return watched(watcher, [&](const Context& context) {
    return render_report(context, mapped, {views[0], views[1], views[2]}, warnings);
  });
}

void define(nb::module_& module) {
  using namespace nb::literals;
  nb::exception<InputError>(module, "InputError", PyExc_ValueError);  // NOLINT(*-throw-keyword-missing,*-unused-raii)
  nb::enum_<Event::Kind>(module, "EventKind")
      .value("STAGE_BEGINS", Event::Kind::stage_begins)
      .value("PROGRESS", Event::Kind::progress)
      .value("STAGE_ENDS", Event::Kind::stage_ends)
      .value("NOTE", Event::Kind::note)
      .value("WARNING", Event::Kind::warning);
  // Saving and loading keep the GIL, as HDF5 serves one thread at a time.
  nb::class_<Model>(module, "Model")
      .def_ro("types", &Model::types)
      .def_prop_ro("genes", &Model::gene_names)
      .def("save", save_model);
  module.def("load_model", load_model);
  module.def("version", version);
  module.def("run_objects", run_objects, "watcher"_a, "tissue"_a, "reference"_a.none(), "model"_a.none(), "options"_a,
             "study_keys"_a.none(), "proportions"_a.none(), "type_groups"_a, "split_counts"_a = false);
  module.def("find_position_key", find_position_key);
  module.def("choose_axes", choose_axes);
  module.def("find_axes", [](const Names& columns) {
    const std::optional<AxisColumns> axes = find_axes(columns);
    return axes ? std::vector{axes->x, axes->y} : std::vector<std::size_t>();
  });
  module.def("run_bulk", run_bulk, "watcher"_a, "expression"_a, "prior"_a, "options"_a, "samples"_a.none());
  module.def("render", render, "watcher"_a, "spots"_a.none(), "views"_a, "warnings"_a);
}

}  // namespace
}  // namespace spotwise::python

NB_MODULE(_core, module) { spotwise::python::define(module); }  // NOLINT: nanobind's own names
