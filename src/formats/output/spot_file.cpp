#include "formats/output/spot_file.hpp"

#include <algorithm>

#include "base/parallel/any_repeat.hpp"
#include "formats/h5ad/h5ad_writer.hpp"
#include "formats/hdf5/text_heap.hpp"
#include "formats/output/row_pieces.hpp"

namespace spotwise {
namespace {

using Names = std::vector<std::string>;

/// By way of 64-bit hashes.
bool any_repeat(const Communicator& comm, const Names& names) {
  std::vector<std::uint64_t> hashes = transformed(names, std::hash<std::string>());
  return spotwise::any_repeat(comm, std::move(hashes));
}

struct Text {
  std::string path;
  const Names* values;

  [[nodiscard]] std::span<const std::string> of(Range rows) const {
    return std::span(*values).subspan(rows.begin, rows.size());
  }
};

void add_spots(H5adWriter& file, const TissueReader& tissue, bool with_keys, Names columns, Index axes) {
  const Index spots = tissue.layout().total_rows();
  for (const char* dict : {"layers", "obsm", "uns"}) file.add_dict(dict);
  columns.insert(columns.begin(), "slice");
  if (with_keys) columns.insert(columns.begin(), "spot");
  file.add_frame("obs", spots, columns);
  if (with_keys) file.add_text("obs/spot", spots);
  file.add_categorical("obs/slice", spots, tissue.slices());
  file.add_array<double>("obsm/spatial", {spots, axes});
}

}  // namespace

SpotNames::SpotNames(const TissueReader& tissue, RunLog& log) : barcodes(read_own_names(tissue)) {
  const Communicator& comm = tissue.layout().comm();
  if (!any_repeat(comm, barcodes)) return;
  Names& joined = keys.emplace(barcodes);
  for (std::size_t i = 0; i < joined.size(); ++i)
    joined[i].insert(0, tissue.slices()[tissue.own_spots()[i].slice] + ':');
  if (any_repeat(comm, joined))
    log.warn("barcodes repeat within a slice, so join the results by row order; --slice-key names the slices' column");
}

SpotFile::SpotFile(const TissueReader& tissue, const SpotNames& names, const Names& columns, const LayOut& lay_out,
                   const StagedFile& staged)
    : first_row_(tissue.layout().own().begin) {
  const Layout& layout = tissue.layout();
  const Communicator& comm = layout.comm();
  const Index axes = comm.sum(std::ranges::count(tissue.own_spots(), 0, &Spot::z)) < layout.total_rows() ? 3 : 2;
  std::vector<Text> text{{"obs/_index", names.keys ? &*names.keys : &names.barcodes}};
  if (names.keys) text.push_back({"obs/spot", &names.barcodes});
  const std::vector<Index> heap_starts = place_pieces(layout, [&](Range rows) {
    Index bytes = 0;
    for (const Text& column : text) bytes += text_heap_bytes(column.of(rows));
    return bytes;
  });
  const Index heap_bytes = comm.sum(heap_starts.back() - heap_starts.front());

  Names arrays;
  std::vector<Index> offsets;  // of those, and then of the heap
  comm.on_root([&] {
    H5adWriter file(staged.path);
    add_spots(file, tissue, names.keys.has_value(), columns, axes);
    arrays = lay_out(file);
    arrays.insert(arrays.end(), {"obs/slice/codes", "obsm/spatial"});
    for (const Text& column : text) arrays.push_back(column.path);
    for (const std::string& array : arrays) offsets.push_back(file.offset_of(array));
    offsets.push_back(file.reserve(heap_bytes));
    file.close();
  });
  comm.broadcast(offsets);
  for (auto offset = offsets.begin(); const std::string& array : comm.gather_all(arrays)) offsets_[array] = *offset++;

  file_ = open_shared_file(comm, staged);
  const auto heap_address = [&](Range rows) { return offsets.back() + heap_starts[rows.begin / rows_per_task]; };
  const auto encode_text = [&](Range rows) {
    std::vector<TextHeap> heaps;
    for (Index address = heap_address(rows); const Text& column : text)
      address += std::ssize(heaps.emplace_back(encode_text_heap(column.of(rows), address)).collection);
    return heaps;
  };
  const auto write_rows = [&](Range rows, const std::vector<TextHeap>& heaps) {
    const Index first = first_row_ + rows.begin;
    Index address = heap_address(rows);
    for (std::size_t n = 0; n < heaps.size(); address += std::ssize(heaps[n++].collection)) {
      file_->write(address, heaps[n].collection);
      file_->write(offsets_.at(text[n].path) + first * text_reference_bytes, heaps[n].references);
    }
    std::vector<SmallIndex> slices;
    std::vector<double> positions;
    for (const Spot& spot : std::span(tissue.own_spots()).subspan(rows.begin, rows.size())) {
      slices.push_back(spot.slice);
      positions.insert(positions.end(), {spot.x, spot.y});
      if (axes == 3) positions.push_back(spot.z);
    }
    write("obs/slice/codes", first, slices);
    write("obsm/spatial", first * axes, positions);
  };
  comm.together([&] { make_and_write(layout, encode_text, write_rows); });
}

}  // namespace spotwise
