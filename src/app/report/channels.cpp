#include "app/report/channels.hpp"

#include <algorithm>

#include "app/report/page.hpp"
#include "base/host_tasks.hpp"

namespace spotwise {

Channels::Channels(const Communicator& comm, const Fractions& estimates, const Details& details)
    : estimates_(estimates) {
  const Index types = estimates.values.columns;
  measures_ = {types, types + (comm.sum(std::ssize(estimates.misfit)) > 0 ? 2 : 0)};  // given fractions have none
  Index next = measures_.end;
  for (const auto& [name, values] : estimates.layers) {
    if (name != "lower" && name != "upper") continue;
    ends_.push_back(&values);
    starts_[name] = std::exchange(next, next + types);
  }
  kinds_.begin = next;
  if (details.niches && std::ssize(details.niches->of_spots.levels) < most_kinds) {
    niches_ = &details.niches->of_spots;
    starts_["niche"] = next++;
  }
  if (details.labels && types < most_kinds) {
    labels_ = &*details.labels;
    starts_["label"] = next++;
    starts_["class"] = next++;
  }
  kinds_.end = next;
}

void Channels::read(Index spot, Real* values) const {
  values = std::ranges::copy(estimates_.values.row(spot), values).out;
  if (measures_.size() > 0) {
    *values++ = std::isnan(estimates_.misfit[spot]) ? 0 : estimates_.misfit[spot];
    *values++ = std::log1p(estimates_.total_counts[spot]);
  }
  for (const Table* end : ends_) values = std::ranges::copy(end->row(spot), values).out;
  if (niches_ != nullptr) *values++ = static_cast<Real>(std::max(0, niches_->codes[spot]));
  if (labels_ == nullptr) return;
  const std::string& kind = labels_->classes.levels[labels_->classes.codes[spot]];
  values[0] = static_cast<Real>(kind == "unsure" ? measures_.begin : labels_->first_types.codes[spot]);
  values[1] = kind == "singlet" ? 0 : kind == "doublet" ? 1 : 2;
}

Json Channels::encode(const Communicator& comm, Index count, const std::function<double(Index, Index)>& value) const {
  DoubleTable ends(size(), 2);  // -low and high
  for (Index c = 0; c < size(); ++c) {
    ends(c, 0) = measures_.contains(c) ? -HUGE_VAL : 0;
    ends(c, 1) = measures_.contains(c) ? -HUGE_VAL : kinds_.contains(c) ? most_kinds - 1 : 1;
    for (Index i = 0; i < count && measures_.contains(c); ++i) {
      ends(c, 0) = std::fmax(ends(c, 0), -value(i, c));
      ends(c, 1) = std::fmax(ends(c, 1), value(i, c));
    }
  }
  comm.maximise(ends.values);
  std::vector<std::uint8_t> by_mark(count * size());
  run_host_tasks({0, count}, 1024, [&](Range marks) {
    std::vector<double> values(marks.size());
    for (Index c = 0; c < size(); ++c) {
      for (Index i = 0; i < marks.size(); ++i) values[i] = value(marks.begin + i, c);
      for (Index i = marks.begin; const std::uint8_t level : to_levels(values, -ends(c, 0), ends(c, 1)))
        by_mark[i++ * size() + c] = level;
    }
  });
  by_mark = comm.gather(std::move(by_mark));
  Json channels = Json::array();
  std::vector<std::uint8_t> levels(by_mark.size() / size());
  for (Index c = 0; c < size(); ++c) {
    for (Index i = 0; i < std::ssize(levels); ++i) levels[i] = by_mark[i * size() + c];
    channels.push_back({{"low", -ends(c, 0)}, {"high", ends(c, 1)}, {"levels", encode_bytes(levels)}});
  }
  return channels;
}

}  // namespace spotwise
