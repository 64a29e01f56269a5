#include "formats/text/position_table.hpp"

#include "base/error.hpp"
#include "data/names.hpp"
#include "formats/text/joined_tables.hpp"
#include "formats/text/position_reader.hpp"

namespace spotwise {
namespace {

/// Returns how many spots have a row.
Index join_positions(PositionReader& table, const NameReader& read_names, Range own,
                     const std::vector<std::string>& samples, PlacedSpots& placed) {
  enum class Match : std::uint8_t { none, by_name, twice, by_slice };
  std::vector<Spot> spots = placed.spots.load();
  const std::vector<SmallIndex> before =
      table.has_slices() ? transformed(spots, &Spot::slice) : std::vector<SmallIndex>();
  const std::vector<SliceKey> keys = transformed(placed.keys, [](const SliceKey& key) {
    return SliceKey{key.sample, name_key(key.name)};
  });
  std::map<SliceKey, SmallIndex> added;
  const RowsByName rows(read_names, own, table.naming().key_of());
  std::vector<Match> matches(spots.size());
  while (table.next()) {
    const PositionReader::Row& row = table.row();
    const std::string slice = name_key(row.slice);
    rows.for_each_row(row.spot, [&](Index i) {
      const SliceKey& key = keys[table.has_slices() ? before[i] : spots[i].slice];
      const bool own_slice = slice == samples[key.sample] || (!slice.empty() && slice == key.name);
      if (!own_slice && (matches[i] == Match::by_slice || std::ranges::count(samples, slice) > 0)) return;
      const bool differs = spots[i].placed() && (spots[i].x != row.x || spots[i].y != row.y);
      if (own_slice && matches[i] == Match::by_slice && differs)
        refuse("{}: '{}' has another position already", table.where(), row.spot);
      matches[i] = own_slice ? Match::by_slice : differs || matches[i] == Match::twice ? Match::twice : Match::by_name;
      spots[i].x = row.x;
      spots[i].y = row.y;
      spots[i].z = height_of(row.z);
      if (!table.has_slices()) return;
      const auto [known, is_new] =
          added.try_emplace({key.sample, row.slice}, static_cast<SmallIndex>(placed.keys.size()));
      if (is_new) placed.keys.push_back(known->first);
      spots[i].slice = known->second;
    });
  }
  if (const auto twice = std::ranges::find(matches, Match::twice); twice != matches.end()) {
    const std::string where = table.where();
    const Index row = own.begin + (twice - matches.begin());
    refuse(
        "{} has several positions for '{}'; make the names unique, or give each slice as an input of its own and name "
        "it in a column 'slice'",
        where.substr(0, where.rfind(',')), read_names({row, row + 1})[0]);
  }
  placed.spots = SpotList(spots);
  return std::ssize(matches) - std::ranges::count(matches, Match::none);
}

}  // namespace

void use_position_table(const Communicator& comm, const std::filesystem::path& table,
                        const std::vector<Sample>& samples, TissueOptions& options, RunLog& log) {
  std::shared_ptr<PositionReader> reader;
  comm.together([&] {
    reader = std::make_shared<PositionReader>(table, options.slice_key, find_name_column(table, samples[0].spots));
  });
  log.record("positions are " + reader->describe_axes());
  std::vector<std::string> sample_keys(samples.size());
  std::ranges::transform(samples, sample_keys.begin(), [](const Sample& sample) { return name_key(sample.info.name); });
  options.place_gives_slices = reader->has_slices();
  options.place = [=, first = samples[0].spots](const NameReader& read_names, Range own, PlacedSpots& placed) {
    Index found = 0;
    comm.together([&] { found = join_positions(*reader, read_names, own, sample_keys, placed); });
    if (comm.sum(found) == 0) refuse_unmatched(table, first);
  };
}

}  // namespace spotwise
