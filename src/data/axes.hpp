#pragma once
#include <optional>
#include <string>
#include <vector>

namespace spotwise {

/// Whether a column's name marks it as an axis, such as z, Z_um or center_z for the letter z.
[[nodiscard]] bool names_axis(const std::string& column, char letter);

struct AxisColumns {
  std::size_t x;
  std::size_t y;
};

/// The columns that have the names which instruments and packages give to x and y, in any letter case; or else the only
/// column that names x and the only one that names y.
[[nodiscard]] std::optional<AxisColumns> find_axes(const std::vector<std::string>& columns);
/// x, y and perhaps z of a data frame that holds positions.
/// @throws InputError, which names `where`, if its columns say that they are something else.
[[nodiscard]] std::vector<std::size_t> choose_axes(const std::string& where, const std::vector<std::string>& columns);
/// The member of obsm that has the positions, or the empty text. squidpy and spatialdata-io put CosMx's positions
/// within each field in "spatial", and those on the slide in "spatial_fov" and "global", so these come first.
[[nodiscard]] std::string find_position_key(const std::vector<std::string>& members,
                                            const std::vector<std::string>& obs_columns);
/// Whether a column of this name could be any coordinate, as V1 or row could and volume could not.
[[nodiscard]] bool may_be_coordinate(const std::string& column);

}  // namespace spotwise
