#include "spotwise/io/tissue.hpp"

#include <algorithm>
#include <limits>

#include "spotwise/core/error.hpp"

namespace spotwise {
namespace {

std::vector<Index> first_rows_of(const std::vector<H5adInput>& files) {
  std::vector<Index> firsts{0};
  for (const H5adInput& file : files) firsts.push_back(firsts.back() + file.rows());
  constexpr Index most_spots = std::numeric_limits<SmallIndex>::max();
  if (firsts.back() > most_spots) refuse("the tissue has {} spots, and the limit is {}", firsts.back(), most_spots);
  return firsts;
}

Factor name_slices(const Communicator& comm, const Factor& own, const std::vector<SampleEntry>& entries, bool bare) {
  Factor slices = share_levels(comm, own);
  std::vector<Index> parts(entries.size());
  for (const std::string& level : slices.levels) ++parts[std::stoi(level)];
  for (std::string& level : slices.levels) {
    const int file = std::stoi(level);
    const std::string value = level.substr(level.find(':') + 1);
    if (value.empty() || (parts[file] == 1 && !bare)) {
      level = entries[file].name;
    } else {
      level = bare ? value : entries[file].name + ':' + value;
    }
  }
  return share_levels(comm, slices);
}

}  // namespace

Tissue::Tissue(const Communicator& comm, std::vector<H5adInput> files, const std::vector<SampleEntry>& entries,
               const std::string& slice_key, bool bare_slices)
    : files_(std::move(files)), first_rows_(first_rows_of(files_)), layout_(comm, first_rows_.back()) {
  const Range own = layout_.own();
  Factor slices;
  comm.together([&] {
    slices = read_slices(own, slice_key);
    own_spots_.reserve(own.size());
    for (std::size_t f = 0; f < files_.size(); ++f) {
      const Range rows = within(f, own);
      std::ignore = files_[f].obs().index();  // a fault in the barcodes must not wait until they are written
      const std::vector<double> nowhere(rows.size(), NAN);
      const auto [x, y] = files_[f].has_positions() ? files_[f].read_positions(rows) : std::array{nowhere, nowhere};
      for (Index i = 0; i < rows.size(); ++i) own_spots_.push_back({first_rows_[f] + rows.begin + i, x[i], y[i]});
      readers_.emplace_back(files_[f].matrix(), rows);
    }
  });
  slices = name_slices(comm, slices, entries, bare_slices);
  slices_ = std::move(slices.levels);
  for (Index i = 0; i < own.size(); ++i) own_spots_[i].slice = slices.codes[i];
}

Range Tissue::within(std::size_t file, Range rows) const {
  const auto place = [&](Index row) { return std::clamp<Index>(row - first_rows_[file], 0, files_[file].rows()); };
  return {place(rows.begin), place(rows.end)};
}

void Tissue::read_counts(std::span<const Index> rows, const std::vector<GeneMap>& genes, Counts& out) {
  out.clear();
  out.rows.num_columns = genes[0].num_columns;
  for (std::size_t f = 0; f < files_.size(); ++f) {
    std::vector<Index> in_file(std::ranges::lower_bound(rows, first_rows_[f]),
                               std::ranges::lower_bound(rows, first_rows_[f + 1]));
    for (Index& row : in_file) row -= first_rows_[f];
    if (!in_file.empty()) readers_[f].read(in_file, genes[f], out);
  }
}

std::vector<std::string> Tissue::read_names(Range rows) const {
  std::vector<std::string> names;
  names.reserve(rows.size());
  for (std::size_t f = 0; f < files_.size(); ++f) {
    if (within(f, rows).size() == 0) continue;
    std::ranges::move(files_[f].obs().index().read_text(within(f, rows)), std::back_inserter(names));
  }
  return names;
}

Factor Tissue::read_slices(Range rows, const std::string& slice_key) const {
  const std::string key = slice_key.empty() ? "slice" : slice_key;
  Factor all;
  for (std::size_t f = 0; f < files_.size(); ++f) {
    const Range part = within(f, rows);
    if (part.size() == 0) continue;
    const Frame obs = files_[f].obs();
    const Factor own = obs.has(key) || !slice_key.empty() ? obs.column(key, "--slice-key").read_factor(part)
                                                          : Factor{{""}, std::vector<SmallIndex>(part.size())};
    for (const SmallIndex code : own.codes) all.codes.push_back(static_cast<SmallIndex>(all.levels.size()) + code);
    for (const std::string& level : own.levels) all.levels.push_back(fmt::format("{}:{}", f, level));
  }
  return all;
}

}  // namespace spotwise
