#include "data/tissue_reader.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/error.hpp"
#include "data/annotated_data.hpp"
#include "data/factor.hpp"
#include "data/in_tissue.hpp"
#include "data/names.hpp"
#include "data/slides.hpp"

namespace spotwise {
namespace {

std::vector<Index> first_rows_of(const std::vector<Sample>& samples) {
  std::vector<Index> firsts{0};
  for (const Sample& sample : samples) firsts.push_back(firsts.back() + sample.spots.matrix.rows);
  constexpr Index most_spots = std::numeric_limits<SmallIndex>::max();
  if (firsts.back() > most_spots) refuse("the tissue has {} spots, and the limit is {}", firsts.back(), most_spots);
  return firsts;
}

/// A sample in one piece keeps its own name, unless its slices stand bare. Collective.
Factor name_slices(const Communicator& comm, const PlacedSpots& own, const std::vector<Sample>& samples, bool bare) {
  Factor slices;
  std::vector<char> used(own.keys.size());
  for (const Spot& spot : own.spots) used[slices.codes.emplace_back(spot.slice)] = 1;
  std::vector<Index> owners;
  std::vector<std::string> names;
  for (std::size_t k = 0; k < used.size(); ++k) {
    if (used[k] == 0) continue;
    owners.push_back(own.keys[k].sample);
    names.push_back(name_key(own.keys[k].name));
  }
  owners = comm.gather_all(owners);
  names = comm.gather_all(names);
  std::vector<std::set<std::string>> parts(samples.size());
  for (std::size_t k = 0; k < owners.size(); ++k) parts[owners[k]].insert(names[k]);
  for (const auto& [sample, name] : own.keys) {
    const std::string& whole = samples[sample].info.name;
    const bool in_one_piece = name_key(name).empty() || (parts[sample].size() == 1 && !bare);
    slices.levels.push_back(in_one_piece ? whole : bare ? name : whole + ':' + name);
  }
  return share_levels(comm, slices);
}

}  // namespace

Index count_spots(const std::vector<Sample>& samples) { return first_rows_of(samples).back(); }

TissueReader::TissueReader(const Communicator& comm, std::vector<Sample> all, const TissueOptions& options)
    : samples_(std::make_shared<const std::vector<Sample>>(std::move(all))),
      first_rows_(first_rows_of(samples())),
      layout_(comm, {options.spare_ranks, comm.size()}, first_rows_.back()),
      placed_by_table_(options.place),
      in_memory_(options.in_memory) {
  const Range own = layout_.own();
  PlacedSpots placed;
  comm.together([&] { placed = read_spots(options); });
  if (options.place) options.place([this](Range rows) { return read_names(rows); }, own, placed);
  Factor slices = name_slices(comm, placed, samples(), options.bare_slices);
  slices_ = std::move(slices.levels);
  if (!std::ranges::equal(placed.spots, slices.codes, {}, &Spot::slice))
    placed.spots.change([&](Index i, Spot& spot) { spot.slice = slices.codes[i]; });
  own_spots_ = std::make_shared<const SpotList>(std::move(placed.spots));
  for (std::size_t s = 0; s < samples().size(); ++s) readers_.emplace_back(samples()[s].spots.matrix, within(s, own));
}

TissueReader join_samples(const Communicator& comm, std::vector<Sample> samples, TissueOptions options, RunLog& log) {
  if (samples.empty()) refuse("the tissue has no samples");
  std::set<std::string> names;
  for (const auto& [info, spots] : samples) {
    if (!names.insert(name_key(info.name)).second)
      refuse("two samples are named '{}'; give each a name of its own", info.name);
  }
  comm.together([&] {
    for (Sample& sample : samples) {
      if (options.slice_key.empty()) find_slides(sample.spots, log);
      blank_spots_outside_tissue(sample.spots, log);
    }
  });
  options.bare_slices = samples.size() == 1;
  return {comm, std::move(samples), options};
}

void TissueReader::check_positions(RunLog& log) const {
  for (const Sample& sample : samples()) {
    if (sample.spots.read_positions || placed_by_table_) continue;
    if (in_memory_) {
      refuse("{} has no positions; give each spot's x and y in --positions, or learn with --spatial-neighbours 0",
             sample.spots.source);
    }
    refuse(
        "{} has no positions: not in obsm/spatial or obs, in Visium HD barcodes, or in a table of its instrument, such "
        "as spatial/tissue_positions.csv or cells.csv.gz. SpatialData's shapes are not read. Give a table of spot, x "
        "and y with --positions, or learn with --spatial-neighbours 0",
        sample.spots.source);
  }
  const Index unplaced = layout_.total_rows() - layout_.comm().sum(std::ranges::count_if(own_spots(), &Spot::placed));
  if (unplaced == layout_.total_rows()) {
    refuse("no spot of {} has a finite position; give them with --positions, or learn with --spatial-neighbours 0",
           samples()[0].spots.source);
  }
  if (unplaced > 0) log.warn(fmt::format("{} spots have no position, and are fitted without neighbours", unplaced));
}

void TissueReader::refuse_as_empty() const {
  refuse("no spot has counts in the shared genes: {} is all zero there", samples()[0].spots.source);
}

SharedGenes TissueReader::match(const GeneNames& known) const {
  if (known.lists.empty()) refuse("{} names no genes", known.source);
  SharedGenes shared;
  layout_.comm().together([&] {
    GeneMatcher matcher(known, genes_of(samples()[0].spots));
    for (const Sample& sample : samples()) matcher.add(genes_of(sample.spots));
    shared = matcher.shared();
  });
  return shared;
}

Range TissueReader::within(std::size_t sample, Range rows) const {
  const auto place = [&](Index row) {
    return std::clamp<Index>(row - first_rows_[sample], 0, samples()[sample].spots.matrix.rows);
  };
  return {place(rows.begin), place(rows.end)};
}

void TissueReader::read_counts(std::span<const Index> rows, const GeneMaps& genes, Counts& out) {
  out.rows.num_columns = genes.num_columns();
  read_counts(
      rows, [&](std::size_t sample) { return genes.of_file(sample); }, out);
}

void TissueReader::read_counts(std::span<const Index> rows, const std::function<GeneMap(std::size_t)>& map_of,
                               Counts& out) {
  const auto first_of = [&](std::size_t sample) { return std::ranges::lower_bound(rows, first_rows_[sample]); };
  out.clear();
  Index room = 0;
  for (std::size_t s = 0; s < samples().size(); ++s)
    room += room_for(samples()[s].spots.matrix, first_of(s + 1) - first_of(s));
  out.rows.reserve(room);
  for (std::size_t s = 0; s < samples().size(); ++s) {
    std::vector<Index> in_sample(first_of(s), first_of(s + 1));
    for (Index& row : in_sample) row -= first_rows_[s];
    if (in_sample.empty()) continue;
    if (s != last_read_) readers_[std::exchange(last_read_, s)].rest();
    readers_[s].read(in_sample, map_of(s), out);
  }
}

Index TissueReader::rows_holding(double entries) const {
  Index fewest = layout_.total_rows();
  for (const Sample& sample : samples())
    fewest = std::min(fewest, spotwise::rows_holding(sample.spots.matrix, entries));
  return std::max<Index>(fewest, 1);
}

Index TissueReader::count_filled(std::span<const Index> rows, const GeneMaps& genes, Index enough) {
  Index filled = 0;
  Counts counts;
  for_each_piece({0, std::ssize(rows)}, 1024, [&](Range piece) {
    if (filled >= enough) return;
    read_counts(rows.subspan(piece.begin, piece.size()), genes, counts);
    filled += piece.size() - std::ranges::count(counts.totals, 0);
  });
  return filled;
}

Index TissueReader::mended_spots() const {
  Index mended = 0;
  for (const CountReader& reader : readers_) mended += std::ssize(reader.mended_rows());
  return mended;
}

std::vector<std::string> TissueReader::read_names(Range rows) const {
  std::vector<std::string> names;
  names.reserve(rows.size());
  for (std::size_t s = 0; s < samples().size(); ++s) {
    if (within(s, rows).size() == 0) continue;
    std::ranges::move(samples()[s].spots.read_names(within(s, rows)), std::back_inserter(names));
  }
  return names;
}

const Annotations& TissueReader::obs_of(std::size_t sample, const std::string& column, const char* option) const {
  const Dataset& data = samples()[sample].spots;
  if (!data.obs)
    refuse("{} has no column '{}' for {}, as only h5ad, zarr and objects that are not pooled have columns", data.source,
           column, option);
  return *data.obs;
}

Factor TissueReader::read_column(const std::string& column, const char* option) const {
  Factor all;
  LevelCoder coder(all);
  for (std::size_t s = 0; s < samples().size(); ++s) {
    if (within(s, layout_.own()).size() == 0) continue;
    const Factor part = spotwise::read_column(obs_of(s, column, option), column, option, within(s, layout_.own()));
    const std::vector<SmallIndex> codes = transformed(part.levels, std::ref(coder));
    for (const SmallIndex code : part.codes) all.codes.push_back(codes[code]);
  }
  return all;
}

std::vector<double> TissueReader::read_numbers(const std::string& column, const char* option) const {
  std::vector<double> numbers;
  for (std::size_t s = 0; s < samples().size(); ++s) {
    for_each_piece(within(s, layout_.own()), 1 << 18, [&](Range rows) {
      std::ranges::copy(spotwise::read_numbers(obs_of(s, column, option), column, option, rows),
                        std::back_inserter(numbers));
    });
  }
  return numbers;
}

PlacedSpots TissueReader::read_spots(const TissueOptions& options) const {
  const std::string key = options.slice_key.empty() ? "slice" : options.slice_key;
  const bool key_required = !options.slice_key.empty() && !options.place_gives_slices;
  PlacedSpots placed;
  for (Index s = 0; s < std::ssize(samples()); ++s) {
    const Dataset& data = samples()[s].spots;
    const Range part = within(s, layout_.own());
    if (part.size() == 0) continue;
    const Positions axes = !options.place && data.read_positions ? data.read_positions(part) : Positions();

    if (key_required && !data.obs)
      refuse("{} has no column '{}' for --slice-key; give one in a --positions table", data.source, key);
    Factor slices{{""}, std::vector<SmallIndex>(part.size())};
    if (key_required || has_column(data.obs, key)) {
      slices = spotwise::read_column(*data.obs, key, "--slice-key", part);
    } else if (data.read_slides) {
      slices = data.read_slides(part);
    }
    const auto first_key = static_cast<SmallIndex>(placed.keys.size());
    for (const std::string& level : slices.levels) placed.keys.push_back({s, level});
    placed.spots.append(part.size(), [&](Index i) {
      const auto along = [&](int axis) { return axes[axis].empty() ? NAN : axes[axis][i]; };
      return Spot{first_rows_[s] + part.begin + i, along(0), along(1), first_key + slices.codes[i],
                  height_of(along(2))};
    });
  }
  return placed;
}

}  // namespace spotwise
