#include "formats/output/spot_file.hpp"

#include <algorithm>

#include "formats/h5ad/h5ad_writer.hpp"
#include "formats/hdf5/text_heap.hpp"
#include "formats/output/row_pieces.hpp"

namespace spotwise {
namespace {

using Names = std::vector<std::string>;

struct Text {
  std::string path;
  NameList (SpotNames::*read)(Range) const;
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

SpotFile::SpotFile(const TissueReader& tissue, const SpotNames& names, const Names& columns, const LayOut& lay_out,
                   const StagedFile& staged) {
  const Layout& layout = tissue.layout();
  const Communicator& comm = layout.comm();
  const Index axes = comm.sum(std::ranges::count(tissue.own_spots(), 0, &Spot::z)) < layout.total_rows() ? 3 : 2;
  std::vector<Text> text{{"obs/_index", names.repeat() ? &SpotNames::keys : &SpotNames::barcodes}};
  if (names.repeat()) text.push_back({"obs/spot", &SpotNames::barcodes});
  const std::vector<Index> heap_starts = place_pieces(layout, [&](Range rows) {
    Index bytes = 0;
    for (const Text& column : text) bytes += text_heap_bytes((names.*column.read)(rows).names);
    return bytes;
  });
  const Index heap_bytes = comm.sum(heap_starts.back() - heap_starts.front());

  Names arrays;
  std::vector<Index> offsets;  // of those, and then of the heap
  comm.on_root([&] {
    H5adWriter file(staged.path);
    add_spots(file, tissue, names.repeat(), columns, axes);
    arrays = lay_out(file);
    arrays.insert(arrays.end(), {"obs/slice/codes", "obsm/spatial"});
    for (const Text& column : text) arrays.push_back(column.path);
    for (const std::string& array : arrays) offsets.push_back(file.offset_of(array));
    offsets.push_back(file.reserve(heap_bytes));
    file.close();
  });
  comm.broadcast(offsets);
  size_ = offsets.back() + heap_bytes;
  for (auto offset = offsets.begin(); const std::string& array : comm.gather_all(arrays)) offsets_[array] = *offset++;

  file_ = open_shared_file(comm, staged);
  const auto heap_address = [&](Range rows) { return offsets.back() + heap_starts[rows.begin / rows_per_task]; };
  const auto encode_text = [&](Range rows) {
    std::vector<TextHeap> heaps;
    for (Index address = heap_address(rows); const Text& column : text)
      address += std::ssize(heaps.emplace_back(encode_text_heap((names.*column.read)(rows).names, address)).collection);
    return heaps;
  };
  const auto write_rows = [&](Range rows, const std::vector<TextHeap>& heaps) {
    const Index first = layout.own().begin + rows.begin;
    Index address = heap_address(rows);
    for (std::size_t n = 0; n < heaps.size(); address += std::ssize(heaps[n++].collection)) {
      file_->write(address, heaps[n].collection);
      file_->write(offsets_.at(text[n].path) + first * text_reference_bytes, heaps[n].references);
    }
    std::vector<SmallIndex> slices;
    std::vector<double> positions;
    for (const Spot& spot : tissue.own_spots().read(rows)) {
      slices.push_back(spot.slice);
      positions.insert(positions.end(), {spot.x, spot.y});
      if (axes == 3) positions.push_back(spot.z);
    }
    write("obs/slice/codes", first, slices);
    write("obsm/spatial", first * axes, positions);
  };
  comm.together([&] { make_and_write({0, layout.own_rows()}, encode_text, write_rows); });
}

}  // namespace spotwise
