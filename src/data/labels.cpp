#include "data/labels.hpp"

#include <fmt/ranges.h>

#include <regex>
#include <utility>

#include "base/error.hpp"
#include "base/parallel/layout.hpp"
#include "base/session.hpp"
#include "data/annotated_data.hpp"
#include "data/batches.hpp"
#include "data/factor.hpp"
#include "data/names.hpp"

namespace spotwise {
namespace {

constexpr Index few_cells = 10;

/// Such cells are of all kinds, so their mean profile would fit any mixture. A numbered group, such as 'unknown 2', is
/// a cluster of its own.
bool is_no_type(const std::string& label) {
  static const std::regex words(
      "[<(#_]*(nan?|n/a|none|null|missing|unknown|un(assigned|annotated|labell?ed|classified|identified|determined|"
      "defined)|not[ ._]?(assigned|available|applicable|determined)|ambiguous|low[ ._-]?q(uality|c)?)"
      "([ ._]?cells?)?[>)_.?]*|(.*[^a-z])?(doublet|multiplet)s?([^a-z].*)?|[-?.]+");
  constexpr std::size_t longest = 100;
  return label.size() <= longest && std::regex_match(caseless_key(label), words);
}

void count_types(const Communicator& comm, Labels& labels) {
  const std::size_t types = labels.own.levels.size();
  std::vector<Index> own(types);
  for (const SmallIndex code : labels.own.codes) ++own[code];
  const std::vector<Index> by_rank = comm.gather_all(own);
  labels.totals.resize(types);
  for (int r = 0; r < comm.size(); ++r) {
    if (r == comm.rank()) labels.on_lower_ranks = labels.totals;
    for (std::size_t k = 0; k < types; ++k) labels.totals[k] += by_rank[r * types + k];
  }
}

}  // namespace

std::vector<std::string> types_of(const Labels& labels) {
  std::vector<std::string> names = labels.own.levels;
  std::erase(names, "");
  return names;
}

Labels share_labels(const Communicator& comm, std::string source, Factor own, RunLog& log) {
  own = share_levels(comm, own);
  std::vector<std::string> blanked;
  for (std::string& level : own.levels) {
    if (is_no_type(level)) blanked.push_back(std::exchange(level, ""));
  }
  Labels labels{std::move(source), share_levels(comm, own), {}, {}};
  const std::vector<std::string>& names = labels.own.levels;
  const Index types = std::ssize(types_of(labels));
  if (types < 2 || types > most_types) {
    refuse(
        "{} has {} different label(s), where at least two and at most {} are needed; name the column of cell types "
        "with --cell-type-key",
        labels.source, types, most_types);
  }
  count_types(comm, labels);
  std::vector<std::string> rare;
  for (std::size_t k = 0; k < names.size(); ++k) {
    if (names[k].empty()) {
      const std::string also = fmt::format(" or one that names no type ('{}')", fmt::join(blanked, "', '"));
      log.warn(fmt::format("{} reference cells have no label{}, and are left out", labels.totals[k],
                           blanked.empty() ? "" : also));
    } else if (labels.totals[k] < few_cells) {
      rare.push_back(fmt::format("{} ({})", names[k], labels.totals[k]));
    }
  }
  if (!rare.empty()) {
    log.warn(
        fmt::format("types with under {} reference cells may be underestimated: {}", few_cells, fmt::join(rare, ", ")));
  }
  return labels;
}

Reference make_reference(const Context& context, Dataset cells, const std::string& cell_type_key,
                         const std::string& batch_key) {
  const Call call(context);
  if (!cells.obs)
    refuse("{} holds no cell types; give them with --labels, in a table of each cell's name and type", cells.source);
  Factor own;
  const Range share = Layout(call.comm(), cells.matrix.rows).own();
  call.comm().together([&] { own = read_column(*cells.obs, cell_type_key, "--cell-type-key", share); });
  Labels labels =
      share_labels(call.comm(), fmt::format("{}: '{}'", cells.source, cell_type_key), std::move(own), call.log());
  Factor batches = find_batches(call.comm(), {columns_of(call.comm(), cells)}, batch_key, call.log());
  return {std::move(cells), std::move(labels), std::move(batches)};
}

}  // namespace spotwise
