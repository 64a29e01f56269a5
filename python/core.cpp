// The compiled half of the Python package. spotwise/_core.pyi has its interface.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>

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

nb::dict to_python(ObjectResults results) {
  auto& [model, fractions, diagnosis] = results.deconvolution;
  nb::dict layers;
  for (auto& [name, values] : fractions.layers) layers[name.c_str()] = to_array(std::move(values));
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
  all["fractions"] = to_array(std::move(fractions.values));
  all["layers"] = layers;
  all["total_counts"] = to_array(std::move(fractions.total_counts));
  all["misfit"] = to_array(std::move(fractions.misfit));
  all["slices"] = to_array(std::move(results.slices));
  all["tables"] = tables;
  all["fit_views"] = results.views.fit;
  all["expression_views"] = results.views.expression;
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
                     const std::optional<std::array<std::string, 3>>& study_keys, nb::handle proportions) {
  ObjectJob job{{}, {}, model, options, {}, {}};
  std::ranges::transform(tissue, std::back_inserter(job.tissue), borrow_object);
  if (!reference.is_none()) job.reference = borrow_object(reference);
  if (study_keys) job.study = {(*study_keys)[0], (*study_keys)[1], (*study_keys)[2]};
  if (!proportions.is_none()) job.proportions = {nb::cast<Names>(proportions[0]), to_table<Real>(proportions[1])};
  return to_python(watched(watcher, [&](const Context& context) { return run(context, job); }));
}

nb::dict run_bulk(nb::handle watcher, nb::handle expression, nb::handle prior, const NamedOptions& options) {
  const auto convert = [](const char* source, nb::handle table) {
    return BulkTable{source, nb::cast<Names>(table[0]), nb::cast<Names>(table[1]), to_table<double>(table[2])};
  };
  const std::array tables{convert("expression", expression), convert("proportions", prior)};
  return to_python(
      watched(watcher, [&](const Context& context) { return run(context, tables[0], tables[1], options); }));
}

std::string render(nb::handle watcher, nb::handle spots, const std::string& fit_views,
                   const std::string& expression_views, const Names& warnings) {
  std::optional<MappedSpots> mapped;
  if (!spots.is_none()) {
    mapped = {nb::cast<Names>(spots["names"]),
              to_positions(spots["positions"]),
              to_factor(spots["slices"]),
              {.types = nb::cast<Names>(spots["types"]),
               .values = to_table<Real>(spots["fractions"]),
               .total_counts = to_vector<Real>(spots["total_counts"]),
               .misfit = to_vector<Real>(spots["misfit"])}};
  }
  return watched(watcher, [&](const Context& context) {
    return render_report(context, mapped, {fit_views, expression_views}, warnings);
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
             "study_keys"_a.none(), "proportions"_a.none());
  module.def("run_bulk", run_bulk);
  module.def("render", render, "watcher"_a, "spots"_a.none(), "fit_views"_a, "expression_views"_a, "warnings"_a);
}

}  // namespace
}  // namespace spotwise::python

NB_MODULE(_core, module) { spotwise::python::define(module); }  // NOLINT: nanobind's own names
