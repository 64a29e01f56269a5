#include "formats/hdf5/text_heap.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace spotwise {
namespace {

static_assert(std::endian::native == std::endian::little, "the format is little-endian");

constexpr Index header_bytes = 16;  // of the collection, and of each object
constexpr Index smallest_collection = 4096;

template <class T>
void store(Index value, char* place) {
  const auto narrowed = static_cast<T>(value);
  std::memcpy(place, &narrowed, sizeof(T));
}

Index object_bytes(std::string_view text) { return header_bytes + round_up(std::ssize(text), 8); }

}  // namespace

Index text_heap_bytes(std::span<const std::string_view> text) {
  Index bytes = 2 * header_bytes;  // the collection's, and that of object 0, which is the free space
  for (const std::string_view value : text) bytes += object_bytes(value);
  return std::max(bytes, smallest_collection);
}

TextHeap encode_text_heap(std::span<const std::string_view> text, Index address) {
  TextHeap heap{"GCOL\1", std::string(text.size() * text_reference_bytes, '\0')};
  const Index size = text_heap_bytes(text);
  heap.collection.resize(size);
  store<std::uint64_t>(size, &heap.collection[8]);
  Index next = header_bytes;
  for (Index i = 0; i < std::ssize(text); ++i) {
    char* object = &heap.collection[next];
    store<std::uint16_t>(i + 1, object);
    store<std::uint64_t>(std::ssize(text[i]), object + 8);
    std::ranges::copy(text[i], object + header_bytes);
    next += object_bytes(text[i]);

    char* reference = &heap.references[i * text_reference_bytes];
    store<std::uint32_t>(std::ssize(text[i]), reference);
    store<std::uint64_t>(address, reference + 4);
    store<std::uint32_t>(i + 1, reference + 12);
  }
  store<std::uint64_t>(size - next, &heap.collection[next + 8]);
  return heap;
}

}  // namespace spotwise
