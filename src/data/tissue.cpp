#include "data/tissue.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/error.hpp"
#include "data/names.hpp"
#include "formats/text/joined_tables.hpp"
#include "formats/text/position_reader.hpp"

namespace spotwise {
namespace {

std::vector<Index> first_rows_of(const std::vector<Input>& files) {
  std::vector<Index> firsts{0};
  for (const Input& file : files) firsts.push_back(firsts.back() + file.matrix.rows);
  constexpr Index most_spots = std::numeric_limits<SmallIndex>::max();
  if (firsts.back() > most_spots) refuse("the tissue has {} spots, and the limit is {}", firsts.back(), most_spots);
  return firsts;
}

/// A spot without one lies in the plane.
Real height(double z) { return std::abs(z) < 1e30 ? static_cast<Real>(z) : 0; }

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

/// Gives the spots their rows of a table. A barcode with several rows takes the one whose slice is its sample or its
/// own.
Index join_positions(PositionReader& table, const std::vector<std::string>& names,
                     const std::vector<SampleEntry>& entries, std::vector<Spot>& spots, Factor& slices) {
  enum class Match : std::uint8_t { none, by_name, twice, by_slice };
  const Factor before = slices;
  LevelCoder coder(slices);
  const RowsByName rows = index_names(names);
  std::vector<Match> matches(spots.size());
  std::vector<std::string> samples(entries.size());
  std::ranges::transform(entries, samples.begin(), name_key, &SampleEntry::name);
  while (table.next()) {
    const PositionReader::Row& row = table.row();
    const std::string slice = name_key(row.slice);
    for (auto [entry, last] = rows.equal_range(name_key(row.spot)); entry != last; ++entry) {
      const Index i = entry->second;
      const std::string& level = before.levels[before.codes[i]];
      const int file = std::stoi(level);
      const bool own_slice =
          slice == samples[file] || (!slice.empty() && slice == name_key(level.substr(level.find(':') + 1)));
      if (!own_slice && (matches[i] == Match::by_slice || std::ranges::count(samples, slice) > 0)) continue;
      const bool differs = spots[i].placed() && (spots[i].x != row.x || spots[i].y != row.y);
      if (own_slice && matches[i] == Match::by_slice && differs)
        refuse("{}: '{}' has another position already", table.where(), row.spot);
      matches[i] = own_slice ? Match::by_slice : differs || matches[i] == Match::twice ? Match::twice : Match::by_name;
      spots[i].x = row.x;
      spots[i].y = row.y;
      spots[i].z = height(row.z);
      if (table.has_slices()) slices.codes[i] = coder(fmt::format("{}:{}", file, row.slice));
    }
  }
  if (const auto twice = std::ranges::find(matches, Match::twice); twice != matches.end()) {
    const std::string where = table.where();
    refuse(
        "{} has several positions for '{}'; make the names unique, or give each slice as an input of its own and name "
        "it in a column 'slice'",
        where.substr(0, where.rfind(',')), names[twice - matches.begin()]);
  }
  return std::ssize(matches) - std::ranges::count(matches, Match::none);
}

}  // namespace

Tissue::Tissue(const Communicator& comm, std::vector<Input> files, const std::vector<SampleEntry>& entries,
               const TissueOptions& options)
    : files_(std::move(files)), first_rows_(first_rows_of(files_)), layout_(comm, first_rows_.back()) {
  const Range own = layout_.own();
  Factor slices;
  Index found = 0;
  comm.together([&] {
    std::optional<PositionReader> table;
    if (!options.positions.empty())
      table.emplace(options.positions, options.slice_key, find_name_column(options.positions, files_[0]).column);
    slices = read_spots(options.slice_key.empty() ? "slice" : options.slice_key, !table,
                        !options.slice_key.empty() && !(table && table->has_slices()));
    if (table) found = join_positions(*table, read_names(own), entries, own_spots_, slices);
    for (std::size_t f = 0; f < files_.size(); ++f) readers_.emplace_back(files_[f].matrix, within(f, own));
  });
  if (!options.positions.empty() && comm.sum(found) == 0) refuse_unmatched(options.positions, files_[0]);
  slices = name_slices(comm, slices, entries, options.bare_slices);
  slices_ = std::move(slices.levels);
  for (Index i = 0; i < own.size(); ++i) own_spots_[i].slice = slices.codes[i];
}

Range Tissue::within(std::size_t file, Range rows) const {
  const auto place = [&](Index row) { return std::clamp<Index>(row - first_rows_[file], 0, files_[file].matrix.rows); };
  return {place(rows.begin), place(rows.end)};
}

void Tissue::read_counts(std::span<const Index> rows, const GeneMaps& genes, Counts& out) {
  out.clear();
  out.rows.num_columns = genes.num_columns();
  for (std::size_t f = 0; f < files_.size(); ++f) {
    std::vector<Index> in_file(std::ranges::lower_bound(rows, first_rows_[f]),
                               std::ranges::lower_bound(rows, first_rows_[f + 1]));
    for (Index& row : in_file) row -= first_rows_[f];
    if (in_file.empty()) continue;
    if (f != last_read_) readers_[std::exchange(last_read_, f)].rest();
    readers_[f].read(in_file, genes.of_file(f), out);
  }
}

Index Tissue::count_filled(std::span<const Index> rows, const GeneMaps& genes, Index enough) {
  Index filled = 0;
  Counts counts;
  for_each_piece({0, std::ssize(rows)}, 1024, [&](Range piece) {
    if (filled >= enough) return;
    read_counts(rows.subspan(piece.begin, piece.size()), genes, counts);
    filled += piece.size() - std::ranges::count(counts.totals, 0);
  });
  return filled;
}

Index Tissue::mended_spots() const {
  Index mended = 0;
  for (const CountReader& reader : readers_) mended += std::ssize(reader.mended_rows());
  return mended;
}

std::vector<std::string> Tissue::read_names(Range rows) const {
  std::vector<std::string> names;
  names.reserve(rows.size());
  for (std::size_t f = 0; f < files_.size(); ++f) {
    if (within(f, rows).size() == 0) continue;
    std::ranges::move(files_[f].read_names(within(f, rows)), std::back_inserter(names));
  }
  return names;
}

Factor Tissue::read_spots(const std::string& slice_key, bool own_positions, bool key_required) {
  Factor all;
  own_spots_.reserve(layout_.own_rows());
  for (std::size_t f = 0; f < files_.size(); ++f) {
    const Input& file = files_[f];
    const Range part = within(f, layout_.own());
    if (part.size() == 0) continue;
    const std::vector<double> nowhere(part.size(), NAN);
    const auto [x, y, z] =
        own_positions && file.read_positions ? file.read_positions(part) : Positions{nowhere, nowhere, {}};
    for (Index i = 0; i < part.size(); ++i)
      own_spots_.push_back({first_rows_[f] + part.begin + i, x[i], y[i], 0, z.empty() ? 0 : height(z[i])});

    if (key_required && !file.obs)
      refuse("{} has no column '{}' for --slice-key; give one in a --positions table", file.path, slice_key);
    Factor own{{""}, std::vector<SmallIndex>(part.size())};
    if (file.obs && (key_required || file.obs().has(slice_key))) {
      own = file.obs().column(slice_key, "--slice-key").read_factor(part);
    } else if (file.read_slides) {
      own = file.read_slides(part);
    }
    for (const SmallIndex code : own.codes) all.codes.push_back(static_cast<SmallIndex>(all.levels.size()) + code);
    for (const std::string& level : own.levels) all.levels.push_back(fmt::format("{}:{}", f, level));
  }
  return all;
}

}  // namespace spotwise
