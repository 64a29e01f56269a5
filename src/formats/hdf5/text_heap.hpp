#pragma once
#include <span>
#include <string>

#include "base/index.hpp"

// HDF5 keeps variable-length strings in "global heap collections", and lets only one process write them. These are the
// bytes that it would write (its file format specification, III.E), so that every rank and thread can write its own.
namespace spotwise {

/// What a data set of such strings holds for each: its length, and where it lies.
inline constexpr Index text_reference_bytes = 16;

/// The size of a collection of `text`, which may have up to 65,535 strings.
[[nodiscard]] Index text_heap_bytes(std::span<const std::string_view> text);

struct TextHeap {
  std::string collection;
  std::string references;
};

/// For a collection that will start at `address` in a file with 8-byte addresses and lengths.
[[nodiscard]] TextHeap encode_text_heap(std::span<const std::string_view> text, Index address);

}  // namespace spotwise
