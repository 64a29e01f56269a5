#include "spotwise/io/results.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "spotwise/core/host_tasks.hpp"
#include "spotwise/core/random.hpp"
#include "spotwise/io/csv.hpp"
#include "spotwise/io/h5ad_writer.hpp"
#include "spotwise/io/output_files.hpp"

namespace spotwise {
namespace {

using Names = std::vector<std::string>;
constexpr Index rows_per_task = 8192;

/// Whether two spots anywhere have the same key, by way of 64-bit hashes that are spread over the ranks.
template <class Hash>
bool any_repeat(const Layout& layout, const Hash& hash_of) {
  const Communicator& comm = layout.comm();
  std::vector<std::uint64_t> hashes(layout.own_rows());
  run_host_tasks({0, layout.own_rows()}, rows_per_task, [&](Range rows) {
    for (Index i = rows.begin; i < rows.end; ++i) hashes[i] = hash_of(i);
  });
  hashes = comm.route(std::move(hashes), [&](std::uint64_t hash) { return hash % comm.size(); });
  Parcels<std::uint64_t> buckets(256);
  for (const std::uint64_t hash : hashes) buckets[hash >> 56].push_back(hash);
  std::vector<Index> repeats(buckets.size());
  run_host_tasks(std::ssize(buckets), [&](Index b) {
    std::ranges::sort(buckets[b]);
    repeats[b] = std::ssize(std::ranges::unique(buckets[b]));
  });
  return comm.sum(std::reduce(repeats.begin(), repeats.end())) > 0;
}

void write_csv(const Tissue& tissue, Names names, const Estimates& estimates, const std::filesystem::path& path) {
  const Communicator& comm = tissue.layout().comm();
  const Range own{0, std::ssize(names)};
  Names slices = tissue.slices();
  for (std::string& slice : slices) slice = ',' + csv_field(slice);
  const auto slice_of = [&](Index i) -> const std::string& { return slices[tissue.own_spots()[i].slice]; };

  std::vector<Index> starts(divide_up(own.size(), rows_per_task) + 1);
  run_host_tasks(own, rows_per_task, [&](Range rows) {
    Index bytes = 0;
    for (Index i = rows.begin; i < rows.end; ++i) {
      names[i] = csv_field(std::move(names[i]));
      bytes += std::ssize(names[i]) + std::ssize(slice_of(i)) + fractions_length(estimates.fractions.row(i));
    }
    starts[rows.begin / rows_per_task + 1] = bytes;
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  const std::string header = proportions_header(estimates.types);
  const Index first_byte = std::ssize(header) + comm.sum_before(starts.back());

  comm.together([&] {
    const SharedFile file(path);
    if (comm.is_root()) file.write(0, header);
    run_host_tasks(own, rows_per_task, [&](Range rows) {
      const Index task = rows.begin / rows_per_task;
      std::string text;
      text.reserve(starts[task + 1] - starts[task]);
      for (Index i = rows.begin; i < rows.end; ++i) {
        append_fractions(estimates.fractions.row(i), text.append(names[i]).append(slice_of(i)));
      }
      file.write(first_byte + starts[task], text);
    });
  });
}

/// A numeric array of result.h5ad, and this rank's rows of it.
struct SpotArray {
  std::string path;
  std::span<const std::byte> own;
  Index row_bytes;
};

template <class T>
SpotArray spot_array(std::string path, const std::vector<T>& own, Index width = 1) {
  return {std::move(path), std::as_bytes(std::span(own)), width * Index{sizeof(T)}};
}

void write_names(const Tissue& tissue, const Names& own_names, bool repeated, H5adWriter& file) {
  const Index known = std::ssize(own_names);
  const auto write_piece = [&](Range rows) {
    Names names = rows.end <= known ? Names(own_names.begin() + rows.begin, own_names.begin() + rows.end)
                                    : tissue.read_names(rows);
    if (repeated) {
      file.write_text("obs/spot", rows.begin, names);
      const Factor slices = tissue.read_slices(rows);
      for (Index i = 0; i < rows.size(); ++i) names[i] = slices.levels[slices.codes[i]] + ':' + names[i];
    }
    file.write_text("obs/_index", rows.begin, names);
  };
  for_each_piece({0, tissue.layout().total_rows()}, 1 << 17, write_piece);
}

/// Writes all but the numeric arrays' values, and returns where each of `arrays` starts.
std::vector<Index> write_structure(const Tissue& tissue, const Names& names, bool repeated, const Estimates& estimates,
                                   const std::vector<SpotArray>& arrays, const std::filesystem::path& path) {
  const Index spots = tissue.layout().total_rows();
  const Index types = std::ssize(estimates.types);
  H5adWriter file(path);
  for (const char* dict : {"layers", "obsm", "uns"}) file.add_dict(dict);
  file.add_frame("var", types, {});
  file.write_text("var/_index", 0, estimates.types);
  file.add_frame("obs", spots, repeated ? Names{"spot", "slice", "total_counts"} : Names{"slice", "total_counts"});
  if (repeated) file.add_text("obs/spot", spots);
  file.add_categorical("obs/slice", spots, tissue.slices());
  file.add_array<Real>("obs/total_counts", {spots});
  file.add_array<double>("obsm/spatial", {spots, 2});
  file.add_array<Real>("X", {spots, types});
  for (const Estimates::Layer& layer : estimates.layers) file.add_array<Real>("layers/" + layer.name, {spots, types});
  write_names(tissue, names, repeated, file);
  std::vector<Index> offsets(arrays.size());
  std::ranges::transform(arrays, offsets.begin(), [&](const SpotArray& array) { return file.offset_of(array.path); });
  file.close();
  return offsets;
}

void write_h5ad(const Tissue& tissue, const Names& names, bool repeated, const Estimates& estimates,
                const std::filesystem::path& path) {
  const Communicator& comm = tissue.layout().comm();
  std::vector<SmallIndex> slices;
  std::vector<double> positions;
  for (const Spot& spot : tissue.own_spots()) {
    slices.push_back(spot.slice);
    positions.insert(positions.end(), {spot.x, spot.y});
  }
  const Index types = std::ssize(estimates.types);
  std::vector arrays{spot_array("X", estimates.fractions.values, types), spot_array("obs/slice/codes", slices),
                     spot_array("obs/total_counts", estimates.total_counts), spot_array("obsm/spatial", positions, 2)};
  for (const auto& [name, fractions] : estimates.layers)
    arrays.push_back(spot_array("layers/" + name, fractions.values, types));

  std::vector<Index> offsets;
  comm.on_root([&] { offsets = write_structure(tissue, names, repeated, estimates, arrays, path); });
  offsets = comm.gather_all(offsets);
  comm.together([&] {
    const SharedFile file(path);
    for (std::size_t a = 0; a < arrays.size(); ++a) {
      file.write(offsets[a] + tissue.layout().own().begin * arrays[a].row_bytes, arrays[a].own.data(),
                 arrays[a].own.size());
    }
  });
}

}  // namespace

void write_results(const Tissue& tissue, const Estimates& estimates, const std::filesystem::path& csv,
                   const std::filesystem::path& h5ad, RunLog& log) {
  const Layout& layout = tissue.layout();
  Names names;
  layout.comm().together([&] { names = tissue.read_names(layout.own()); });
  const auto name_hash = [&](Index i) { return std::hash<std::string>()(names[i]); };
  const bool repeated = any_repeat(layout, name_hash);
  if (repeated &&
      any_repeat(layout, [&](Index i) { return Random::mix(name_hash(i) + tissue.own_spots()[i].slice); })) {
    log.warn("barcodes repeat within a slice, so join the results by row order; --slice-key names the slices' column");
  }
  write_h5ad(tissue, names, repeated, estimates, h5ad);
  write_csv(tissue, std::move(names), estimates, csv);
}

}  // namespace spotwise
