#include "app/simulate/simulate.hpp"

#include <cmath>
#include <utility>

#include "app/run_json.hpp"
#include "app/simulate/organ.hpp"
#include "base/error.hpp"
#include "base/host_tasks.hpp"
#include "base/run_log.hpp"
#include "base/session.hpp"
#include "formats/h5ad/h5ad_writer.hpp"
#include "formats/output/output_files.hpp"
#include "formats/text/csv.hpp"

namespace spotwise {
namespace {

using Names = std::vector<std::string>;

/// Numbered from 1, and padded so that they sort in order.
Names numbered(const char* stem, Range part, Index total) {
  const std::size_t digits = std::to_string(total).size();
  Names names;
  for (Index i = part.begin; i < part.end; ++i) names.push_back(fmt::format("{}{:0{}}", stem, i + 1, digits));
  return names;
}

/// An h5ad file of counts with one categorical column, written a batch of rows at a time.
class CountsFile {
 public:
  /// It holds `part` of `total` rows.
  CountsFile(const std::filesystem::path& path, const char* stem, Range part, Index total, Index genes,
             double median_counts, const std::string& column, const Names& categories)
      : file_(path), stem_(stem), first_(part.begin), total_(total), codes_("obs/" + column + "/codes") {
    const Index rows = part.size();
    file_.add_sparse("X", rows, genes, std::min(rows * genes, Organ::most_molecules(rows, median_counts)));
    file_.add_frame("var", genes, {});
    file_.write_text("var/_index", 0, numbered("gene", {0, genes}, genes));
    file_.add_frame("obs", rows, {column});
    file_.add_categorical("obs/" + column, rows, categories);
  }

  H5adWriter& file() { return file_; }

  /// `draw(row, counts)` appends a row and returns its category; threads call it. Returns the rows' names.
  template <class Draw>
  Names add_rows(Range batch, const Draw& draw) {
    constexpr Index rows_per_task = 256;
    std::vector<SparseRows> parts(divide_up(batch.size(), rows_per_task));
    std::vector<SmallIndex> codes(batch.size());
    run_host_tasks(batch, rows_per_task, [&](Range rows) {
      SparseRows& part = parts[(rows.begin - batch.begin) / rows_per_task];
      for (Index row = rows.begin; row < rows.end; ++row) codes[row - batch.begin] = draw(row, part);
    });
    SparseRows counts;
    for (const SparseRows& part : parts) counts.append(part);
    file_.append_rows("X", counts);
    file_.write(codes_, {batch.begin - first_, batch.end - first_}, codes.data());
    Names names = numbered(stem_, batch, total_);
    file_.write_text("obs/_index", batch.begin - first_, names);
    return names;
  }

 private:
  H5adWriter file_;
  const char* stem_;
  Index first_;
  Index total_;
  std::string codes_;
};

constexpr Index batch_rows = 8192;

void write_reference(const Organ& organ, const SimulationOptions& options, const Names& types, const StagedFiles& out,
                     const Progress& progress) {
  CountsFile cells(out.path("reference.h5ad"), "cell", {0, options.reference_cells}, options.reference_cells,
                   options.genes, options.cell_counts, "cell_type", types);
  for_each_piece({0, options.reference_cells}, batch_rows, [&](Range batch) {
    cells.add_rows(batch, [&](Index cell, SparseRows& counts) { return organ.draw_cell(cell, counts); });
    progress(batch.end, options.reference_cells);
  });
  cells.file().close();
}

/// A text file that grows a piece at a time.
class GrowingFile {
 public:
  explicit GrowingFile(const std::filesystem::path& path) : file_(path) {}

  void append(const std::string& text) { file_.write(std::exchange(size_, size_ + std::ssize(text)), text); }

