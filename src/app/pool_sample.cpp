#include "app/pool_sample.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "formats/squares.hpp"

namespace spotwise {

void check_bin_size(double size) {
  if (!(size >= 1e-6 && size <= 1e9)) refuse("--bin-size must be between 1e-06 and 1e+09, not {}", size);
}

Dataset pool_spots(const Dataset& data, const std::vector<Spot>& spots, const std::vector<std::string>& slices,
                   double size, const std::shared_ptr<SpillFile>& spill, RunLog& log) {
  Dataset pooled = pool_into_squares(data, spots, slices, size, spill);
  const Index placed = std::ranges::count_if(spots, &Spot::placed);
  log.record(fmt::format("{}: its {} spots are pooled into {} squares of {}", pooled.source, placed, pooled.matrix.rows,
                         size));
  if (placed < std::ssize(spots))
    log.warn(
        fmt::format("{}: {} spots have no position, and lie in no square", pooled.source, std::ssize(spots) - placed));
  return pooled;
}

Dataset pool_sample(const Sample& sample, TissueOptions placing, double size, const std::shared_ptr<SpillFile>& spill,
                    RunLog& log) {
  placing.bare_slices = true;
  const TissueReader whole(Communicator(), {sample}, placing);
  return pool_spots(sample.spots, whole.own_spots().load(), whole.slices(), size, spill, log);
}

}  // namespace spotwise
