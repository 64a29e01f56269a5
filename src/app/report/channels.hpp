#pragma once
#include <cmath>

#include "base/parallel/communicator.hpp"
#include "formats/json.hpp"
#include "spotwise/results.hpp"

namespace spotwise {

/// What the maps show of a spot: each type's fraction; its misfit and log(1 + counts), if it has them; and then the
/// other mapped outputs, numbers before tables and those before categories.
class Channels {
 public:
  static constexpr Index most_kinds = 251;

  /// It reads the spots of a `piece`, which starts at `first_row`, and has the fractions. The `whole` outputs are of
  /// all this rank's spots. Both must outlive its reading.
  Channels(const Outputs& piece, Index first_row, const Outputs& whole);

  [[nodiscard]] Index size() const { return kinds_.end; }
  /// Those whose values may be any number. The others' lie between 0 and 1, or are the numbers of kinds.
  [[nodiscard]] Range measures() const { return measures_; }
  [[nodiscard]] Range kinds() const { return kinds_; }
  /// Where each output starts.
  [[nodiscard]] const Json& describe() const { return starts_; }

  void read(Index spot, Real* values) const;

  /// `value(i, channel)` for this rank's `count` marks. The root gets all ranks' marks, and only as bytes. Collective.
  [[nodiscard]] Json encode(const Communicator& comm, Index count,
                            const std::function<double(Index, Index)>& value) const;

 private:
  struct Source {
    const Output* output;
    Index first_row;
    bool is_logged = false;
  };

  std::vector<Source> sources_;  ///< In the channels' order.
  Range measures_;
  Range kinds_;
  Json starts_ = Json::object();
};

/// The page draws a cell's label, which is its first type unless that is unsure, and then its class. Those two take the
/// place of the labels' outputs.
void merge_labels(const std::vector<std::string>& types, Outputs& outputs);

}  // namespace spotwise
