#pragma once
#include <boost/container_hash/hash.hpp>

#include <unordered_map>

#include "formats/row_sorter.hpp"

namespace spotwise {

/// The squares of a grid that are in use, numbered as they are first met.
class Squares {
 public:
  explicit Squares(double size) : size_(size) {}

  /// The number of the square that a placed spot lies in, which is added if it is new.
  SmallIndex number_of(const Spot& spot);
  [[nodiscard]] Index count() const { return std::ssize(corners_); }
  /// Makes the squares the rows of `data`, with their lowest corners as positions and as names.
  void describe(const std::vector<std::string>& slices, Dataset& data) const;

 private:
  using Key = std::array<double, 4>;

  double size_;
  std::vector<Spot> corners_;
  std::unordered_map<Key, SmallIndex, boost::hash<Key>> numbers_;
};

/// Adds up the rows of `data`, which lie at `spots`, in squares. Rows without a position are left out.
[[nodiscard]] Dataset pool_into_squares(const Dataset& data, const std::vector<Spot>& spots,
                                        const std::vector<std::string>& slices, double size,
                                        const std::shared_ptr<SpillFile>& spill);

}  // namespace spotwise
