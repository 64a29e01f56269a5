#include "formats/picture.hpp"

#include <png.h>

#include <algorithm>
#include <cmath>

#include "formats/input_watch.hpp"

namespace spotwise {
namespace {

constexpr std::uint8_t white = 255;

}  // namespace

std::optional<Picture> read_png(const std::filesystem::path& file) {
  note_input(file);
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  if (png_image_begin_read_from_file(&image, file.c_str()) == 0) return std::nullopt;
  Picture picture{image.height, image.width, {}};
  if (picture.height * picture.width > 200'000'000) {
    png_image_free(&image);
    return std::nullopt;
  }
  image.format = PNG_FORMAT_RGB;
  picture.colours.assign(3 * picture.height * picture.width, white);
  if (png_image_finish_read(&image, nullptr, picture.colours.data(), 0, nullptr) == 0) return std::nullopt;
  return picture;
}

std::string encode_png(const Picture& picture) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = picture.width;
  image.height = picture.height;
  image.format = PNG_FORMAT_RGB;
  image.flags = PNG_IMAGE_FLAG_FAST;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);  // NOLINT(*-widening-*): libpng's own arithmetic
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&image, bytes.data(), &size, 0, picture.colours.data(), 0, nullptr) == 0)
    throw std::runtime_error(image.message);
  bytes.resize(size);
  return bytes;
}

Picture shrink(Picture picture, double most_pixels) {
  const auto wanted =
      static_cast<Index>(std::ceil(std::sqrt(static_cast<double>(picture.height * picture.width) / most_pixels)));
  const Index factor = std::min({wanted, picture.height, picture.width});
  if (factor <= 1) return picture;
  Picture small{picture.height / factor,
                picture.width / factor,
                {},
                picture.scale / static_cast<double>(factor),
                picture.spot_diameter};
  for (Index row = 0; row < small.height; ++row) {
    std::vector<Index> sums(3 * small.width);
    for (Index i = row * factor; i < (row + 1) * factor; ++i) {
      const std::uint8_t* next = &picture.colours[3 * i * picture.width];
      for (Index j = 0; j < small.width; ++j) {
        for (Index e = 0; e < 3 * factor; ++e) sums[3 * j + e % 3] += *next++;
      }
    }
    for (const Index sum : sums) small.colours.push_back(sum / (factor * factor));
  }
  return small;
}

Picture warp(const Picture& picture, const std::array<std::array<double, 3>, 2>& map, std::array<double, 2> far) {
  const double scale = static_cast<double>(std::max(picture.height, picture.width)) / std::max(far[0], far[1]);
  Picture warped{std::lround(std::ceil(far[1] * scale)), std::lround(std::ceil(far[0] * scale)), {}, scale};
  warped.colours.assign(3 * warped.height * warped.width, white);
  for (Index i = 0; i < warped.height; ++i) {
    for (Index j = 0; j < warped.width; ++j) {
      const auto from = [&](const std::array<double, 3>& weights) {
        const double x = (static_cast<double>(j) + 0.5) / scale;
        const double y = (static_cast<double>(i) + 0.5) / scale;
        return std::lround(std::floor(picture.scale * (weights[0] * x + weights[1] * y + weights[2])));
      };
      const Index column = from(map[0]);
      const Index row = from(map[1]);
      if (Range{0, picture.height}.contains(row) && Range{0, picture.width}.contains(column))
        std::copy_n(&picture.colours[3 * (row * picture.width + column)], 3,
                    &warped.colours[3 * (i * warped.width + j)]);
    }
  }
  return warped;
}

}  // namespace spotwise
