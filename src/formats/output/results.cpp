#include "formats/output/results.hpp"

#include <algorithm>
#include <set>

#include "formats/h5ad/h5ad_writer.hpp"
#include "formats/output/spot_tables.hpp"

namespace spotwise {
namespace {

using Names = std::vector<std::string>;

constexpr std::array label_columns{std::pair("class", &CellLabels::classes),
                                   std::pair("first_type", &CellLabels::first_types),
                                   std::pair("second_type", &CellLabels::second_types)};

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
  Names columns{"total_counts", "misfit"};
  if (plan.labels) columns.insert(columns.end(), {"class", "first_type", "second_type", "probability"});
  if (plan.niches > 0) columns.emplace_back("niche");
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

Names lay_out(H5adWriter& file, const TissueReader& tissue, const ResultPlan& plan) {
  const Index spots = tissue.layout().total_rows();
  const Index types = std::ssize(plan.types);
  file.add_frame("var", types, {});
  file.write_text("var/_index", 0, plan.types);
  Names arrays;
  const auto add_numbers = [&](const std::string& path, const std::vector<Index>& shape) {
    file.add_array<Real>(arrays.emplace_back(path), shape);
  };
  const auto add_factor = [&](const std::string& name, const Names& levels) {
    file.add_categorical("obs/" + name, spots, levels);
    arrays.push_back("obs/" + name + "/codes");
  };
  add_numbers("X", {spots, types});
  for (const char* column : {"obs/total_counts", "obs/misfit"}) add_numbers(column, {spots});
  for (const std::string& name : plan.layers) add_numbers("layers/" + name, {spots, types});
  if (plan.labels) {
    for (const auto& [name, column] : label_columns) add_factor(name, (*plan.labels.*column).levels);
    add_numbers("obs/probability", {spots});
  }
  if (plan.niches > 0) {
    add_factor("niche", {});
    for (const char* dict : {"varm", "varp"}) file.add_dict(dict);
    add_numbers("varm/niches", {types, plan.niches});
    add_numbers("varp/colocation", {types, types});
  }
  add_pictures(file, tissue.slices(), plan);
  return arrays;
}

}  // namespace

ResultFiles::ResultFiles(const TissueReader& tissue, const ResultPlan& plan, std::filesystem::path csv,
                         const std::filesystem::path& h5ad, RunLog& log)
    : tissue_(tissue),
      csv_path_(std::move(csv)),
      h5ad_path_(h5ad),
      h5ad_(
          tissue, SpotNames(tissue, log), columns_of(plan, tissue.slices()),
          [&](H5adWriter& file) { return lay_out(file, tissue, plan); }, h5ad) {}

void ResultFiles::write_fractions(const Fractions& estimates) {
  const auto write_arrays = [&] {
    h5ad_.write_own("X", estimates.values.values, estimates.values.columns);
    h5ad_.write_own("obs/total_counts", estimates.total_counts);
    h5ad_.write_own("obs/misfit", estimates.misfit);
    for (const auto& [name, table] : estimates.layers) h5ad_.write_own("layers/" + name, table.values, table.columns);
  };
  if (csv_path_.empty()) return tissue_.layout().comm().together(write_arrays);
  tables_.push_back(write_fractions_csv(tissue_, estimates, csv_path_, write_arrays));
}

void ResultFiles::write_layer(const std::string& name, const Table& values) const {
  tissue_.layout().comm().together([&] { h5ad_.write_own("layers/" + name, values.values, values.columns); });
}

void ResultFiles::write_labels(const CellLabels& labels, const std::filesystem::path& csv) {
  tissue_.layout().comm().together([&] {
    for (const auto& [name, column] : label_columns)
      h5ad_.write_own(std::string("obs/") + name + "/codes", (labels.*column).codes);
    h5ad_.write_own("obs/probability", labels.probabilities);
  });
  tables_.push_back(write_labels_csv(tissue_, labels, csv));
}

void ResultFiles::write_niches(const Niches& niches) {
  niche_names_ = niches.of_spots.levels;
  const Communicator& comm = tissue_.layout().comm();
  comm.together([&] {
    h5ad_.write_own("obs/niche/codes", niches.of_spots.codes);
    if (!comm.is_root()) return;
    h5ad_.write("varm/niches", 0, niches.compositions.values);
    h5ad_.write("varp/colocation", 0, niches.colocation.values);
  });
}

void ResultFiles::close() {
  h5ad_.close();
  if (!niche_names_.empty()) {  // which were not known when the file was laid out
    tissue_.layout().comm().on_root([&] {
      H5adWriter file(h5ad_path_, H5adWriter::Start::from_file);
      file.replace_categories("obs/niche", niche_names_);
      file.close();
    });
  }
  for (const std::unique_ptr<SharedFile>& table : tables_) table->close();
}

}  // namespace spotwise
