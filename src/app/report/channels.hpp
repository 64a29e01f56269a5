#pragma once
#include <cmath>

#include "base/parallel/communicator.hpp"
#include "formats/json.hpp"
#include "spotwise/results.hpp"

namespace spotwise {

/// What the maps show of a spot: each type's fraction; then, of those that there are, its misfit and log(1 + counts),
/// each type's lower end, each one's upper end, its niche, its label and its class.
class Channels {
 public:
  static constexpr Index most_kinds = 251;

  /// Collective.
  Channels(const Communicator& comm, const Fractions& estimates, const Details& details);

  [[nodiscard]] Index size() const { return kinds_.end; }
  /// Those whose values are the numbers of kinds.
  [[nodiscard]] Range kinds() const { return kinds_; }
  /// Where each part starts.
  [[nodiscard]] const Json& describe() const { return starts_; }

  [[nodiscard]] bool has(Index spot) const { return !std::isnan(estimates_.values(spot, 0)); }
  void read(Index spot, Real* values) const;

  /// `value(i, channel)` for this rank's `count` marks. The root gets all ranks' marks, and only as bytes. Collective.
  [[nodiscard]] Json encode(const Communicator& comm, Index count,
                            const std::function<double(Index, Index)>& value) const;

 private:
  const Fractions& estimates_;
  Range measures_;
  Range kinds_;
  std::vector<const Table*> ends_;
  const Factor* niches_ = nullptr;
  const CellLabels* labels_ = nullptr;
  Json starts_ = Json::object();
};

}  // namespace spotwise
