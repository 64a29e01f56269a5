#include "formats/hdf5/array_cursor.hpp"

#include <algorithm>
#include <cstring>

namespace spotwise {
namespace {

/// Undoes HDF5's shuffle, which stores the first bytes of all values, then their second bytes, and so on.
template <Index Bytes>
void unshuffle(const std::byte* __restrict from, Index count, std::byte* __restrict to) {
  for (Index i = 0; i < count; ++i) {
    for (Index byte = 0; byte < Bytes; ++byte) to[i * Bytes + byte] = from[byte * count + i];
  }
}

/// In place, as the result is no wider. What does not fit an index becomes one that is out of range.
template <class From, class To>
void narrow(std::byte* values, Index count) {
  for (Index i = 0; i < count; ++i) {
    From value;
    std::memcpy(&value, values + i * sizeof(From), sizeof(From));
    auto narrowed = static_cast<To>(value);
    if constexpr (std::is_integral_v<To>) narrowed = narrowed == value ? narrowed : -1;
    std::memcpy(values + i * sizeof(To), &narrowed, sizeof(To));
  }
}

herr_t read_raw_chunk(hid_t dataset, hsize_t first, std::uint32_t& skipped_filters, std::vector<std::byte>& raw) {
#if H5_VERS_MAJOR >= 2
  std::size_t room = raw.size();
  return H5Dread_chunk2(dataset, H5P_DEFAULT, &first, &skipped_filters, raw.data(), &room);
#else
  return H5Dread_chunk(dataset, H5P_DEFAULT, &first, &skipped_filters, raw.data());
#endif
}

}  // namespace

ArrayCursor::ArrayCursor(Hdf5Node dataset, hid_t type)
    : dataset_(std::move(dataset)),
      type_(type),
      stored_type_(H5Dget_type(dataset_.id())),
      element_bytes_(static_cast<Index>(H5Tget_size(type))),
      stored_bytes_(static_cast<Index>(H5Tget_size(stored_type_))),
      converts_(H5Tequal(type, stored_type_) <= 0),
      inflater_(libdeflate_alloc_decompressor(), libdeflate_free_decompressor) {
  const Hdf5Id creation(H5Dget_create_plist(dataset_.id()));
  std::vector<H5Z_filter_t> filters(H5Pget_nfilters(creation));
  for (unsigned i = 0; i < filters.size(); ++i) {
    filters[i] = H5Pget_filter2(creation, i, nullptr, nullptr, nullptr, 0, nullptr, nullptr);
  }
  shuffled_ =
      filters == std::vector{H5Z_FILTER_SHUFFLE, H5Z_FILTER_DEFLATE} && (stored_bytes_ == 4 || stored_bytes_ == 8);
  // The conversions that 10x files need. HDF5's own would hold its lock.
  const auto is = [&](hid_t from, hid_t to) { return H5Tequal(stored_type_, from) > 0 && H5Tequal(type, to) > 0; };
  if (is(H5T_NATIVE_INT64, H5T_NATIVE_INT32)) narrow_ = narrow<Index, SmallIndex>;
  if (is(H5T_NATIVE_INT32, H5T_NATIVE_FLOAT)) narrow_ = narrow<SmallIndex, Real>;
  hsize_t length = 0;
  if ((shuffled_ || filters == std::vector{H5Z_FILTER_DEFLATE}) && H5Pget_chunk(creation, 1, &length) == 1) {
    chunk_length_ = static_cast<Index>(length);
  }
}

void ArrayCursor::copy_decoded(Range elements, std::byte* out) {
  for (Index next = elements.begin; next < elements.end;) {
    const Index chunk = next / chunk_length_;
    if (chunk != decoded_chunk_) decode(chunk);
    const Index skipped = next - chunk * chunk_length_;
    const Index count = std::min(elements.end - next, chunk_length_ - skipped);
    out = std::copy_n(&decoded_[skipped * element_bytes_], count * element_bytes_, out);
    next += count;
  }
}

void ArrayCursor::decode(Index chunk) {
  const hsize_t first = chunk * chunk_length_;
  decoded_.resize(chunk_length_ * std::max(element_bytes_, stored_bytes_));
  decoded_chunk_ = chunk;
  hsize_t bytes = 0;
  {
    const auto lock = lock_hdf5();
    std::uint32_t skipped_filters = 0;
    H5Dget_chunk_storage_size(dataset_.id(), &first, &bytes);
    raw_.resize(std::max<std::size_t>(raw_.size(), bytes));
    if (bytes > 0 && read_raw_chunk(dataset_.id(), first, skipped_filters, raw_) < 0) {
      dataset_.refuse_as_damaged();
    }
    if (bytes == 0 || skipped_filters != 0) {  // never written, or stored plain because it would not shrink
      const Index begin = chunk * chunk_length_;
      const auto [in_memory, in_file] =
          select_hdf5_rows(dataset_.id(), {begin, std::min(begin + chunk_length_, dataset_.length())});
      if (H5Dread(dataset_.id(), type_, in_memory, in_file, H5P_DEFAULT, decoded_.data()) < 0)
        dataset_.refuse_as_damaged();
      return;
    }
  }
  const std::size_t size = chunk_length_ * stored_bytes_;
  if (libdeflate_zlib_decompress(inflater_.get(), raw_.data(), bytes, decoded_.data(), size, nullptr) !=
      LIBDEFLATE_SUCCESS) {
    dataset_.refuse_as_damaged();
  }
  if (shuffled_) {
    raw_.resize(std::max(raw_.size(), decoded_.size()));
    (stored_bytes_ == 4 ? unshuffle<4> : unshuffle<8>)(decoded_.data(), chunk_length_, raw_.data());
    std::swap(raw_, decoded_);
  }
  if (narrow_ != nullptr) {
    narrow_(decoded_.data(), chunk_length_);
  } else if (converts_) {
    const auto lock = lock_hdf5();
    if (H5Tconvert(stored_type_, type_, chunk_length_, decoded_.data(), nullptr, H5P_DEFAULT) < 0) {
      dataset_.refuse_as_damaged();
    }
  }
}

}  // namespace spotwise
