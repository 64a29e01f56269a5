#include "formats/output/results.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/host_tasks.hpp"
#include "base/parallel/any_repeat.hpp"
#include "formats/h5ad/h5ad_writer.hpp"
#include "formats/hdf5/text_heap.hpp"
#include "formats/output/output_files.hpp"
#include "formats/text/csv.hpp"

namespace spotwise {
namespace {

using Names = std::vector<std::string>;
constexpr Index rows_per_task = 8192;

/// Each file reads them anew, as an atlas's would take much memory in between.
Names read_own_names(const TissueReader& tissue) {
  Names names;
  tissue.layout().comm().together([&] { names = tissue.read_names(tissue.layout().own()); });
  return names;
}

/// By way of 64-bit hashes.
bool any_repeat(const Communicator& comm, const Names& names) {
  std::vector<std::uint64_t> hashes(names.size());
  std::ranges::transform(names, hashes.begin(), std::hash<std::string>());
  return spotwise::any_repeat(comm, std::move(hashes));
}

/// Where each task's piece of this rank's rows starts, when all ranks' pieces lie end to end; then where they end.
template <class Measure>
std::vector<Index> place_pieces(const Layout& layout, const Measure& bytes_of) {
  std::vector<Index> starts(divide_up(layout.own_rows(), rows_per_task) + 1);
  run_host_tasks({0, layout.own_rows()}, rows_per_task,
                 [&](Range rows) { starts[rows.begin / rows_per_task + 1] = bytes_of(rows); });
  starts[0] = layout.comm().sum_before(std::reduce(starts.begin(), starts.end()));
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return starts;
}

/// Makes the pieces of this rank's rows on all threads, and writes them in order from this one.
template <class Make, class Write>
void make_and_write(const Layout& layout, const Make& make, const Write& write) {
  for_each_piece({0, layout.own_rows()}, 2 * host_threads() * rows_per_task, [&](Range batch) {
    std::vector<decltype(make(batch))> made(divide_up(batch.size(), rows_per_task));
    run_host_tasks(std::ssize(made), [&](Index n) { made[n] = make(fixed_piece(batch, rows_per_task, n)); });
    for (Index n = 0; n < std::ssize(made); ++n) write(fixed_piece(batch, rows_per_task, n), made[n]);
  });
}

/// Each rank also does its `other_writes`. Half of them do those first, as the writers of one file take turns.
std::unique_ptr<SharedFile> write_csv(const TissueReader& tissue, const Names& names, const Fractions& estimates,
                                      const std::filesystem::path& path, const std::function<void()>& other_writes) {
  const Layout& layout = tissue.layout();
  const std::vector<Spot>& spots = tissue.own_spots();
  const Table& fractions = estimates.values;
  Names slices = tissue.slices();
  for (std::string& slice : slices) slice = ',' + csv_field(slice);
  const std::vector<Index> starts = place_pieces(layout, [&](Range rows) {
    Index bytes = 0;
    for (Index i = rows.begin; i < rows.end; ++i)
      bytes +=
          std::ssize(csv_field(names[i])) + std::ssize(slices[spots[i].slice]) + fractions_length(fractions.row(i));
    return bytes;
  });
  const auto format = [&](Range rows) {
    const Index piece = rows.begin / rows_per_task;
    std::string text;
    text.reserve(starts[piece + 1] - starts[piece]);
    for (Index i = rows.begin; i < rows.end; ++i)
      append_fractions(fractions.row(i), text.append(csv_field(names[i])).append(slices[spots[i].slice]));
    return text;
  };
  const std::string header = proportions_header(estimates.types);
  auto file = open_shared_file(layout.comm(), path);
  layout.comm().on_root([&] { file->write(0, header); });
  layout.comm().together([&] {
    const bool others_first = layout.comm().rank() % 2 == 0;
    if (others_first) other_writes();
    make_and_write(layout, format, [&](Range rows, const std::string& text) {
      file->write(std::ssize(header) + starts[rows.begin / rows_per_task], text);
    });
    if (!others_first) other_writes();
  });
  return file;
}

/// The root lays the file out through HDF5, and each rank fills in its rows of the arrays, which parallel HDF5 could
/// not do for text of variable length. Both steps are collective.
class H5adPieces {
 public:
  /// `keys` are the index where barcodes repeat.
  H5adPieces(const TissueReader& tissue, const Names& names, const std::optional<Names>& keys, const Names& types,
             const Names& layers, const std::filesystem::path& path)
      : tissue_(tissue), path_(path) {
    const Communicator& comm = tissue.layout().comm();
    if (comm.sum(std::ranges::count(tissue.own_spots(), 0, &Spot::z)) < tissue.layout().total_rows()) axes_ = 3;
    numbers_ = {"X", "obs/total_counts", "obs/misfit"};
    for (const std::string& name : layers) numbers_.push_back("layers/" + name);
    text_ = {{"obs/_index", keys ? &*keys : &names}};
    if (keys) text_.push_back({"obs/spot", &names});
    heap_starts_ = place_pieces(tissue.layout(), [&](Range rows) {
      Index bytes = 0;
      for (const Text& column : text_) bytes += text_heap_bytes(column.of(rows));
      return bytes;
    });
    const Index heap_bytes = comm.sum(heap_starts_.back() - heap_starts_.front());
    comm.on_root([&] { offsets_ = lay_out(types, heap_bytes, path); });
    comm.broadcast(offsets_);
  }

