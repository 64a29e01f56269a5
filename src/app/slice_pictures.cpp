#include "app/slice_pictures.hpp"

#include "app/report/page.hpp"

namespace spotwise {
namespace {

constexpr Index most_sharp_pictures = 16;
constexpr double report_pixels = 1.5e6;  // of all slices, which keeps the page under 20 MB

}  // namespace

SlicePictures::SlicePictures(const DeconvolveJob& job, const Inputs& inputs, const TissueReader& tissue,
                             std::vector<double> pitches, RunLog& log)
    : log_(log), sources_(tissue.slices().size()), pitches_(std::move(pitches)), far_corners_(std::ssize(sources_), 3) {
  std::size_t sample = 0;
  for (const Spot& spot : tissue.own_spots()) {
    while (!tissue.rows_of(sample).contains(spot.input_row)) ++sample;
    far_corners_(spot.slice, 2) = static_cast<double>(sample);
    if (!spot.placed()) continue;
    far_corners_(spot.slice, 0) = std::max(far_corners_(spot.slice, 0), spot.x);
    far_corners_(spot.slice, 1) = std::max(far_corners_(spot.slice, 1), spot.y);
  }
  tissue.layout().comm().maximise(far_corners_.values);
  std::vector<Index> parts(inputs.spatial.size());
  const auto sample_of = [&](Index slice) { return static_cast<Index>(far_corners_(slice, 2)); };
  for (Index s = 0; s < far_corners_.rows; ++s) ++parts[sample_of(s)];
  for (Index s = 0; s < far_corners_.rows && job.positions.empty(); ++s) {
    const Input& input = inputs.spatial[sample_of(s)];
    if (!input.read_picture) continue;
    const std::string prefix = inputs.samples[sample_of(s)].name + ':';
    const std::string& name = tissue.slices()[s];
    sources_[s] = {&input, parts[sample_of(s)] == 1 ? "" : name.substr(name.starts_with(prefix) ? prefix.size() : 0)};
    ++pictured_;
  }
}

std::optional<Picture> SlicePictures::read(Index slice) {
  const auto& [input, name] = sources_[slice];
  Json& small = small_[slice];
  std::optional<Picture> picture;
  try {
    if (input != nullptr) picture = input->read_picture({name, pictured_ <= most_sharp_pictures});
  } catch (const InputError& error) {
    log_.warn(std::string("the tissue's image is left out: ") + error.what());
  }
  if (!picture) return picture;
  const Picture shown = shrink(*picture, report_pixels / static_cast<double>(pictured_));
  small = {{"png", encode_base64(std::as_bytes(std::span<const char>(encode_png(shown))))}, {"scale", shown.scale}};
  return picture;
}

Picture SlicePictures::for_h5ad(Index slice) {
  constexpr Index blank_side = 32;
  const double pitch = pitches_[slice] > 0 ? pitches_[slice] : 1;
  const double reach = std::max(far_corners_(slice, 0), far_corners_(slice, 1)) + pitch;
  Picture picture = read(slice).value_or(Picture{
      blank_side, blank_side, std::vector<std::uint8_t>(3 * blank_side * blank_side, 255), (blank_side - 1) / reach});
  if (!(picture.spot_diameter > 0)) picture.spot_diameter = pitch;
  return picture;
}

Json SlicePictures::for_report(Index slice) {
  if (!small_.contains(slice)) read(slice);
  return small_[slice];
}

}  // namespace spotwise
