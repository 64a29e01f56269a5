#include "formats/zarr/zarr_array.hpp"

#include <boost/locale/encoding_utf.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <fstream>
#include <limits>
#include <numeric>
#include <utility>

#include "base/error.hpp"

namespace spotwise {
namespace {

/// What does not fit a whole number becomes -1, which is no index.
template <class To, class From>
To convert(From value) {
  if constexpr (std::is_floating_point_v<To>) {
    return static_cast<To>(value);
  } else if constexpr (std::is_floating_point_v<From>) {
    return std::abs(value) < static_cast<From>(std::numeric_limits<To>::max()) ? static_cast<To>(value) : -1;
  } else {
    return std::in_range<To>(value) ? static_cast<To>(value) : -1;
  }
}

/// An array's chunks, with a list taken as a table of one column.
struct Grid {
  Index columns;
  Index height;
  Index width;
  Index down;  ///< From a value in a chunk to the one below it, like the next to the one beside it.
  Index along;

  explicit Grid(const ZarrLayout& layout)
      : columns(layout.shape.size() == 1 ? 1 : layout.shape[1]),
        height(layout.chunk[0]),
        width(layout.shape.size() == 1 ? 1 : layout.chunk[1]),
        down(layout.by_columns ? 1 : width),
        along(layout.by_columns ? height : 1) {}

