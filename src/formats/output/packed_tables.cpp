#include "formats/output/packed_tables.hpp"

#include "base/ordered_tasks.hpp"
#include "base/row_store.hpp"
#include "formats/hdf5/chunk_packer.hpp"

namespace spotwise {

// It then fits HDF5's default cache of 1 MiB.
Index PackedTables::chunk_rows(Index columns) { return piece_rows(columns) / 8; }

PackedTables::PackedTables(const Layout& layout, Index columns, const std::map<std::string, Index>& headers, Index end,
                           const SharedFile& file)
    : layout_(layout), columns_(columns), chunk_rows_(chunk_rows(columns)), file_(file), end_(end) {
  for (int rank = 0; rank < layout.comm().size(); ++rank) {
    const Index row = layout.rows_of(rank).end;
    const Index first = row - row % chunk_rows_;
    if (first < row && (plain_rows_.empty() || plain_rows_.back() < first)) plain_rows_.push_back(first);
  }
  for (const auto& [path, header] : headers) {
    tables_[path] = {header, end_, {}};
    end_ += std::ssize(plain_rows_) * chunk_rows_ * row_bytes();
  }
}

void PackedTables::write(const std::string& path, Range rows, const Table& values) {
  const Communicator& comm = layout_.comm();
  Packed& table = tables_.at(path);
  const Range all{layout_.own().begin + rows.begin, layout_.own().begin + rows.end};
  const Index first = std::min(round_up(all.begin, chunk_rows_), all.end);
  const Range whole{first, std::max(first, all.end - all.end % chunk_rows_)};
  const auto values_of = [&](Range some) {
    return std::span(values.values).subspan((some.begin - all.begin) * columns_, some.size() * columns_);
  };
  std::vector<std::vector<std::uint8_t>> packed(whole.size() / chunk_rows_);
  const auto pack = [&](Index n) { packed[n] = pack_chunk(values_of(fixed_piece(whole, chunk_rows_, n))); };
  Index address = end_;
  const auto place = [&](Index n) {
    table.chunks.push_back({whole.begin + n * chunk_rows_, address, std::ssize(packed[n]), true});
    file_.write(address, packed[n].data(), packed[n].size());
    address += std::ssize(packed[n]);
  };
  if (comm.size() == 1) {  // a lone rank need not know the sizes first, and so writes while it packs
    run_host_tasks_in_order(std::ssize(packed), pack, place);
  } else {
    run_host_tasks(std::ssize(packed), pack);
  }
  Index bytes = 0;
  for (const std::vector<std::uint8_t>& chunk : packed) bytes += std::ssize(chunk);
  address += comm.sum_before(bytes);
  end_ += comm.sum(bytes);
  comm.together([&] {
    for (Index n = 0; comm.size() > 1 && n < std::ssize(packed); ++n) place(n);
    for (const Range part : {Range{all.begin, whole.begin}, Range{whole.end, all.end}}) {
      if (part.size() == 0) continue;
      const Index chunk = std::ranges::upper_bound(plain_rows_, part.begin) - plain_rows_.begin() - 1;
      file_.write(table.plain_start + (chunk * chunk_rows_ + part.begin % chunk_rows_) * row_bytes(),
                  values_of(part).data(), values_of(part).size_bytes());
    }
  });
}

void PackedTables::write_indices() {
  const Index plain_bytes = chunk_rows_ * row_bytes();
  for (auto& entry : tables_) {
    Packed& table = entry.second;
    std::vector<ChunkPlace> chunks = layout_.comm().gather(std::move(table.chunks));
    layout_.comm().on_root([&] {
      for (Index n = 0; n < std::ssize(plain_rows_); ++n)
        chunks.push_back({plain_rows_[n], table.plain_start + n * plain_bytes, plain_bytes, false});
      std::ranges::sort(chunks, {}, &ChunkPlace::first_row);
      const std::string index = encode_chunk_index(chunks, chunk_rows_, table.index = end_);
      file_.write(end_, index);
      end_ += std::ssize(index);
    });
  }
}

void PackedTables::link_indices(const std::filesystem::path& file) const {
  const OutputFile closed(file);
  for (const auto& [path, table] : tables_)
    closed.write(find_chunk_index_field(file, table.header), &table.index, sizeof(table.index));
}

}  // namespace spotwise
