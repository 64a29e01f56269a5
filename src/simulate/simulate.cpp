#include "spotwise/simulate/simulate.hpp"

#include <cmath>

#include "organ.hpp"
#include "spotwise/core/error.hpp"
#include "spotwise/core/host_tasks.hpp"
#include "spotwise/core/run_log.hpp"
#include "spotwise/io/csv.hpp"
#include "spotwise/io/h5ad_writer.hpp"
#include "spotwise/io/output_files.hpp"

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
  CountsFile(const std::filesystem::path& path, const char* stem, Index rows, Index genes, double median_counts,
             const std::string& column, const Names& categories)
      : file_(path), stem_(stem), rows_(rows), codes_("obs/" + column + "/codes") {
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
    file_.write(codes_, batch, codes.data());
    Names names = numbered(stem_, batch, rows_);
    file_.write_text("obs/_index", batch.begin, names);
    return names;
  }

 private:
  H5adWriter file_;
  const char* stem_;
  Index rows_;
  std::string codes_;
};

constexpr Index batch_rows = 8192;

void write_reference(const Organ& organ, const SimulationOptions& options, const Names& types, const StagedFiles& out,
                     const Progress& progress) {
  CountsFile cells(out.path("reference.h5ad"), "cell", options.reference_cells, options.genes, options.cell_counts,
                   "cell_type", types);
  for_each_piece({0, options.reference_cells}, batch_rows, [&](Range batch) {
    cells.add_rows(batch, [&](Index cell, SparseRows& counts) { return organ.draw_cell(cell, counts); });
    progress(batch.end, options.reference_cells);
  });
  cells.file().close();
}

void write_tissue(const Organ& organ, const SimulationOptions& options, const Names& types, const StagedFiles& out,
                  const Progress& progress) {
  const Names slices = numbered("slice", {0, options.slices}, options.slices);
  CountsFile spots(out.path("spots.h5ad"), "spot", options.spots, options.genes, options.spot_counts, "slice", slices);
  spots.file().add_dict("obsm");
  spots.file().add_array<double>("obsm/spatial", {options.spots, 2});
  const SharedFile truth_file(out.path("truth.csv"));
  const auto side = static_cast<Index>(std::ceil(std::sqrt(divide_up(options.spots, options.slices))));
  const auto slice_of = [&](Index spot) { return ((spot + 1) * options.slices - 1) / options.spots; };

  std::string text = proportions_header(types);
  Index written = 0;
  for_each_piece({0, options.spots}, batch_rows, [&](Range batch) {
    Table truth(batch.size(), options.types);
    std::vector<std::array<double, 2>> positions(batch.size());
    const Names names = spots.add_rows(batch, [&](Index spot, SparseRows& counts) {
      const Index slice = slice_of(spot);
      const auto [row, column] = std::div(spot - even_part(options.spots, options.slices, slice).begin, side);
      positions[spot - batch.begin] = {static_cast<double>(column), static_cast<double>(row)};
      organ.draw_spot(spot, slice, positions[spot - batch.begin], counts, &truth(spot - batch.begin, 0));
      return static_cast<SmallIndex>(slice);
    });
    spots.file().write("obsm/spatial", batch, positions[0].data());
    for (Index i = 0; i < batch.size(); ++i) {
      append_fractions(truth.row(i), text.append(names[i]).append(",").append(slices[slice_of(batch.begin + i)]));
    }
    truth_file.write(written, text);
    written += std::ssize(text);
    text.clear();
    progress(batch.end, options.spots);
  });
  spots.file().close();
}

}  // namespace

void simulate(const Communicator& comm, const SimulationOptions& options, const std::filesystem::path& out) {
  if (options.slices > options.spots) refuse("{} spots cannot fill {} slices", options.spots, options.slices);
  if (options.types > options.reference_cells) {
    refuse("{} reference cells cannot cover {} types", options.reference_cells, options.types);
  }
  RunLog log(comm.is_root());
  StagedFiles files(comm, out, {"reference.h5ad", "spots.h5ad", "truth.csv"});
  comm.on_root([&] {
    const Names types = numbered("type", {0, options.types}, options.types);
    log.begin("reference");
    const Organ organ(options);
    write_reference(organ, options, types, files, log.progress());
    log.begin("tissue");
    write_tissue(organ, options, types, files, log.progress());
    log.end();
  });
  files.commit();
  log.note("reference.h5ad, spots.h5ad and truth.csv are in " + out.string());
}

}  // namespace spotwise
