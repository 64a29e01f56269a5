#include "formats/output/spot_names.hpp"

#include <cstring>

#include "base/parallel/any_repeat.hpp"
#include "data/name_pieces.hpp"
#include "formats/output/row_pieces.hpp"

namespace spotwise {
namespace {

using Length = std::uint32_t;

void pack(std::initializer_list<std::string_view> parts, std::vector<char>& letters) {
  Length length = 0;
  for (const std::string_view part : parts) length += part.size();
  const auto bytes = std::bit_cast<std::array<char, sizeof(Length)>>(length);
  letters.insert(letters.end(), bytes.begin(), bytes.end());
  for (const std::string_view part : parts) letters.insert(letters.end(), part.begin(), part.end());
}

NameList unpack(std::vector<char> letters, Index count) {
  NameList list{std::move(letters), std::vector<std::string_view>(count)};
  for (const char* next = list.letters.data(); std::string_view & name : list.names) {
    Length length = 0;
    std::memcpy(&length, next, sizeof(Length));
    name = {next + sizeof(Length), length};
    next += sizeof(Length) + length;
  }
  return list;
}

/// By way of 64-bit hashes. Collective.
bool any_repeat(const Layout& layout, const std::function<NameList(Range)>& read) {
  std::vector<std::uint64_t> hashes(layout.own_rows());
  run_host_tasks({0, layout.own_rows()}, rows_per_task, [&](Range rows) {
    std::ranges::transform(read(rows).names, &hashes[rows.begin], std::hash<std::string_view>());
  });
  return spotwise::any_repeat(layout.comm(), std::move(hashes));
}

}  // namespace

SpotNames::SpotNames(const TissueReader& tissue, RunLog& log, const Workspace& space)
    : tissue_(tissue), packed_(space.stash) {
  const Layout& layout = tissue.layout();
  layout.comm().together([&] {
    std::vector<char> letters;
    const NameReader read = [&](Range rows) { return tissue.read_names(rows); };
    for_each_name_piece(read, layout.own(), [&](Index /*first*/, const std::vector<std::string>& names) {
      const Index start = starts_.back();
      letters.clear();
      for_each_piece({0, std::ssize(names)}, default_block_rows, [&](Range block) {
        for (Index i = block.begin; i < block.end; ++i) pack({names[i]}, letters);
        starts_.push_back(start + std::ssize(letters));
      });
      packed_.grow(starts_.back());
      packed_.write(start, std::as_bytes(std::span(letters)));
    });
  });
  repeat_ = any_repeat(layout, std::bind_front(&SpotNames::barcodes, this));
  if (repeat_ && any_repeat(layout, std::bind_front(&SpotNames::keys, this)))
    log.warn("barcodes repeat within a slice, so join the results by row order; --slice-key names the slices' column");
}

NameList SpotNames::barcodes(Range rows) const {
  const Index start = starts_[rows.begin / default_block_rows];
  std::vector<char> letters(starts_[divide_up(rows.end, default_block_rows)] - start);
  packed_.read(start, std::as_writable_bytes(std::span(letters)));
  return unpack(std::move(letters), rows.size());
}

NameList SpotNames::keys(Range rows) const {
  const NameList plain = barcodes(rows);
  std::vector<char> letters;
  for (Index i = 0; i < rows.size(); ++i)
    pack({tissue_.slices()[tissue_.own_spots()[rows.begin + i].slice], ":", plain.names[i]}, letters);
  return unpack(std::move(letters), rows.size());
}

}  // namespace spotwise