  /// Where the arrays of numbers start, which write() leaves empty.
  [[nodiscard]] std::map<std::string, Index> offsets_of_numbers() const {
    std::map<std::string, Index> offsets;
    for (std::size_t n = 0; n < numbers_.size(); ++n) offsets[numbers_[n]] = offsets_[n];
    return offsets;
  }

  [[nodiscard]] std::unique_ptr<SharedFile> write() const {
    auto file = open_shared_file(tissue_.layout().comm(), path_);
    tissue_.layout().comm().together([&] {
      make_and_write(
          tissue_.layout(), [&](Range rows) { return encode_text(rows); },
          [&](Range rows, const std::vector<TextHeap>& heaps) { write_rows(*file, rows, heaps); });
    });
    return file;
  }

 private:
  struct Text {
    std::string path;
    const Names* values;

    [[nodiscard]] std::span<const std::string> of(Range rows) const {
      return std::span(*values).subspan(rows.begin, rows.size());
    }
  };

  [[nodiscard]] Index heap_address(Range rows) const {
    return offsets_.back() + heap_starts_[rows.begin / rows_per_task];
  }

  [[nodiscard]] std::vector<TextHeap> encode_text(Range rows) const {
    std::vector<TextHeap> heaps;
    Index address = heap_address(rows);
    for (const Text& column : text_)
      address += std::ssize(heaps.emplace_back(encode_text_heap(column.of(rows), address)).collection);
    return heaps;
  }

  void write_rows(const SharedFile& file, Range rows, const std::vector<TextHeap>& heaps) const {
    auto offset = offsets_.begin() + std::ssize(numbers_);
    const auto write_next = [&](const void* values, Index row_bytes) {
      file.write(*offset++ + (tissue_.layout().own().begin + rows.begin) * row_bytes, values, rows.size() * row_bytes);
    };
    Index address = heap_address(rows);
    for (const TextHeap& heap : heaps) {
      file.write(address, heap.collection);
      address += std::ssize(heap.collection);
      write_next(heap.references.data(), text_reference_bytes);
    }
    std::vector<SmallIndex> slices;
    std::vector<double> positions;
    for (const Spot& spot : std::span(tissue_.own_spots()).subspan(rows.begin, rows.size())) {
      slices.push_back(spot.slice);
      positions.insert(positions.end(), {spot.x, spot.y});
      if (axes_ == 3) positions.push_back(spot.z);
    }
    write_next(slices.data(), sizeof(SmallIndex));
    write_next(positions.data(), axes_ * sizeof(double));
  }

