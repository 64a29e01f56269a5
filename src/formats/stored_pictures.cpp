#include <Eigen/Core>
#include <Eigen/LU>

#include <algorithm>
#include <fstream>

#include "formats/input_watch.hpp"
#include "formats/json.hpp"
#include "formats/readers.hpp"
#include "formats/text/position_reader.hpp"

namespace spotwise {
namespace {

namespace fs = std::filesystem;

constexpr double most_pixels = 2100 * 2100;  // Visium's sharper picture stays whole

std::array<const char*, 2> sizes_for(const PictureWish& wish) {
  return wish.sharp ? std::array{"hires", "lowres"} : std::array{"lowres", "hires"};
}

/// Fractions run to 1, and whole numbers to 255; or either to its highest value, if that is higher.
Picture read_pixels(const Node& image) {
  const std::vector<Index> shape = image.shape(3);
  Picture picture{shape[0], shape[1], {}};
  std::vector<Real> values;
  const auto for_each_value = [&](const auto& visit) {
    for_each_piece({0, shape[2] < 3 ? 0 : shape[0]}, 256, [&](Range rows) {
      values.resize(rows.size() * shape[1] * shape[2]);
      image.read(rows, values.data());
      for (Index e = 0; e < std::ssize(values); e += shape[2]) std::for_each_n(&values[e], 3, visit);
    });
  };
  Real top = image.kind() == ValueKind::real ? 1 : 255;
  for_each_value([&](Real value) { top = std::max(top, value); });
  for_each_value([&](Real value) { picture.colours.push_back(std::lrint(std::fmax(255 * value / top, 0))); });
  return picture;
}

std::optional<Picture> read_ranger_picture(const fs::path& folder, const PictureWish& wish) {
  if (!wish.slice.empty() || !fs::is_regular_file(folder / "scalefactors_json.json")) return std::nullopt;
  Json scales = Json::parse(std::ifstream(folder / "scalefactors_json.json"), nullptr, false);
  const auto number = [&](const std::string& key) {
    return scales.is_object() && scales[key].is_number() ? scales[key].get<double>() : 0;
  };
  for (const std::string size : sizes_for(wish)) {
    const fs::path file = folder / ("tissue_" + size + "_image.png");
    std::optional<Picture> picture = fs::is_regular_file(file) ? read_png(file) : std::nullopt;
    if (!picture) continue;
    picture->scale = number("tissue_" + size + "_scalef");
    picture->spot_diameter = number("spot_diameter_fullres");
    if (picture->scale > 0) return shrink(std::move(*picture), most_pixels);
  }
  return std::nullopt;
}

std::optional<Picture> read_grid_picture(const fs::path& folder, const PictureWish& wish) {
  const fs::path file = folder / "tissue_positions.parquet";
  const std::optional<Picture> picture = fs::is_regular_file(file) ? read_ranger_picture(folder, wish) : std::nullopt;
  if (!picture) return std::nullopt;
  Eigen::Matrix3d gram = Eigen::Matrix3d::Zero();
  Eigen::Matrix<double, 3, 2> response = Eigen::Matrix<double, 3, 2>::Zero();
  std::array far{1.0, 1.0};
  for (PositionReader table(file, ""); table.next();) {
    const auto [x, y] = grid_position(table.row().spot);
    if (!std::isfinite(x + table.row().x + table.row().y)) continue;
    const Eigen::Vector3d place(x, y, 1);
    gram += place * place.transpose();
    response += place * Eigen::RowVector2d(table.row().x, table.row().y);
    far = {std::max(far[0], x), std::max(far[1], y)};
  }
  const Eigen::FullPivLU<Eigen::Matrix3d> solver(gram);
  if (!solver.isInvertible()) return std::nullopt;
  const Eigen::Matrix<double, 3, 2> map = solver.solve(response);
  constexpr double widest_bin = 64;
  return warp(*picture, {{{map(0, 0), map(1, 0), map(2, 0)}, {map(0, 1), map(1, 1), map(2, 1)}}},
              {far[0] + widest_bin, far[1] + widest_bin});
}

void note_ranger_picture(const fs::path& folder) {
  for (const char* name : {"scalefactors_json.json", "tissue_hires_image.png", "tissue_lowres_image.png"})
    note_input(folder / name);
}

}  // namespace

PictureReader open_ranger_picture(const fs::path& folder) {
  note_ranger_picture(folder);
  return std::bind_front(read_ranger_picture, folder);
}

PictureReader open_grid_picture(const fs::path& folder) {
  note_ranger_picture(folder);
  note_input(folder / "tissue_positions.parquet");
  return std::bind_front(read_grid_picture, folder);
}

std::optional<Picture> read_h5ad_picture(const Node& root, const PictureWish& wish) {
  if (!root.has("uns/spatial")) return std::nullopt;
  std::vector<std::string> libraries = root["uns/spatial"].members();
  std::erase_if(libraries, [&](const std::string& name) {
    return !root.has("uns/spatial/" + name + "/images") || (!wish.slice.empty() && name != wish.slice);
  });
  if (libraries.size() != 1) return std::nullopt;
  const Node library = root["uns/spatial"][libraries[0]];
  const auto number = [&](const std::string& key) {
    return library.has("scalefactors/" + key) ? library["scalefactors/" + key].hdf5()->read_scalar() : 0;
  };
  for (const std::string size : sizes_for(wish)) {
    if (!library.has("images/" + size) || !(number("tissue_" + size + "_scalef") > 0)) continue;
    Picture picture = read_pixels(library["images/" + size]);
    picture.scale = number("tissue_" + size + "_scalef");
    picture.spot_diameter = number("spot_diameter_fullres");
    if (!picture.colours.empty()) return shrink(std::move(picture), most_pixels);
  }
  return std::nullopt;
}

}  // namespace spotwise