 private:
  OutputFile file_;
  Index size_ = 0;
};

Names slice_names(const SimulationOptions& options) { return numbered("slice", {0, options.slices}, options.slices); }

void write_spots(const Organ& organ, const SimulationOptions& options, Range part, const std::filesystem::path& path,
                 GrowingFile& truth_file, const Progress& progress) {
  const Names slices = slice_names(options);
  CountsFile spots(path, "spot", part, options.spots, options.genes, options.spot_counts, "slice", slices);
  spots.file().add_dict("obsm");
  spots.file().add_array<double>("obsm/spatial", {part.size(), 2});
  const auto side = static_cast<Index>(std::ceil(std::sqrt(divide_up(options.spots, options.slices))));
  const auto slice_of = [&](Index spot) { return ((spot + 1) * options.slices - 1) / options.spots; };

  for_each_piece(part, batch_rows, [&](Range batch) {
    Table truth(batch.size(), options.types);
    std::vector<std::array<double, 2>> positions(batch.size());
    const Names names = spots.add_rows(batch, [&](Index spot, SparseRows& counts) {
      const Index slice = slice_of(spot);
      const auto [row, column] = std::div(spot - even_part(options.spots, options.slices, slice).begin, side);
      positions[spot - batch.begin] = {static_cast<double>(column), static_cast<double>(row)};
      organ.draw_spot(spot, slice, positions[spot - batch.begin], counts, &truth(spot - batch.begin, 0));
      return static_cast<SmallIndex>(slice);
    });
    spots.file().write("obsm/spatial", {batch.begin - part.begin, batch.end - part.begin}, positions[0].data());
    std::string text;
    for (Index i = 0; i < batch.size(); ++i) {
      append_fractions(truth.row(i), text.append(names[i]).append(",").append(slices[slice_of(batch.begin + i)]));
    }
    truth_file.append(text);
    progress(batch.end, options.spots);
  });
  spots.file().close();
}

void write_study(Organ& organ, const SimulationOptions& options, const Names& types, const StagedFiles& out,
                 GrowingFile& truth, const Progress& progress) {
  constexpr std::array conditions{"control", "treated"};
  const Names slices = slice_names(options);
  const Names genes = numbered("gene", {0, options.genes}, options.genes);
  std::string text = "sample,path,condition\n";
  DoubleTable profiles(2, options.types * options.genes);
  for (Index slice = 0; slice < options.slices; ++slice) {
    organ.choose_donor(slice);
    write_spots(organ, options, even_part(options.spots, options.slices, slice), out.path(slices[slice] + ".h5ad"),
                truth, progress);
    const int c = organ.is_treated(slice) ? 1 : 0;
    text += fmt::format("{0},{0}.h5ad,{1}\n", slices[slice], conditions[c]);
    const auto members = static_cast<double>(even_part(options.slices, 2, c).size());
    const std::vector<double> own = organ.mean_profiles().values;
    for (Index e = 0; e < profiles.columns; ++e) profiles(c, e) += 1e6 * own[e] / members;
  }
  GrowingFile(out.path("samples.csv")).append(text);

  text = "gene,cell_type,log2_fold\n";
  for (const auto& [gene, type, fold] : organ.effects())
    text += fmt::format("{},{},{:.6g}\n", genes[gene], types[type], fold);
  GrowingFile(out.path("effects.csv")).append(text);

  text = "gene";
  for (const char* condition : conditions) {
    for (const std::string& type : types) text += ',' + csv_field(fmt::format("E({},{})", type, condition));
  }
  for (Index g = 0; g < options.genes; ++g) {
    text += '\n' + genes[g];
    for (Index column = 0; column < 2 * options.types; ++column)
      text += fmt::format(",{:.6g}", profiles.values[column * options.genes + g]);
  }
  GrowingFile(out.path("profiles.csv")).append(text + '\n');
}

Names file_names(const SimulationOptions& options) {
  if (!options.study) return {"reference.h5ad", "spots.h5ad", "truth.csv", "simulation.json"};
  Names names = slice_names(options);
  for (std::string& name : names) name += ".h5ad";
  names.insert(names.end(),
               {"reference.h5ad", "effects.csv", "profiles.csv", "truth.csv", "samples.csv", "simulation.json"});
  return names;
}

}  // namespace

void simulate(const Context& context, const SimulationOptions& options, const Destination& out) {
  if (options.study && options.slices < 2) refuse("a study needs at least two slices");
  if (options.slices > options.spots) refuse("{} spots cannot fill {} slices", options.spots, options.slices);
  if (options.types > options.reference_cells) {
    refuse("{} reference cells cannot cover {} types", options.reference_cells, options.types);
  }
  const Call call(context);
  const Communicator& comm = call.comm();
  RunLog& log = call.log();
  StagedFiles files(comm, out, file_names(options), {});
  log.begin("simulate");
  comm.on_root([&] {
    const Names types = numbered("type", {0, options.types}, options.types);
    Organ organ(options);
    write_reference(organ, options, types, files, log.progress());
    GrowingFile truth(files.path("truth.csv"));
    truth.append(proportions_header(types));
    if (options.study) {
      write_study(organ, options, types, files, truth, log.progress());
    } else {
      write_spots(organ, options, {0, options.spots}, files.path("spots.h5ad"), truth, log.progress());
    }
  });
  files.commit(make_run_json(comm, {{"seed", options.seed}}, log));
  log.note("the files are in " + out.folder.string());
}

}  // namespace spotwise
