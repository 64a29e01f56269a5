#pragma once
#include <array>
#include <filesystem>
#include <optional>

#include "base/index.hpp"

namespace spotwise {

/// The tissue's photograph.
struct Picture {
  Index height = 0;
  Index width = 0;
  std::vector<std::uint8_t> colours;  ///< Red, green and blue of each pixel, by rows.
  double scale = 1;                   ///< Its pixels for each unit of the spots' positions.
  double spot_diameter = 0;           ///< In that unit; zero if it is unknown.
};

/// Which picture is asked of an input.
struct PictureWish {
  std::string slice;  ///< Empty if the input is one slice.
  bool sharp;         ///< Of two sizes, the larger is the better.
};

/// Nothing if the file cannot be read, or has over 200 million pixels.
[[nodiscard]] std::optional<Picture> read_png(const std::filesystem::path& file);
[[nodiscard]] std::string encode_png(const Picture& picture);

/// By a whole factor, to at most so many pixels.
[[nodiscard]] Picture shrink(Picture picture, double most_pixels);

/// Redraws it for other positions, which reach from 0 to `far`. At (x, y) of those, the present ones are
/// (map[0] · (x, y, 1), map[1] · (x, y, 1)).
[[nodiscard]] Picture warp(const Picture& picture, const std::array<std::array<double, 3>, 2>& map,
                           std::array<double, 2> far);

}  // namespace spotwise
