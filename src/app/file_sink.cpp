#include "app/file_sink.hpp"

#include "app/named_tables.hpp"
#include "app/report/expression_views.hpp"
#include "app/report/fit_views.hpp"
#include "app/report/page.hpp"
#include "app/run_json.hpp"
#include "app/split_files.hpp"
#include "formats/model_file.hpp"
#include "formats/text/group_table.hpp"
#include "formats/text/guide_tables.hpp"
#include "formats/text/tsv_writer.hpp"
#include "methods/graph/spatial_edges.hpp"

namespace spotwise {
namespace {

bool is_of_types(const Output& output) { return output.part != "groups"; }
/// The spots' counts and misfit are in both files.
bool is_of_groups(const Output& output) {
  return !is_of_types(output) || output.name == "total_counts" || output.name == "misfit";
}

}  // namespace

void FileSink::take_curve(const Curve& curve) {
  pitches_ = slice_pitches(curve, std::ssize(open_.plan.tissue.slices()));
  pictures_ = std::make_unique<SlicePictures>(open_.job, open_.inputs, open_.plan.tissue, pitches_, log_);
}

std::optional<Model> FileSink::recall_model() {
  std::optional<Model> model;
  if (checkpoint_.resumed() && out_.has("model.h5ad"))
    comm_.together([&] { model = load_model(checkpoint_.path("model.h5ad")); });
  return model;
}

const Checkpoint& FileSink::begin_checkpoint(const Model* learned) {
  if (checkpoint_.is_open()) return checkpoint_;
  comm_.on_root([&] { out_.require_lock(); });  // a run that has taken the folder meanwhile would lose its checkpoint
  checkpoint_.begin([&] {
    if (learned != nullptr) write_model(*learned, checkpoint_.path("model.h5ad"));
  });
  return checkpoint_;
}

std::unique_ptr<ResultFiles> FileSink::lay_out(ResultPlan plan, const char* csv, const char* h5ad) {
  plan.picture_of = [&](Index slice) { return pictures_->for_h5ad(slice); };
  return std::make_unique<ResultFiles>(open_.plan.tissue, names_.value(), plan,
                                       out_.has(csv) ? out_.file(csv) : StagedFile(), out_.file(h5ad));
}

void FileSink::expect(const Model& model, const std::vector<std::string>& types, const std::vector<std::string>& groups,
                      const Outputs& outputs) {
  begin_checkpoint(out_.has("model.h5ad") ? &model : nullptr);
  log_.begin("lay out");
  names_.emplace(open_.plan.tissue, log_, open_.plan.request.space);
  const auto pick = [&](bool (*belongs)(const Output&)) {
    Outputs some;
    std::ranges::copy_if(outputs, std::back_inserter(some), belongs);
    return some;
  };
  results_ = lay_out({types, pick(is_of_types), model.has_fine_bins()}, "proportions.csv", "result.h5ad");
  if (!groups.empty()) groups_ = lay_out({groups, pick(is_of_groups)}, "groups.csv", "groups.h5ad");
}

PieceTaker FileSink::take_layers() {
  return [this](Range rows, const Outputs& piece) {
    for (const Output& layer : piece) results_->write(rows, layer);
  };
}

void FileSink::take_counts(const CountSplitter& splitter, const std::vector<std::string>& types) {
  write_split_files(splitter, open_.plan.tissue, names_.value(), types, open_.plan.request.types, out_);
}

void FileSink::take_details(Outputs outputs) {
  log_.begin("write");
  for (const Output& output : outputs) results_->write({0, open_.plan.tissue.layout().own_rows()}, output);
  if (const Table* pairs = find_output<Table>(outputs, "colocation")) colocation_ = describe_colocation(*pairs);
  if (const Factor* classes = find_output<Factor>(outputs, "class")) {
    for (SmallIndex code = 0; const std::string& name : classes->levels)
      facts_["labels"][name] = comm_.sum(std::ranges::count(classes->codes, code++));
  }
  const auto labels = std::ranges::count(outputs, "labels", &Output::part);
  if (labels > 0)
    results_->write_table({std::ranges::find(outputs, "labels", &Output::part), static_cast<std::size_t>(labels)},
                          out_.file("labels.csv"));
  std::erase_if(outputs, [](const Output& output) { return !output.mapped; });
  append(mapped_, std::move(outputs));
}

PieceTaker FileSink::take_pieces(const Estimates& estimates) {
  const std::vector<Real>& totals = estimates.total_counts;
  results_->expect_fractions(totals);
  if (groups_) groups_->expect_fractions(totals);
  maps_.emplace(
      open_.plan.tissue, estimates.types, [&](Index i) { return totals[i] != 0; }, std::move(mapped_), pitches_);
  return [this](Range rows, const Outputs& piece) {
    for (const Output& output : piece) {
      if (is_of_types(output)) results_->write(rows, output);
      if (groups_ && is_of_groups(output)) groups_->write(rows, output);
    }
    maps_->add(rows, piece);
  };
}

void FileSink::take_study(Expression expression, Tests tests) {
  facts_.update(describe_study(*expression.estimates));
  comm_.on_root([&] {
    expression_views_ = describe_expression(expression);
    for (const auto& [name, table] : name_tables(std::move(expression), std::move(tests)))
      write_tsv(out_.path(name + ".tsv"), table);
  });
}

Json FileSink::describe_given() const {
  const Fractions& given = open_.plan.given.value();
  TissueMaps maps(
      open_.plan.tissue, given.types, [&](Index i) { return !std::isnan(given.values(i, 0)); }, {}, pitches_);
  Outputs piece{{"fractions", Output::Kind::by_type, true}};
  for_each_own_piece(open_.plan.tissue.layout(), piece_rows(given.values.columns), [&](Range rows) {
    RowStore(given.values).read(rows, std::get<Table>(piece[0].values));
    maps.add(rows, piece);
  });
  return std::move(maps).describe();
}

void FileSink::write_report(const Analysis& done, Json maps) {
  for (Index s = 0; Json & slice : maps["slices"]) {
    if (Json picture = pictures_->for_report(s++); !picture.is_null()) slice["picture"] = std::move(picture);
  }
  Json report;
  report["tissue"] = std::move(maps);
  if (colocation_) report["colocation"] = *colocation_;
  if (!open_.plan.given) report["fit"] = describe_fit(done.diagnosis);
  if (!expression_views_.is_null()) report["expression"] = std::move(expression_views_);
  OutputFile(out_.path("report.html")).write(0, render_page(std::move(report), log_.warnings()));
}

void FileSink::finish(const Analysis& done) {
  log_.begin("report");
  Json facts = open_.plan.given ? Json::object() : describe_verdict(done.diagnosis);
  facts.update(describe_run(comm_, open_, checkpoint_, done));
  for (std::size_t s = 0; s < pitches_.size() && done.model.has_fine_bins(); ++s)
    facts["scale"]["cell_width"][open_.plan.tissue.slices()[s]] = done.model.cell_width * pitches_[s];
  facts.update(facts_, true);
  Json maps = maps_ ? std::move(*maps_).describe() : describe_given();
  const auto& similar = done.diagnosis.similar_types;
  if (comm_.sum(std::ssize(similar)) > 0 && out_.add("similar_types.csv"))
    comm_.on_root([&] {
      OutputFile(out_.path("similar_types.csv")).write(0, format_type_groups(done.estimates.types, similar));
    });
  comm_.together([&] {
    if (comm_.rank() == comm_.size() - 1 && out_.has("model.h5ad")) write_model(done.model, out_.path("model.h5ad"));
    if (comm_.is_root() && out_.has("top_genes.csv"))
      OutputFile(out_.path("top_genes.csv")).write(0, format_markers(done.diagnosis.top_genes));
    if (comm_.is_root()) write_report(done, std::move(maps));
  });
  log_.begin("flush");
  for (std::unique_ptr<ResultFiles>* files : {&results_, &groups_}) {
    if (*files) std::exchange(*files, nullptr)->close();
  }
  out_.commit(make_run_json(comm_, facts, log_));
}

}  // namespace spotwise
