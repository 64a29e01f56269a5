#include "app/split_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "data/unknown_names.hpp"
#include "formats/h5ad/h5ad_writer.hpp"
#include "formats/output/spot_file.hpp"
#include "pipeline/study_tables.hpp"

namespace spotwise {
namespace {

constexpr Index most_open_files = 64;

class SparseFile {
 public:
  SparseFile(const TissueReader& tissue, const SpotNames& names, const std::string& type,
             const std::vector<std::string>& genes, Index own_entries, const StagedFile& staged)
      : entries_(tissue.layout().comm().sum(own_entries)),
        next_entry_(tissue.layout().comm().sum_before(own_entries)),
        file_(
            tissue, names, {},
            [&](H5adWriter& file) { return lay_out(file, tissue.layout().total_rows(), type, genes); }, staged),
        cached_(staged.path) {}

  void append(Index first_row, const SparseRows& rows) {
    cached_.release_cache();
    std::vector<Index> ends(rows.offsets.begin() + (first_row == 0 ? 0 : 1), rows.offsets.end());
    for (Index& end : ends) end += next_entry_;
    file_.write("X/data", next_entry_, rows.values);
    write_indices("X/indices", next_entry_, rows.columns);
    write_indices("X/indptr", first_row == 0 ? 0 : first_row + 1, ends);
    next_entry_ += std::ssize(rows.values);
  }
  void close() { file_.close(); }

 private:
  std::vector<std::string> lay_out(H5adWriter& file, Index spots, const std::string& type,
                                   const std::vector<std::string>& genes) const {
    file.add_frame("var", std::ssize(genes), {});
    file.write_text("var/_index", 0, genes);
    file.add_string("uns/cell_type", type);
    file.add_whole_sparse("X", spots, std::ssize(genes), entries_);
    if (entries_ == 0) return {"X/indptr"};  // an empty array has no place
    return {"X/indptr", "X/indices", "X/data"};
  }

  template <class T>
  void write_indices(const std::string& array, Index first, const std::vector<T>& values) const {
    if (entries_ > INT32_MAX) return file_.write(array, first, std::vector<Index>(values.begin(), values.end()));
    if (std::is_same_v<T, SmallIndex>) return file_.write(array, first, values);
    file_.write(array, first, std::vector<SmallIndex>(values.begin(), values.end()));
  }

  Index entries_;
  Index next_entry_;
  SpotFile file_;
  /// The same file. Each may be small, but together they are large, and fresh pages cost more than the splitting.
  OutputFile cached_;
};

/// Sorted.
std::vector<std::string> list_own_types(TypeSource source) {
  std::vector<std::string> types = types_of(source);
  if (const auto* const* model = std::get_if<const Model*>(&source)) {
    for (const UnknownType& unknown : (*model)->unknown_types) std::erase(types, unknown.name);
  }
  std::ranges::sort(types);
  return types;
}

std::string name_split_file(const std::vector<std::string>& listed, const std::string& type) {
  std::string plain = type.substr(0, 60);
  std::ranges::replace_if(
      plain, [](unsigned char letter) { return letter > 127 || std::isalnum(letter) == 0; }, '_');
  const Index place = std::ranges::find(listed, type) - listed.begin();
  if (place == std::ssize(listed)) return fmt::format("counts-{}.h5ad", plain);
  return fmt::format("counts-{:0{}}-{}.h5ad", place + 1, std::to_string(listed.size()).size(), plain);
}

}  // namespace

std::vector<std::string> name_split_files(TypeSource source, bool of_unknown_types) {
  const std::vector<std::string> listed = list_own_types(source);
  std::vector<std::string> names = of_unknown_types ? name_unknown_types(listed, most_unknown_types) : listed;
  for (std::string& name : names) name = name_split_file(listed, name);
  return names;
}

void write_split_files(const CountSplitter& splitter, const TissueReader& reader, const SpotNames& names,
                       const std::vector<std::string>& types, TypeSource source, StagedFiles& out) {
  const Communicator& comm = reader.layout().comm();
  const std::vector<std::string> listed = list_own_types(source);
  for (const std::string& type : types) out.add(name_split_file(listed, type));
  const auto path_of = [&](const std::string& type) { return out.file(name_split_file(listed, type)); };
  std::vector<Index> entries;
  comm.together([&] { entries = splitter.count_parts(); });
  for_each_piece({0, std::ssize(types)}, most_open_files, [&](Range batch) {
    std::deque<SparseFile> files;
    for (Index k = batch.begin; k < batch.end; ++k)
      files.emplace_back(reader, names, types[k], splitter.genes(), entries[k], path_of(types[k]));
    comm.together([&] {
      splitter.split(batch, [&](Index first_row, const std::vector<SparseRows>& parts) {
        for (Index n = 0; n < batch.size(); ++n) files[n].append(reader.layout().own().begin + first_row, parts[n]);
      });
    });
    for (SparseFile& file : files) file.close();
  });
  for (const std::string& type : listed) {
    if (std::ranges::count(types, type) > 0) continue;
    SparseFile file(reader, names, type, splitter.genes(), 0, path_of(type));
    SparseRows nothing;
    nothing.offsets.resize(reader.layout().own_rows() + 1);
    comm.together([&] { file.append(reader.layout().own().begin, nothing); });
    file.close();
  }
}

}  // namespace spotwise
