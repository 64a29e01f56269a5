#include "app/report/tissue_maps.hpp"

#include <algorithm>
#include <utility>

#include "app/report/page.hpp"
#include "pipeline/outputs.hpp"

namespace spotwise {
namespace {

// With base64's extra third, the pictures, the markers and the tests, these keep the page under 20 MB.
constexpr double most_map_values = 7e6;
constexpr Index most_compared_types = 100;
constexpr double most_squares = 400'000;       // of one slice
constexpr Index most_tile_bytes = 16'000'000;  // beside those 20 MB
constexpr double units = 0x1p24;

/// Its step stands for the slice's pitch, which is longer where most bins are missing.
Json describe_lattice(const Lattice& lattice) {
  return {{"pitch", std::hypot(lattice.across[0], lattice.across[1])},
          {"lattice",
           {{"origin", lattice.origin},
            {"across", lattice.across},
            {"down", lattice.down},
            {"columns", lattice.columns},
            {"rows", lattice.rows}}}};
}

MapGrid lay_grid_along(const Lattice& lattice, double affordable) {
  const std::array<double, 4> box{0, 0, static_cast<double>(lattice.columns - 1),
                                  static_cast<double>(lattice.rows - 1)};
  return lay_grid(box, 1, affordable);
}

/// Each niche's mean fractions, and its spots in each slice.
Json describe_niches(const Factor& niches, const DoubleTable& sums, Index types) {
  Json described = Json::array();
  for (Index n = 0; n < sums.rows; ++n) {
    const std::span<const double> row = sums.row(n);
    described.push_back({{"name", niches.levels[n]},
                         {"cells", std::vector(row.begin(), row.begin() + types)},
                         {"spots", std::vector(row.begin() + types, row.end())}});
  }
  return described;
}

}  // namespace

TissueMaps::TissueMaps(const TissueReader& tissue, std::vector<std::string> types,
                       const std::function<bool(Index)>& has_answer, Outputs whole, std::vector<double> pitches)
    : tissue_(tissue),
      types_(std::move(types)),
      whole_(std::move(whole)),
      pitches_(std::move(pitches)),
      slices_(pitches_.size()),
      answered_(pitches_.size()),
      boxes_(std::ssize(pitches_), 4, -HUGE_VAL),
      by_slice_(std::ssize(pitches_), std::ssize(types_), units) {
  merge_labels(types_, whole_);
  if (const Factor* niches = find_output<Factor>(whole_, "niche"))
    by_niche_.emplace(std::ssize(niches->levels), std::ssize(types_) + std::ssize(slices_), units);
  for (SmallIndex i = 0; i < tissue.layout().own_rows(); ++i) {
    if (!has_answer(i)) continue;
    const Spot& spot = tissue.own_spots()[i];
    ++answered_[spot.slice];
    if (!spot.placed()) continue;
    slices_[spot.slice].placed.push_back(i);
    std::ranges::transform(boxes_.row(spot.slice), std::array{-spot.x, -spot.y, spot.x, spot.y}, &boxes_(spot.slice, 0),
                           std::ranges::max);
  }
  comm().add_up(answered_);
  comm().maximise(boxes_.values);
  const auto placed = transformed(slices_, [](const Slice& slice) { return std::span(slice.placed); });
  std::vector<std::optional<Lattice>> lattices = find_lattices(comm(), tissue.own_spots(), placed);
  for (std::size_t s = 0; s < slices_.size(); ++s) slices_[s].lattice = std::move(lattices[s]);
}

void TissueMaps::lay_squares(Index channels) {
  const Layout& layout = tissue_.layout();
  const auto total = static_cast<double>(layout.total_rows());
  by_spot_ = total * static_cast<double>(channels + 45) <= most_map_values;
  if (by_spot_) {
    points_ = Table(layout.own_rows(), channels);
    return;
  }
  squares_.assign(layout.own_rows(), -1);
  for (Index s = 0; s < std::ssize(slices_); ++s) {
    if (!is_placed(s)) continue;
    const auto& [placed, lattice, squares] = slices_[s];
    const double share = most_map_values / static_cast<double>(channels) * static_cast<double>(answered_[s]) / total;
    const double affordable = std::clamp(share, 4.0, most_squares);
    const MapGrid grid = lattice ? lay_grid_along(*lattice, affordable) : lay_grid(boxes_.row(s), pitch(s), affordable);
    Range run{grid.rows * grid.columns, 0};
    for (std::size_t n = 0; n < placed.size(); ++n) {
      const Spot& spot = tissue_.own_spots()[placed[n]];
      const Index square =
          lattice ? grid.square_of(lattice->bins[n].column, lattice->bins[n].row) : grid.square_of(spot.x, spot.y);
      squares_[placed[n]] = static_cast<SmallIndex>(square);
      run = {std::min(run.begin, square), std::max(run.end, square + 1)};
    }
    if (comm().size() == 1) run = {0, grid.rows * grid.columns};
    slices_[s].squares = {grid, run.begin, TableOf<Index>(std::max<Index>(0, run.size()), channels + 1)};
    if (lattice && grid.side > 1 && std::ssize(types_) <= most_tiled_types) tiled_ = true;
  }
  if (tiled_) leaders_.resize(layout.own_rows());
}

void TissueMaps::add_to_sums(Range rows, const Table& fractions) {
  const std::vector<Spot> spots = tissue_.own_spots().read(rows);
  by_slice_.add_each(rows.size(), [&](ExactSums& sums, Index i) {
    if (std::isnan(fractions(i, 0))) return;
    for (Index k = 0; k < fractions.columns; ++k) sums.add(spots[i].slice, k, fractions(i, k));
    if (tiled_) leaders_[rows.begin + i] = find_leader(fractions.row(i));
  });
  if (!by_niche_) return;
  const SmallIndex* niches = find_output<Factor>(whole_, "niche")->codes.data() + rows.begin;
  by_niche_->add_each(rows.size(), [&](ExactSums& sums, Index i) {
    if (niches[i] < 0 || std::isnan(fractions(i, 0))) return;
    sums.add_scaled(niches[i], 0, 1, fractions.row(i));
    sums.add(niches[i], fractions.columns + spots[i].slice, 1);
  });
}

void TissueMaps::add(Range rows, const Outputs& piece) {
  const bool is_first = !channels_;
  const Channels& channels = channels_.emplace(piece, rows.begin, whole_);
  if (is_first) lay_squares(channels.size());
  add_to_sums(rows, *find_output<Table>(piece, "fractions"));
  if (by_spot_) {
    for (Index i = rows.begin; i < rows.end; ++i) channels.read(i, &points_(i, 0));
    return;
  }
  const auto tasks = static_cast<SmallIndex>(host_threads());
  run_host_tasks(tasks, [&](Index task) {
    std::vector<Real> values(channels.size());
    for (Index i = rows.begin; i < rows.end; ++i) {
      if (squares_[i] < 0 || squares_[i] / 8 % tasks != task) continue;
      const Spot& spot = tissue_.own_spots()[i];
      channels.read(i, values.data());
      slices_[spot.slice].squares.add(squares_[i], spot.input_row, channels, values.data());
    }
  });
}

Json TissueMaps::describe_points(const Slice& slice, const std::vector<std::string>& own_names) const {
  std::vector<Real> places;
  std::vector<std::string> names;
  for (const SmallIndex i : slice.placed) {
    const Spot& spot = tissue_.own_spots()[i];
    places.insert(places.end(), {static_cast<Real>(spot.x), static_cast<Real>(spot.y)});
    names.push_back(own_names[i].substr(0, 40));
  }
  const auto value = [&](Index n, Index c) { return points_(slice.placed[n], c); };
  return {slice.lattice ? Json{"bins", encode_bytes(comm().gather(slice.lattice->bins))}
                        : Json{"places", encode_bytes(comm().gather(places))},
          {"names", comm().gather(names)},
          {"channels", channels_.value().encode(comm(), std::ssize(names), value)}};
}

Json TissueMaps::describe() && {
  const Channels& channels = channels_.value();
  const Index types = std::ssize(types_);
  squares_ = std::vector<SmallIndex>();
  std::vector<std::string> names;
  comm().together([&] { names = by_spot_ ? tissue_.read_names(tissue_.layout().own()) : names; });
  const std::vector<SliceBins> bins = transformed(slices_, [&](const Slice& slice) {
    if (!slice.lattice || !tiled_) return SliceBins();
    return SliceBins{slice.lattice->bins, slice.placed, static_cast<Index>(slice.squares.grid.side)};
  });
  std::vector<Json> tiles = describe_tiles(comm(), leaders_, bins, most_tile_bytes);
  const ExactSums sums = by_slice_.total(comm());

  Json described = Json::array();
  for (Index s = 0; s < std::ssize(slices_); ++s) {
    std::vector<double> composition(types);
    for (Index k = 0; k < types && answered_[s] > 0; ++k)
      composition[k] = sums(s, k) / static_cast<double>(answered_[s]);
    Json slice{{"name", tissue_.slices()[s]}, {"spots", answered_[s]}, {"composition", composition}};
    if (is_placed(s)) {
      slice.update({{"pitch", pitch(s)}, {"box", {-boxes_(s, 0), -boxes_(s, 1), boxes_(s, 2), boxes_(s, 3)}}});
      if (by_spot_) slice.update(describe_points(slices_[s], names));
      if (!by_spot_) slice.update(describe_squares(comm(), channels, std::exchange(slices_[s].squares, {})));
    }
    if (!comm().is_root()) continue;
    if (const std::optional<Lattice>& lattice = slices_[s].lattice) slice.update(describe_lattice(*lattice));
    if (!tiles[s].is_null()) slice["tiles"] = std::move(tiles[s]);
    described.push_back(std::move(slice));
  }
  Json maps{{"types", types_},
            {"spots", tissue_.layout().total_rows()},
            {"slices", std::move(described)},
            {"channels", channels.describe()}};
  if (by_niche_)
    maps["niches"] = describe_niches(*find_output<Factor>(whole_, "niche"), by_niche_->total(comm()).table(), types);
  return maps;
}

Json describe_maps(const TissueReader& tissue, const std::vector<std::string>& types, Outputs outputs,
                   const std::vector<double>& pitches) {
  const auto is_category = [](const Output& output) { return output.kind == Output::Kind::category; };
  Outputs whole;
  std::ranges::copy_if(outputs, std::back_inserter(whole), is_category);
  std::erase_if(outputs, is_category);
  const Table& fractions = *find_output<Table>(outputs, "fractions");
  TissueMaps maps(
      tissue, types, [&](Index i) { return !std::isnan(fractions(i, 0)); }, std::move(whole), pitches);
  maps.add({0, fractions.rows}, outputs);
  return std::move(maps).describe();
}

double map_bytes(const JobSize& size) {
  const double values = std::min(most_map_values, size.spots * 3 * (size.types + 1));
  const double copies = size.ranks == 1 ? 1 : 2.5 / size.ranks;  // summed, sent and joined
  constexpr double page_copies = 3;
  // Whether the spots are bins is not known yet. A rank counts
  // whole tiles' votes, and pooling leaves about a hundred tiles at least.
  const double tile_bins = std::min(size.spots / 100, std::pow(tile_side * most_tile_factor, 2));
  const double votes = (size.ranks == 1 ? 6 : 14) * std::max(size.own_spots, tile_bins);
  const double tiles = std::min(static_cast<double>(most_tile_bytes), 1.5 * size.spots);
  return size.stored_bytes(1.2) + (24 + sizeof(Bin)) * size.own_spots + votes + values * copies * sizeof(Index) +
         (values + tiles) * page_copies;
}

Json describe_colocation(const Table& colocation) {
  return colocation.rows > most_compared_types ? Json() : Json(encode_bytes(colocation.values));
}

}  // namespace spotwise
