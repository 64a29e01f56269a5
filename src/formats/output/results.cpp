#include "formats/output/results.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "formats/h5ad/h5ad_writer.hpp"
#include "formats/text/csv.hpp"

namespace spotwise {
namespace {

using Names = std::vector<std::string>;

using Kind = Output::Kind;

std::string path_of(const Output& output) {
  if (output.kind == Kind::by_type) return output.name == "fractions" ? "X" : "layers/" + output.name;
  return (output.kind == Kind::of_types        ? "varm/"
          : output.kind == Kind::between_types ? "varp/"
                                               : "obs/") +
         output.name;
}

Names levels_of(const Output& output) {
  const auto* factor = std::get_if<Factor>(&output.values);
  return factor != nullptr ? factor->levels : Names();
}

/// The slices, under names that members of a group may have.
Names name_libraries(Names slices) {
  std::set<std::string> taken{"", "."};
  for (std::string& name : slices) {
    std::ranges::replace(name, '/', '_');
    while (!taken.insert(name).second) name += '_';
  }
  return slices;
}

Names columns_of(const ResultPlan& plan, const Names& slices) {
  Names columns;
  for (const Output& output : plan.outputs) {
    if (output.kind == Kind::number || output.kind == Kind::category) columns.push_back(output.name);
  }
  if (name_libraries(slices) != slices) columns.emplace_back("library_id");
  return columns;
}

/// Under each of the two names that scanpy and squidpy look for.
void add_pictures(H5adWriter& file, const Names& slices, const ResultPlan& plan) {
  file.add_dict("uns/spatial");
  const Names libraries = name_libraries(slices);
  if (libraries != slices) {
    file.add_categorical("obs/library_id", 0, libraries);
    file.remove("obs/library_id/codes");
    file.add_link("obs/library_id/codes", "obs/slice/codes");
  }
  for (Index s = 0; s < std::ssize(slices); ++s) {
    const std::string path = "uns/spatial/" + libraries[s];
    const Picture picture = plan.picture_of(s);
    for (const char* dict : {"", "/images", "/scalefactors"}) file.add_dict(path + dict);
    file.add_array<std::uint8_t>(path + "/images/hires", {picture.height, picture.width, 3});
    file.write(path + "/images/hires", {0, picture.height}, picture.colours.data());
    file.add_link(path + "/images/lowres", path + "/images/hires");
    for (const char* key : {"tissue_hires_scalef", "tissue_lowres_scalef"})
      file.add_number(path + "/scalefactors/" + key, picture.scale);
    file.add_number(path + "/scalefactors/spot_diameter_fullres", picture.spot_diameter);
  }
}

bool is_packed(const Output& output, const ResultPlan& plan, Index spots) {
  return plan.is_rounded && output.kind == Kind::by_type && spots >= PackedTables::chunk_rows(std::ssize(plan.types));
}

/// Returns the plain arrays, and lists the `headers` of the packed ones.
Names lay_out(H5adWriter& file, const TissueReader& tissue, const ResultPlan& plan, std::vector<Index>& headers) {
  const Index spots = tissue.layout().total_rows();
  const Index types = std::ssize(plan.types);
  file.add_frame("var", types, {});
  file.write_text("var/_index", 0, plan.types);
  Names arrays;
  bool has_type_tables = false;
  for (const Output& output : plan.outputs) {
    const std::string path = path_of(output);
    if (output.kind >= Kind::of_types && !std::exchange(has_type_tables, true)) {
      for (const char* dict : {"varm", "varp"}) file.add_dict(dict);
    }
    if (is_packed(output, plan, spots)) {
      headers.push_back(file.add_packed_table(path, spots, types, PackedTables::chunk_rows(types)));
      continue;
    }
    if (output.kind == Kind::by_type) file.add_array<Real>(path, {spots, types});
    if (output.kind == Kind::number) file.add_array<Real>(path, {spots});
    if (output.kind == Kind::category) file.add_categorical(path, spots, levels_of(output));
    if (output.kind == Kind::of_types) file.add_array<Real>(path, {types, std::get<Table>(output.values).columns});
    if (output.kind == Kind::between_types) file.add_array<Real>(path, {types, types});
    arrays.push_back(output.kind == Kind::category ? path + "/codes" : path);
  }
  add_pictures(file, tissue.slices(), plan);
  return arrays;
}

}  // namespace

ResultFiles::ResultFiles(const TissueReader& tissue, const SpotNames& names, const ResultPlan& plan, StagedFile csv,
                         const StagedFile& h5ad)
    : tissue_(tissue),
      names_(names),
      types_(plan.types),
      csv_(std::move(csv)),
      h5ad_path_(h5ad.path),
      h5ad_(
          tissue, names, columns_of(plan, tissue.slices()),
          [&](H5adWriter& file) { return lay_out(file, tissue, plan, headers_); }, h5ad) {
  const Layout& layout = tissue.layout();
  layout.comm().broadcast(headers_);
  std::map<std::string, Index> packed;
  for (auto header = headers_.begin(); const Output& output : plan.outputs) {
    if (output.kind == Kind::category && levels_of(output).empty()) late_levels_[path_of(output)] = {};
    if (is_packed(output, plan, layout.total_rows())) packed[path_of(output)] = *header++;
  }
  packed_.emplace(layout, std::ssize(types_), packed, h5ad_.size(), h5ad_.shared());
}

void ResultFiles::expect_fractions(std::span<const Real> total_counts) {
  if (csv_.path.empty()) return;
  fractions_.emplace(tissue_, names_, csv_, proportions_header(types_),
                     [&](Index i) { return fractions_length(std::ssize(types_), total_counts[i] == 0); });
}

void ResultFiles::write(Range rows, const Output& output) {
  const Communicator& comm = tissue_.layout().comm();
  const std::string path = path_of(output);
  const Index first = tissue_.layout().own().begin + rows.begin;
  const auto* table = std::get_if<Table>(&output.values);
  const bool packed = packed_->has(path);
  if (packed) packed_->write(path, rows, *table);
  comm.together([&] {
    if (output.kind == Kind::by_type && !packed) h5ad_.write(path, first * table->columns, table->values);
    if (output.kind == Kind::number) h5ad_.write(path, first, std::get<std::vector<Real>>(output.values));
    if (output.kind == Kind::category) h5ad_.write(path + "/codes", first, std::get<Factor>(output.values).codes);
    if (output.kind >= Kind::of_types && comm.is_root()) h5ad_.write(path, 0, table->values);
    if (late_levels_.contains(path)) late_levels_[path] = levels_of(output);
    if (path == "X" && fractions_)
      fractions_->write(rows, [&](Index i, std::string& text) { append_fractions(table->row(i - rows.begin), text); });
  });
}

void ResultFiles::write_table(std::span<const Output> columns, const StagedFile& csv) {
  tables_.push_back(write_columns_csv(tissue_, names_, columns, csv));
}

void ResultFiles::close() {
  packed_->write_indices();
  h5ad_.close();
  tissue_.layout().comm().on_root([&] {
    H5adWriter file(h5ad_path_, H5adWriter::Start::from_file);
    std::ignore = file.reserve(0);  // so that HDF5 learns where the file now ends
    for (const auto& [path, levels] : late_levels_) file.replace_categories(path, levels);
    file.close();
    packed_->link_indices(h5ad_path_);
  });
  if (fractions_) fractions_->close();
  for (SpotTable& table : tables_) table.close();
}

}  // namespace spotwise
