#pragma once
#include <libdeflate.h>

#include <cstddef>

#include "formats/hdf5/hdf5.hpp"

namespace spotwise {

/// One thread's way into a long 1-D data set. HDF5 would decompress under its one lock, so gzip chunks are taken from
/// it raw and decoded here; the last one is kept, as reads move forward in steps shorter than a chunk.
class ArrayCursor {
 public:
  /// Not thread-safe, unlike read(). `type` is the HDF5 type that reads give.
  ArrayCursor(Hdf5Node dataset, hid_t type);

  template <class T>
  void read(Range elements, T* out) {
    if (chunk_length_ == 0) return dataset_.read(elements, out);
    copy_decoded(elements, reinterpret_cast<std::byte*>(out));
  }

 private:
  void copy_decoded(Range elements, std::byte* out);
  void decode(Index chunk);

  Hdf5Node dataset_;
  hid_t type_;
  Hdf5Id stored_type_;
  Index element_bytes_;
  Index stored_bytes_;
  bool converts_;
  bool shuffled_ = false;
  void (*narrow_)(std::byte*, Index) = nullptr;
  Index chunk_length_ = 0;  ///< Zero unless chunks are decoded here.
  Index decoded_chunk_ = -1;
  std::vector<std::byte> raw_;
  std::vector<std::byte> decoded_;
  std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater_;
};

}  // namespace spotwise
