#pragma once
#include <hdf5.h>

namespace spotwise {

/// Teaches HDF5 to read LZF, zstd and Blosc, as h5py and hdf5plugin write them. Later calls do nothing.
void register_hdf5_filters();

/// The most bytes that a filter packs into one.
[[nodiscard]] double best_packing(H5Z_filter_t filter);

}  // namespace spotwise
