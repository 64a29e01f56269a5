// The compiled half of the Python package. spotwise/_core.pyi has its interface.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/variant.h>

#include "data/axes.hpp"
#include "objects.hpp"
#include "spotwise/wording.hpp"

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

nb::object to_array(SparseRows rows) {
  return nb::make_tuple(to_array(std::move(rows.values)), to_array(std::move(rows.columns)),
                        to_array(std::move(rows.offsets)));
}

nb::list to_arrays(Positions positions) {
  nb::list axes;
  for (std::vector<double>& axis : positions) {
    if (!axis.empty()) axes.append(to_array(std::move(axis)));
  }
  return axes;
}

nb::dict to_python(ObjectResults results) {
  nb::list found_positions;
  for (Positions& positions : results.found_positions) found_positions.append(to_arrays(std::move(positions)));
  nb::dict outputs;
  for (Output& output : results.outputs)
    outputs[nb::make_tuple(output.part, output.name)] =
        std::visit([](auto& values) { return to_array(std::move(values)); }, output.values);
  nb::list parts;
  for (SparseRows& part : results.split.by_type) parts.append(to_array(std::move(part)));
  nb::dict tables;
  for (auto& [name, frame] : results.tables) {
    nb::list columns;
    for (DataFrame::Column& column : frame.columns)
      columns.append(nb::make_tuple(
          column.name, std::visit([](auto& values) { return to_array(std::move(values)); }, column.values)));
    tables[name.c_str()] = columns;
  }
  nb::dict all;
  all["model"] = nb::cast(std::move(results.model));
  all["types"] = results.types;
  all["groups"] = results.groups;
  all["outputs"] = outputs;
  all["facts"] = results.facts;
  all["split"] = nb::make_tuple(results.split.genes, parts);
  all["tables"] = tables;
  all["found_positions"] = found_positions;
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
                     const NamedOptions& type_groups, bool split_counts, const std::optional<TypeGuide>& guide) {
  ObjectJob job{{}, {}, model, options, {}, {}, type_groups, split_counts, guide};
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

nb::dict run_pool(nb::handle watcher, nb::handle source, double size, const std::string& slice_key,
                  const std::string& sample_key, const std::string& layer) {
  const Poolable input = nb::hasattr(source, "matrix") ? Poolable(borrow_object(source))
                         : nb::hasattr(source, "obs")  ? Poolable(borrow_transcripts(source))
                                                       : Poolable(nb::cast<std::filesystem::path>(source));
  PooledTissue pooled = watched(watcher, [&](const Context& context) {
    return pool(context, input, {size, slice_key, sample_key, layer});
  });
  nb::dict all;
  all["counts"] = to_array(std::move(pooled.counts));
  all["names"] = pooled.names;
  all["positions"] = to_arrays(std::move(pooled.positions));
  all["slices"] = to_array(std::move(pooled.slices));
  all["genes"] = pooled.genes;
  all["matrix"] = pooled.matrix;
  all["columns"] = pooled.columns;
  all["input_rows"] = to_array(std::move(pooled.input_rows));
  return all;
}

std::string render(nb::handle watcher, nb::handle spots, const std::array<std::string, 3>& views,
                   const Names& warnings) {
  std::optional<MappedSpots> mapped;
  if (!spots.is_none()) {
    mapped = {nb::cast<Names>(spots[0]), to_positions(spots[1]), nb::cast<Names>(spots[2]), {}};
    for (const auto& [known, values] : nb::cast<nb::dict>(spots[3])) {
      Output& output = mapped->outputs.emplace_back(nb::cast<Output>(known));
      if (output.kind == Output::Kind::by_type) output.values = to_table<Real>(values);
      if (output.kind == Output::Kind::number) output.values = to_vector<Real>(values);
      if (output.kind == Output::Kind::category) output.values = to_factor(values);
    }
  }
  return watched(watcher, [&](const Context& context) {
    return render_report(context, std::move(mapped), {views[0], views[1], views[2]}, warnings);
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
  nb::enum_<Output::Kind>(module, "Kind")
      .value("BY_TYPE", Output::Kind::by_type)
      .value("NUMBER", Output::Kind::number)
      .value("CATEGORY", Output::Kind::category)
      .value("OF_TYPES", Output::Kind::of_types)
      .value("BETWEEN_TYPES", Output::Kind::between_types);
  nb::class_<Output>(module, "Output")
      .def_ro("name", &Output::name)
      .def_ro("kind", &Output::kind)
      .def_ro("mapped", &Output::mapped)
      .def_ro("part", &Output::part);
  module.def("known_outputs", known_outputs);
  // Saving and loading keep the GIL, as HDF5 serves one thread at a time.
  nb::class_<Model>(module, "Model")
      .def_ro("types", &Model::types)
      .def_prop_ro("genes", &Model::gene_names)
      .def("save", save_model);
  module.def("load_model", load_model);
  nb::class_<Profiles>(module, "Profiles")
      .def("__init__", [](Profiles* self, const std::string& source, const std::vector<Names>& genes,
                          const Names& types, nb::handle means) {
        new (self) Profiles{{source, genes}, types, to_table<double>(means)};
      });
  nb::class_<Markers>(module, "Markers").def(nb::init<std::string, std::vector<std::pair<std::string, std::string>>>());
  module.def("read_profiles", read_profiles);
  module.def("read_markers", read_markers);
  module.def("version", version);
  module.def("reword", [](const std::string& message) { return reword(message, Language::python); });
  module.def("run_objects", run_objects, "watcher"_a, "tissue"_a, "reference"_a.none(), "model"_a.none(), "options"_a,
             "study_keys"_a.none(), "proportions"_a.none(), "type_groups"_a, "split_counts"_a = false,
             "guide"_a = nb::none());
  module.def("find_position_key", find_position_key);
  module.def("choose_axes", choose_axes);
  module.def("find_axes", [](const Names& columns) {
    const std::optional<AxisColumns> axes = find_axes(columns);
    return axes ? std::vector{axes->x, axes->y} : std::vector<std::size_t>();
  });
  module.def("run_bulk", run_bulk, "watcher"_a, "expression"_a, "prior"_a, "options"_a, "samples"_a.none());
  module.def("pool", run_pool);
  module.def("render", render, "watcher"_a, "spots"_a.none(), "views"_a, "warnings"_a);
}

}  // namespace
}  // namespace spotwise::python

NB_MODULE(_core, module) { spotwise::python::define(module); }  // NOLINT: nanobind's own names