  /// Returns where each array starts, the numbers first and the rest as write() fills them, and then where the heap
  /// does.
  [[nodiscard]] std::vector<Index> lay_out(const Names& types, Index heap_bytes,
                                           const std::filesystem::path& path) const {
    const Index spots = tissue_.layout().total_rows();
    H5adWriter file(path);
    for (const char* dict : {"layers", "obsm", "uns"}) file.add_dict(dict);
    file.add_frame("var", std::ssize(types), {});
    file.write_text("var/_index", 0, types);
    Names columns = text_.size() > 1 ? Names{"spot", "slice"} : Names{"slice"};
    columns.insert(columns.end(), {"total_counts", "misfit"});
    file.add_frame("obs", spots, columns);
    if (text_.size() > 1) file.add_text("obs/spot", spots);
    file.add_categorical("obs/slice", spots, tissue_.slices());
    file.add_array<double>("obsm/spatial", {spots, axes_});

    std::vector<Index> offsets;
    for (const std::string& array : numbers_) {
      file.add_array<Real>(array,
                           array.starts_with("obs/") ? std::vector{spots} : std::vector{spots, std::ssize(types)});
      offsets.push_back(file.offset_of(array));
    }
    for (const Text& column : text_) offsets.push_back(file.offset_of(column.path));
    offsets.insert(offsets.end(),
                   {file.offset_of("obs/slice/codes"), file.offset_of("obsm/spatial"), file.reserve(heap_bytes)});
    file.close();
    return offsets;
  }

  const TissueReader& tissue_;
  std::filesystem::path path_;
  Index axes_ = 2;
  Names numbers_;
  std::vector<Text> text_;
  std::vector<Index> heap_starts_;
  std::vector<Index> offsets_;
};

}  // namespace

ResultFiles::ResultFiles(const TissueReader& tissue, const Names& types, const Names& layers, std::filesystem::path csv,
                         const std::filesystem::path& h5ad, RunLog& log)
    : tissue_(tissue), csv_path_(std::move(csv)) {
  const Layout& layout = tissue.layout();
  const Names names = read_own_names(tissue);
  std::optional<Names> keys;
  if (any_repeat(layout.comm(), names)) {
    keys = names;
    for (Index i = 0; i < layout.own_rows(); ++i)
      (*keys)[i].insert(0, tissue.slices()[tissue.own_spots()[i].slice] + ':');
    if (any_repeat(layout.comm(), *keys)) {
      log.warn(
          "barcodes repeat within a slice, so join the results by row order; --slice-key names the slices' column");
    }
  }
  const H5adPieces pieces(tissue, names, keys, types, layers, h5ad);
  offsets_ = pieces.offsets_of_numbers();
  h5ad_ = pieces.write();
}

void ResultFiles::write_array(const std::string& path, const std::vector<Real>& values, Index width) const {
  constexpr Index piece_values = 1 << 20;
  const Index first = offsets_.at(path) + tissue_.layout().own().begin * width * Index{sizeof(Real)};
  for_each_piece({0, std::ssize(values)}, piece_values, [&](Range piece) {
    h5ad_->write(first + piece.begin * Index{sizeof(Real)}, &values[piece.begin], piece.size() * sizeof(Real));
  });
}

void ResultFiles::write_layers(const std::vector<Fractions::Layer>& layers) const {
  tissue_.layout().comm().together([&] {
    for (const auto& [name, table] : layers) write_array("layers/" + name, table.values, table.columns);
  });
}

void ResultFiles::write_fractions(const Fractions& estimates) {
  const auto write_arrays = [&] {
    write_array("X", estimates.values.values, estimates.values.columns);
    write_array("obs/total_counts", estimates.total_counts, 1);
    write_array("obs/misfit", estimates.misfit, 1);
    for (const auto& [name, table] : estimates.layers) write_array("layers/" + name, table.values, table.columns);
  };
  if (csv_path_.empty()) return tissue_.layout().comm().together(write_arrays);
  csv_ = write_csv(tissue_, read_own_names(tissue_), estimates, csv_path_, write_arrays);
}

void ResultFiles::close() {
  h5ad_->close();
  if (csv_) csv_->close();
}

}  // namespace spotwise
