#include "app/report/channels.hpp"

#include <algorithm>

#include "app/report/page.hpp"
#include "base/host_tasks.hpp"
#include "pipeline/outputs.hpp"

namespace spotwise {
namespace {

using Kind = Output::Kind;

/// Under these levels. Any other value gets the code after theirs.
Factor recode(Factor factor, const std::vector<std::string>& levels) {
  std::vector<SmallIndex> codes{static_cast<SmallIndex>(levels.size())};
  for (const std::string& level : factor.levels)
    codes.push_back(static_cast<SmallIndex>(std::ranges::find(levels, level) - levels.begin()));
  for (SmallIndex& code : factor.codes) code = codes[code + 1];
  return {levels, std::move(factor.codes)};
}

}  // namespace

void merge_labels(const std::vector<std::string>& types, Outputs& outputs) {
  Factor* firsts = find_output<Factor>(outputs, "first_type");
  Factor* classes = find_output<Factor>(outputs, "class");
  if (firsts != nullptr && classes != nullptr && std::ssize(types) < Channels::most_kinds) {
    Factor labels = recode(std::move(*firsts), types);
    Factor kinds = recode(std::move(*classes), {"singlet", "doublet", "unsure"});
    const auto no_label = static_cast<SmallIndex>(types.size());
    constexpr SmallIndex unsure = 2;
    for (std::size_t i = 0; i < labels.codes.size(); ++i) {
      if (kinds.codes[i] == unsure || labels.codes[i] == no_label)
        std::tie(labels.codes[i], kinds.codes[i]) = std::pair(no_label, unsure);
      kinds.codes[i] = std::min(kinds.codes[i], unsure);  // a class that the user has renamed
    }
    outputs.push_back({"label", Kind::category, true, "", std::move(labels)});
    outputs.push_back({"class", Kind::category, true, "", std::move(kinds)});
  }
  std::erase_if(outputs, [](const Output& output) { return output.part == "labels"; });
}

Channels::Channels(const Outputs& piece, Index first_row, const Outputs& whole) {
  std::vector<Source> mapped;
  for (const Outputs* outputs : {&piece, &whole}) {
    for (const Output& output : *outputs) {
      if (output.mapped) mapped.push_back({&output, outputs == &piece ? first_row : 0, output.name == "total_counts"});
    }
  }
  for (const char* name : {"fractions", "misfit", "total_counts"}) {  // given fractions lack the other two
    const auto found = std::ranges::find(mapped, name, [](const Source& source) { return source.output->name; });
    if (found == mapped.end()) continue;
    sources_.push_back(*found);
    mapped.erase(found);
  }
  const Index types = find_output<Table>(piece, "fractions")->columns;
  Index next = types + std::ssize(sources_) - 1;
  const auto add_all = [&](Kind kind, Index width) {
    for (const Source& source : mapped) {
      const Output& output = *source.output;
      if (output.kind != kind) continue;
      if (kind == Kind::category && std::ssize(std::get<Factor>(output.values).levels) >= most_kinds) continue;
      starts_[output.name] = std::exchange(next, next + width);
      sources_.push_back(source);
    }
    return next;
  };
  measures_ = {types, add_all(Kind::number, 1)};
  kinds_ = {add_all(Kind::by_type, types), add_all(Kind::category, 1)};
}

void Channels::read(Index spot, Real* values) const {
  for (const auto& [output, first_row, is_logged] : sources_) {
    const Index i = spot - first_row;
    if (const auto* table = std::get_if<Table>(&output->values)) {
      values = std::ranges::copy(table->row(i), values).out;
    } else if (const auto* factor = std::get_if<Factor>(&output->values)) {
      *values++ = static_cast<Real>(std::max(0, factor->codes[i]));
    } else {
      const Real value = std::get<std::vector<Real>>(output->values)[i];
      *values++ = std::isnan(value) ? 0 : is_logged ? std::log1p(value) : value;
    }
  }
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
