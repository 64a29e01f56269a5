#include "app/report/tissue_maps.hpp"

#include <algorithm>

#include "app/report/channels.hpp"
#include "app/report/page.hpp"
#include "base/parallel/exact_sums.hpp"

namespace spotwise {
namespace {

// With base64's extra third, the pictures, the markers and the tests, these keep the page under 20 MB.
constexpr double map_bytes = 7e6;
constexpr Index most_compared_types = 100;
constexpr double most_squares = 400'000;  // of one slice

/// This rank's spots of one slice that have an answer.
struct SliceSpots {
  const TissueReader& tissue;
  const Channels& channels;
  std::vector<SmallIndex> placed;

  [[nodiscard]] const Communicator& comm() const { return tissue.layout().comm(); }
};

Json describe_points(const SliceSpots& slice, const std::vector<std::string>& own_names) {
  const Index width = slice.channels.size();
  std::vector<Real> values(slice.placed.size() * width);
  std::vector<Real> places;
  std::vector<std::string> names;
  for (std::size_t i = 0; i < slice.placed.size(); ++i) {
    const Spot& spot = slice.tissue.own_spots()[slice.placed[i]];
    slice.channels.read(slice.placed[i], &values[i * width]);
    places.insert(places.end(), {static_cast<Real>(spot.x), static_cast<Real>(spot.y)});
    names.push_back(own_names[slice.placed[i]].substr(0, 40));
  }
  const Communicator& comm = slice.comm();
  return {{"places", encode_bytes(comm.gather(places))},
          {"names", comm.gather(names)},
          {"channels",
           slice.channels.encode(comm, std::ssize(names), [&](Index i, Index c) { return values[i * width + c]; })}};
}

/// This rank's run of the `count` squares, each with the sums of its spots' channels and then their number, in fixed
/// point. Kinds cannot be summed, so a square has those of its last spot. `squares` are those of the slice's placed
/// spots. Collective.
TableOf<Index> sum_squares(const SliceSpots& slice, const std::vector<Index>& squares, Index count) {
  constexpr double units = 0x1p16;
  const Index stride = slice.channels.size() + 1;
  const Index first = squares.empty() ? 0 : std::ranges::min(squares);
  TableOf<Index> own(squares.empty() ? 0 : std::ranges::max(squares) + 1 - first, stride);
  const Range kinds = slice.channels.kinds();
  const auto join = [&](const Index* from, Index* to) {
    for (Index c = 0; c < stride; ++c) to[c] = kinds.contains(c) ? std::max(to[c], from[c]) : to[c] + from[c];
  };
  std::vector<Real> values(stride, 1);
  std::vector<Index> terms(stride);
  for (std::size_t n = 0; n < squares.size(); ++n) {
    slice.channels.read(slice.placed[n], values.data());
    const Index row = slice.tissue.own_spots()[slice.placed[n]].input_row;
    for (Index c = 0; c < stride; ++c) terms[c] = static_cast<Index>(units * values[c]);
    for (Index c = kinds.begin; c < kinds.end; ++c)
      terms[c] = (row + 1) * Channels::most_kinds + static_cast<Index>(values[c]);
    join(terms.data(), &own(squares[n] - first, 0));
  }

  const Layout layout(slice.comm(), count, 1);
  Parcels<Index> parcels(slice.comm().size());  // each square's number, and then its sums
  for (Index i = 0; i < own.rows; ++i) {
    if (own(i, stride - 1) == 0) continue;
    std::vector<Index>& parcel = parcels[layout.owner(first + i)];
    parcel.push_back(first + i);
    parcel.insert(parcel.end(), own.row(i).begin(), own.row(i).end());
  }
  own = {};
  TableOf<Index> sums(layout.own_rows(), stride);
  for (const std::vector<Index>& parcel : slice.comm().exchange(std::move(parcels))) {
    for (std::size_t next = 0; next < parcel.size(); next += 1 + stride)
      join(&parcel[next + 1], &sums(parcel[next] - layout.own().begin, 0));
  }
  return sums;
}

/// `box` is -left, -top, right and bottom.
Json describe_squares(const SliceSpots& slice, const std::array<double, 4>& box, double pitch, double affordable) {
  const double width = box[0] + box[2] + pitch;
  const double height = box[1] + box[3] + pitch;
  double side = pitch * std::ceil(std::sqrt(width * height / affordable) / pitch);
  while (std::ceil(width / side) * std::ceil(height / side) > 1.2 * affordable) side *= 2;  // a long, thin slice
  const auto columns = static_cast<Index>(std::ceil(width / side - 1e-6));
  const auto rows = static_cast<Index>(std::ceil(height / side - 1e-6));
  const double left = -box[0] - pitch / 2;
  const double top = -box[1] - pitch / 2;

  std::vector<Index> squares(slice.placed.size());
  std::ranges::transform(slice.placed, squares.begin(), [&](SmallIndex i) {
    const Spot& spot = slice.tissue.own_spots()[i];
    return std::min(static_cast<Index>((spot.y - top) / side), rows - 1) * columns +
           std::min(static_cast<Index>((spot.x - left) / side), columns - 1);
  });
  const TableOf<Index> sums = sum_squares(slice, squares, rows * columns);
  const auto mean = [&](Index square, Index c) {
    if (slice.channels.kinds().contains(c)) return static_cast<double>(sums(square, c) % Channels::most_kinds);
    return static_cast<double>(sums(square, c)) / static_cast<double>(sums(square, sums.columns - 1));
  };
  return {{"grid", {{"left", left}, {"top", top}, {"side", side}, {"columns", columns}, {"rows", rows}}},
          {"channels", slice.channels.encode(slice.comm(), sums.rows, mean)}};
}

/// Slices × (types, then all spots with an answer).
ExactSums sum_compositions(const TissueReader& tissue, const Table& fractions) {
  ExactSums sums(std::ssize(tissue.slices()), fractions.columns + 1, 0x1p24);
  for (Index i = 0; i < fractions.rows; ++i) {
    if (std::isnan(fractions(i, 0))) continue;
    const Index slice = tissue.own_spots()[i].slice;
    for (Index k = 0; k < fractions.columns; ++k) sums.add(slice, k, fractions(i, k));
    sums.add(slice, fractions.columns, 1);
  }
  sums.add_up(tissue.layout().comm());
  return sums;
}

/// Each niche's mean fractions, and its spots in each slice.
Json describe_niches(const TissueReader& tissue, const Table& fractions, const Factor& niches) {
  const Index types = fractions.columns;
  ExactSums sums(std::ssize(niches.levels), types + std::ssize(tissue.slices()), 0x1p24);
  for (Index i = 0; i < fractions.rows; ++i) {
    if (niches.codes[i] < 0 || std::isnan(fractions(i, 0))) continue;
    sums.add_scaled(niches.codes[i], 0, 1, fractions.row(i));
    sums.add(niches.codes[i], types + tissue.own_spots()[i].slice, 1);
  }
  sums.add_up(tissue.layout().comm());
  const DoubleTable table = sums.table();
  Json described = Json::array();
  for (Index n = 0; n < table.rows; ++n) {
    const std::span<const double> row = table.row(n);
    described.push_back({{"name", niches.levels[n]},
                         {"cells", std::vector(row.begin(), row.begin() + types)},
                         {"spots", std::vector(row.begin() + types, row.end())}});
  }
  return described;
}

}  // namespace

Json describe_maps(const TissueReader& tissue, const Fractions& estimates, const Details& details,
                   const std::vector<double>& pitches) {
  const Communicator& comm = tissue.layout().comm();
  const Index types = estimates.values.columns;
  const Index count = std::ssize(tissue.slices());
  const auto total = static_cast<double>(tissue.layout().total_rows());
  const Channels channels(comm, estimates, details);
  std::vector<SliceSpots> slices(count, {tissue, channels, {}});
  for (SmallIndex i = 0; i < estimates.values.rows; ++i) {
    const Spot& spot = tissue.own_spots()[i];
    if (spot.placed() && channels.has(i)) slices[spot.slice].placed.push_back(i);
  }
  const ExactSums compositions = sum_compositions(tissue, estimates.values);
  const bool by_spot = total * static_cast<double>(channels.size() + 45) <= map_bytes;
  std::vector<std::string> names;
  comm.together([&] { names = by_spot ? tissue.read_names(tissue.layout().own()) : names; });

  Json described = Json::array();
  for (Index s = 0; s < count; ++s) {
    const double spots = compositions(s, types);
    std::vector<double> composition(types);
    for (Index k = 0; k < types && spots > 0; ++k) composition[k] = compositions(s, k) / spots;
    Json slice{{"name", tissue.slices()[s]}, {"spots", static_cast<Index>(spots)}, {"composition", composition}};
    std::array box{-HUGE_VAL, -HUGE_VAL, -HUGE_VAL, -HUGE_VAL};
    for (const SmallIndex i : slices[s].placed) {
      const Spot& spot = tissue.own_spots()[i];
      box = {std::max(box[0], -spot.x), std::max(box[1], -spot.y), std::max(box[2], spot.x), std::max(box[3], spot.y)};
    }
    comm.maximise(box);
    if (box[2] > -HUGE_VAL) {
      const double pitch = pitches[s] > 0 ? pitches[s] : 1;
      const double affordable =
          std::clamp(map_bytes / static_cast<double>(channels.size()) * spots / total, 4.0, most_squares);
      slice.update({{"pitch", pitch}, {"box", {-box[0], -box[1], box[2], box[3]}}});
      slice.update(by_spot ? describe_points(slices[s], names) : describe_squares(slices[s], box, pitch, affordable));
    }
    if (!comm.is_root()) continue;
    described.push_back(std::move(slice));
  }
  Json maps{{"types", estimates.types},
            {"spots", tissue.layout().total_rows()},
            {"slices", std::move(described)},
            {"channels", channels.describe()}};
  if (details.niches) maps["niches"] = describe_niches(tissue, estimates.values, details.niches->of_spots);
  return maps;
}

Json describe_colocation(const Table& colocation) {
  return colocation.rows > most_compared_types ? Json() : Json(encode_bytes(colocation.values));
}

}  // namespace spotwise
