#include "app/report/tissue_maps.hpp"

#include <algorithm>
#include <fstream>

#include "app/report/page.hpp"
#include "base/parallel/exact_sums.hpp"

namespace spotwise {
namespace {

namespace fs = std::filesystem;

// With base64's extra third, the markers and the tests, these keep the page under 20 MB.
constexpr double map_bytes = 7e6;
constexpr std::uintmax_t picture_bytes = 4'500'000;
constexpr double most_squares = 400'000;  // of one slice

/// A spot's values: each type's fraction, its misfit, and log(1 + counts).
class Channels {
 public:
  /// Fractions that were given come without the last two.
  Channels(const Fractions& estimates, bool measured)
      : estimates_(estimates), types_(estimates.values.columns), measured_(measured) {}

  [[nodiscard]] Index size() const { return types_ + (measured_ ? 2 : 0); }
  [[nodiscard]] bool has(Index spot) const { return !std::isnan(estimates_.values(spot, 0)); }

  void read(Index spot, Real* values) const {
    std::ranges::copy(estimates_.values.row(spot), values);
    if (!measured_) return;
    values[types_] = std::isnan(estimates_.misfit[spot]) ? 0 : estimates_.misfit[spot];
    values[types_ + 1] = std::log1p(estimates_.total_counts[spot]);
  }

  /// `value(i, channel)` for this rank's `count` marks. Each channel spans its own range. The root gets all ranks'
  /// marks, and only as bytes. Collective.
  template <class Value>
  [[nodiscard]] Json encode(const Communicator& comm, Index count, const Value& value) const {
    DoubleTable ends(size(), 2, -HUGE_VAL);  // -low and high
    for (Index c = 0; c < size(); ++c) {
      for (Index i = 0; i < count && c >= types_; ++i) {
        ends(c, 0) = std::fmax(ends(c, 0), -value(i, c));
        ends(c, 1) = std::fmax(ends(c, 1), value(i, c));
      }
    }
    comm.maximise(ends.values);
    const auto low = [&](Index c) { return c < types_ ? 0 : -ends(c, 0); };
    const auto high = [&](Index c) { return c < types_ ? 1 : ends(c, 1); };
    std::vector<std::uint8_t> by_mark(count * size());
    std::vector<double> values(count);
    for (Index c = 0; c < size(); ++c) {
      for (Index i = 0; i < count; ++i) values[i] = value(i, c);
      const std::vector<std::uint8_t> levels = to_levels(values, low(c), high(c));
      for (Index i = 0; i < count; ++i) by_mark[i * size() + c] = levels[i];
    }
    by_mark = comm.gather(std::move(by_mark));
    Json channels = Json::array();
    std::vector<std::uint8_t> levels(by_mark.size() / size());
    for (Index c = 0; c < size(); ++c) {
      for (Index i = 0; i < std::ssize(levels); ++i) levels[i] = by_mark[i * size() + c];
      channels.push_back({{"low", low(c)}, {"high", high(c)}, {"levels", encode_bytes(levels)}});
    }
    return channels;
  }

 private:
  const Fractions& estimates_;
  Index types_;
  bool measured_;
};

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
/// point. `squares` are those of the slice's placed spots. Collective.
TableOf<Index> sum_squares(const SliceSpots& slice, const std::vector<Index>& squares, Index count) {
  constexpr double units = 0x1p16;
  const Index stride = slice.channels.size() + 1;
  const Index first = squares.empty() ? 0 : std::ranges::min(squares);
  TableOf<Index> own(squares.empty() ? 0 : std::ranges::max(squares) + 1 - first, stride);
  std::vector<Real> values(stride, 1);
  for (std::size_t n = 0; n < squares.size(); ++n) {
    slice.channels.read(slice.placed[n], values.data());
    for (Index c = 0; c < stride; ++c) own(squares[n] - first, c) += static_cast<Index>(units * values[c]);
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
    for (auto next = parcel.begin(); next != parcel.end(); next += 1 + stride) {
      Index* row = &sums(*next - layout.own().begin, 0);
      std::transform(row, row + stride, next + 1, row, std::plus());
    }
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
    return static_cast<double>(sums(square, c)) / static_cast<double>(sums(square, sums.columns - 1));
  };
  return {{"grid", {{"left", left}, {"top", top}, {"side", side}, {"columns", columns}, {"rows", rows}}},
          {"channels", slice.channels.encode(slice.comm(), sums.rows, mean)}};
}

/// The sharper of Space Ranger's two pictures that fits, if it has its scale.
Json describe_picture(const fs::path& folder, std::uintmax_t affordable) {
  if (!fs::is_regular_file(folder / "scalefactors_json.json")) return {};
  Json scales = Json::parse(std::ifstream(folder / "scalefactors_json.json"), nullptr, false);
  for (const std::string size : {"hires", "lowres"}) {
    const fs::path file = folder / ("tissue_" + size + "_image.png");
    const std::string key = "tissue_" + size + "_scalef";
    std::error_code absent;
    if (!scales.is_object() || !scales[key].is_number() || !(scales[key] > 0) ||
        fs::file_size(file, absent) > affordable)
      continue;
    std::vector<char> bytes(fs::file_size(file));
    std::ifstream(file, std::ios::binary).read(bytes.data(), std::ssize(bytes));
    return {{"png", encode_bytes(bytes)}, {"scale", scales[key]}};
  }
  return {};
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

}  // namespace

Json describe_maps(const TissueReader& tissue, const Fractions& estimates, const std::vector<double>& pitches,
                   const PictureFolders& pictures) {
  const Communicator& comm = tissue.layout().comm();
  const Index types = estimates.values.columns;
  const Index count = std::ssize(tissue.slices());
  const auto total = static_cast<double>(tissue.layout().total_rows());
  const Channels channels(estimates, comm.sum(std::ssize(estimates.misfit)) > 0);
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
    if (const auto folder = pictures.find(tissue.slices()[s]); folder != pictures.end())
      slice["picture"] = describe_picture(folder->second, picture_bytes / pictures.size());
    described.push_back(std::move(slice));
  }
  return {{"types", estimates.types}, {"spots", tissue.layout().total_rows()}, {"slices", std::move(described)}};
}

}  // namespace spotwise