  /// Calls `visit(rows, columns)` for what each chunk has of some rows.
  void for_each_part(Range rows, const auto& visit) const {
    for (Index row = rows.begin; row < rows.end && columns > 0;) {
      const Range band{row, std::min(rows.end, row + height - row % height)};
      for_each_piece({0, columns}, width, [&](Range part) { visit(band, part); });
      row = band.end;
    }
  }
};

}  // namespace

ZarrArray::ZarrArray(std::filesystem::path folder, std::string where, ZarrLayout layout, bool never_blank)
    : folder_(std::move(folder)), where_(std::move(where)), layout_(std::move(layout)), never_blank_(never_blank) {}

void ZarrArray::refuse_as_damaged() const { refuse("{} cannot be read; the store is incomplete or damaged", where_); }

ValueKind ZarrArray::kind() const {
  return layout_.letter == 'f'               ? ValueKind::real
         : std::isupper(layout_.letter) != 0 ? ValueKind::text
                                             : ValueKind::whole;
}

std::optional<std::string> ZarrArray::read_packed(const std::vector<Index>& place) const {
  std::vector<Index> shard = place;
  Index chunks = 1;
  Index within = 0;
  for (std::size_t axis = 0; axis < place.size(); ++axis) {
    const Index along = layout_.shard[axis] / layout_.chunk[axis];
    shard[axis] /= along;
    within = within * along + place[axis] % along;
    chunks *= along;
  }
  const std::filesystem::path path = folder_ / layout_.key_of(shard);
  if (!exists(path)) return std::nullopt;
  if (!is_regular_file(path)) refuse_as_damaged();
  const std::uint64_t size = file_size(path);
  std::ifstream file(path, std::ios::binary);
  if (!file) refuse("cannot open {}: {}", path.string(), std::strerror(errno));
  const auto read_bytes = [&](std::uint64_t offset, std::uint64_t count) {
    if (offset > size || count > size - offset) refuse_as_damaged();
    std::string bytes(count, '\0');
    if (!file.seekg(static_cast<Index>(offset)).read(bytes.data(), std::ssize(bytes))) refuse_as_damaged();
    return bytes;
  };
  if (!layout_.sharded) return read_bytes(0, size);

  std::array<std::uint64_t, 2> extent{};
  const std::uint64_t index_bytes = chunks * sizeof(extent) + (layout_.index_checked ? 4 : 0);
  const std::string index = read_bytes(layout_.index_first ? 0 : size - index_bytes, index_bytes);
  if (layout_.index_checked && !unpack(Codec::crc32c, index)) refuse_as_damaged();
  std::memcpy(extent.data(), &index[within * sizeof(extent)], sizeof(extent));
  return extent[0] == UINT64_MAX ? std::nullopt : std::optional(read_bytes(extent[0], extent[1]));
}

const std::string& ZarrArray::chunk_at(Index band, Index across) {
  if (std::exchange(band_, band) != band) chunks_.clear();
  if (const auto known = chunks_.find(across); known != chunks_.end()) return known->second;
  std::optional<std::string> bytes = read_packed(shape().size() == 1 ? std::vector{band} : std::vector{band, across});
  if (!bytes && (!never_blank_ || across > 0)) return chunks_[across];
  for (const Codec codec : layout_.codecs) {
    if (bytes) bytes = unpack(codec, *bytes);
  }
  const Index size = std::reduce(layout_.chunk.begin(), layout_.chunk.end(), layout_.value_bytes, std::multiplies());
  if (!bytes || (layout_.letter != 'O' && std::ssize(*bytes) != size)) refuse_as_damaged();
  const Index word = layout_.letter == 'U' ? 4 : layout_.value_bytes;
  for (Index at = 0; layout_.big_endian && at < size; at += word) std::reverse(&(*bytes)[at], &(*bytes)[at + word]);
  return chunks_[across] = std::move(*bytes);
}

template <class From, class To>
void ZarrArray::read_as(Range rows, To* out) {
  const Grid grid(layout_);
  grid.for_each_part(rows, [&](Range band, Range part) {
    const std::string& chunk = chunk_at(band.begin / grid.height, part.begin / grid.width);
    for (Index i = band.begin; i < band.end; ++i) {
      To* const row = out + (i - rows.begin) * grid.columns + part.begin;
      if (chunk.empty()) std::fill_n(row, part.size(), convert<To>(layout_.fill));
      const Index first = (i - band.begin + band.begin % grid.height) * grid.down;
      for (Index j = 0; j < part.size() && !chunk.empty(); ++j) {
        From value;
        std::memcpy(&value, &chunk[(first + j * grid.along) * sizeof(From)], sizeof(From));
        row[j] = convert<To>(value);
      }
    }
  });
}

template <class T>
void ZarrArray::read(Range rows, T* out) {
  if (kind() == ValueKind::text) refuse("{} holds text, not numbers", where_);
  if (rows.end > shape().at(0)) refuse_as_damaged();
  const Index bytes = layout_.value_bytes;
  if (layout_.letter == 'f') return bytes == 4 ? read_as<float>(rows, out) : read_as<double>(rows, out);
  const auto read_whole = [&]<class Signed>(Signed /*kind*/) {
    layout_.letter == 'i' ? read_as<Signed>(rows, out) : read_as<std::make_unsigned_t<Signed>>(rows, out);
  };
  if (bytes == 1) read_whole(std::int8_t());
  if (bytes == 2) read_whole(std::int16_t());
  if (bytes == 4) read_whole(std::int32_t());
  if (bytes == 8) read_whole(std::int64_t());
}

template void ZarrArray::read(Range, Real*);
template void ZarrArray::read(Range, double*);
template void ZarrArray::read(Range, SmallIndex*);
template void ZarrArray::read(Range, Index*);

std::vector<std::string> ZarrArray::split_text(const std::string& chunk) const {
  std::vector<std::string> text(layout_.chunk[0] * (shape().size() == 2 ? layout_.chunk[1] : 1));
  std::string_view rest = chunk;
  const auto take = [&](std::size_t bytes) {
    if (bytes > rest.size()) refuse_as_damaged();
    return std::exchange(rest, rest.substr(bytes)).substr(0, bytes);
  };
  const auto take_length = [&] {
    std::uint32_t length = 0;
    std::memcpy(&length, take(sizeof(length)).data(), sizeof(length));
    return length;
  };
  if (chunk.empty()) return text;
  if (layout_.letter == 'O' && take_length() != text.size()) refuse_as_damaged();
  for (std::string& value : text) {
    value = take(layout_.letter == 'O' ? take_length() : layout_.value_bytes);
    if (layout_.letter == 'U') {
      std::u32string wide(value.size() / 4, 0);
      std::memcpy(wide.data(), value.data(), value.size());
      value = boost::locale::conv::utf_to_utf<char>(wide);
    }
    value.resize(std::min(value.size(), value.find('\0')));
  }
  return text;
}

std::vector<std::string> ZarrArray::read_text(Range rows) {
  if (shape().empty() || shape().size() > 2 || rows.end > shape()[0] || kind() != ValueKind::text) refuse_as_damaged();
  const Grid grid(layout_);
  std::vector<std::string> text(rows.size() * grid.columns);
  grid.for_each_part(rows, [&](Range band, Range part) {
    std::vector<std::string> chunk = split_text(chunk_at(band.begin / grid.height, part.begin / grid.width));
    for (Index i = band.begin; i < band.end; ++i) {
      for (Index j = 0; j < part.size(); ++j)
        text[(i - rows.begin) * grid.columns + part.begin + j] =
            std::move(chunk[i % grid.height * grid.down + j * grid.along]);
    }
  });
  return text;
}

void ZarrArray::refuse_lost_chunks() {
  constexpr double telling_entries = 500;
  if (shape().size() != 2 || shape()[0] == 0 || shape()[1] == 0 || layout_.value_bytes == 0) return;
  const std::array files{divide_up(shape()[0], layout_.shard[0]), divide_up(shape()[1], layout_.shard[1])};
  const auto is_there = [&](std::array<Index, 2> at) { return exists(folder_ / layout_.key_of({at[0], at[1]})); };
  // Of the nearest file along an axis, by its first chunk; zero if there is none close by.
  const auto density_beside = [&](const std::array<Index, 2>& at, int axis) {
    for (const Index step : {-1, 1, -2, 2}) {
      std::array beside = at;
      beside[axis] += step;
      if (beside[axis] < 0 || beside[axis] >= files[axis] || !is_there(beside)) continue;
      const std::string& chunk = chunk_at(beside[0] * (layout_.shard[0] / layout_.chunk[0]),
                                          beside[1] * (layout_.shard[1] / layout_.chunk[1]));
      double filled = 0;
      for (std::size_t first = 0; first < chunk.size(); first += layout_.value_bytes)
        filled +=
            std::string_view(chunk).substr(first, layout_.value_bytes).find_first_not_of('\0') != std::string::npos ? 1
                                                                                                                    : 0;
      return filled / static_cast<double>(layout_.chunk[0] * layout_.chunk[1]);
    }
    return 0.0;
  };
  for (Index n = 0; n < files[0] * files[1]; ++n) {
    const std::array at{n / files[1], n % files[1]};
    if (is_there(at)) continue;
    const auto extent = [&](int axis) {
      return static_cast<double>(std::min(layout_.shard[axis], shape()[axis] - at[axis] * layout_.shard[axis]));
    };
    if (extent(0) * extent(1) * std::min(density_beside(at, 0), density_beside(at, 1)) < telling_entries) continue;
    refuse(
        "{} lacks the chunk {}, although those rows and those genes have counts elsewhere; the store is incomplete or "
        "damaged. If that block is truly all zero, save the counts as a sparse matrix",
        where_, layout_.key_of({at[0], at[1]}));
  }
}

}  // namespace spotwise
