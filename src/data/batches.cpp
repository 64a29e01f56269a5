#include "data/batches.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/error.hpp"
#include "base/parallel/layout.hpp"
#include "data/factor.hpp"
#include "data/names.hpp"

namespace spotwise {
namespace {

/// The coarsest come first, as each is taken only while the batches stay few.
constexpr std::array usual_columns{
    "dataset",  "dataset_id", "study",     "study_id",   "assay", "tech",     "technology",      "platform",
    "protocol", "method",     "chemistry", "source",     "batch", "batch_id", "suspension_type", "orig.ident",
    "sample",   "sample_id",  "library",   "library_id", "donor", "donor_id"};
constexpr Index most_found_batches = 100;
constexpr Index most_named_batches = 500;

/// A level for each pair of levels that a cell has.
Factor cross(const Communicator& comm, const Factor& one, const Factor& other) {
  if (one.levels.empty() || other.levels.empty()) return other;
  Factor both;
  for (const std::string& first : one.levels) {
    for (const std::string& second : other.levels) both.levels.push_back(first + ", " + second);
  }
  std::ranges::transform(one.codes, other.codes, std::back_inserter(both.codes), [&](SmallIndex i, SmallIndex j) {
    return static_cast<SmallIndex>(i * other.levels.size() + j);
  });
  return share_levels(comm, both);
}

/// Has no levels if the column has more than `most`.
Factor read_shared(const Communicator& comm, const CellColumns& table, const std::string& name, Index most) {
  Factor own;
  comm.together([&] { own = table.read(name); });
  const std::set<SmallIndex> used(own.codes.begin(), own.codes.end());
  if (comm.sum(std::ssize(used) > most ? 1 : 0) > 0) return {};
  Factor shared = share_levels(comm, own);
  return std::ssize(shared.levels) > most ? Factor() : shared;
}

Factor read_named(const Communicator& comm, const std::vector<CellColumns>& tables, const std::string& key) {
  std::vector<std::string> all;
  for (const CellColumns& table : tables) {
    all.insert(all.end(), table.names.begin(), table.names.end());
    if (std::ranges::count(table.names, key) == 0) continue;
    Factor batches = read_shared(comm, table, key, most_named_batches);
    comm.together([&] {
      if (batches.levels.empty())
        refuse("--batch-key: '{}' of {} has over {} different values", key, table.source, most_named_batches);
    });
    return batches;
  }
  comm.together([&] {
    refuse("{} has no column '{}'; it has {}. Name one with --batch-key", tables[0].source, key,
           all.empty() ? "none" : fmt::format("'{}'", fmt::join(all, "', '")));
  });
  return {};
}

}  // namespace

CellColumns columns_of(const Communicator& comm, const Dataset& cells) {
  if (!cells.obs) return {cells.source, {}, {}};
  return {cells.source, cells.obs->columns,
          [obs = *cells.obs, share = Layout(comm, cells.matrix.rows).own()](const std::string& name) {
            return obs.read(name, share);
          }};
}

Factor find_batches(const Communicator& comm, const std::vector<CellColumns>& tables, const std::string& key,
                    RunLog& log) {
  Factor batches;
  std::vector<std::string> used;
  if (!key.empty()) {
    batches = read_named(comm, tables, key);
    used = {key};
  }
  for (const char* usual : key.empty() ? std::span<const char* const>(usual_columns) : std::span<const char* const>()) {
    for (const CellColumns& table : tables) {
      const auto name = std::ranges::find(table.names, usual, caseless_key);
      if (name == table.names.end()) continue;
      Factor finer = cross(comm, batches, read_shared(comm, table, *name, most_found_batches));
      if (std::ssize(finer.levels) > most_found_batches || finer.levels.size() <= std::max(1UL, batches.levels.size()))
        continue;
      batches = std::move(finer);
      used.push_back(*name);
    }
  }
  if (batches.levels.size() < 2) return {};
  log.record(fmt::format("the reference has {} batches, by '{}'", batches.levels.size(), fmt::join(used, "', '")));
  return batches;
}

}  // namespace spotwise
