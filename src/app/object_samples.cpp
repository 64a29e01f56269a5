#include "app/object_samples.hpp"

#include "base/error.hpp"
#include "data/annotated_data.hpp"
#include "data/count_matrix.hpp"
#include "data/factor.hpp"

namespace spotwise {
namespace {

/// All blank if there is no key.
Factor read_whole(const Dataset& object, const std::string& key, const char* argument) {
  if (key.empty()) return {{""}, std::vector<SmallIndex>(object.matrix.rows)};
  return share_levels(Communicator(), read_column(object.obs.value(), key, argument, {0, object.matrix.rows}));
}

std::string only_value(const Factor& column, const std::vector<Index>& rows, const std::string& sample,
                       const std::string& key) {
  const SmallIndex first = column.codes[rows[0]];
  for (const Index row : rows) {
    if (column.codes[row] == first) continue;
    refuse(
        "the sample '{}' has both '{}' and '{}' in '{}'; name the column that tells the samples apart with sample_key",
        sample, column.levels[first], column.levels[column.codes[row]], key);
  }
  return column.levels[first];
}

}  // namespace

ObjectSamples split_into_samples(std::vector<Dataset> objects, const std::optional<ObjectJob::StudyKeys>& keys) {
  ObjectSamples split;
  Index first_row = 0;
  for (Dataset& object : objects) {
    if (!keys) {
      split.samples.push_back({{object.source}, std::move(object)});
      continue;
    }
    const Factor samples = read_whole(object, keys->sample, "sample_key");
    const Factor conditions = read_whole(object, keys->condition, "condition_key");
    const Factor donors = read_whole(object, keys->replicate, "replicate_key");
    Parcels<Index> rows(samples.levels.size());
    for (Index i = 0; i < object.matrix.rows; ++i) rows[samples.codes[i]].push_back(i);
    for (std::size_t s = 0; s < rows.size(); ++s) {
      const std::string& name = keys->sample.empty() ? object.source : samples.levels[s];
      if (name.empty()) refuse("{}: {} spots have no value in '{}'", object.source, rows[s].size(), keys->sample);
      for (const Index row : rows[s]) split.rows.push_back(first_row + row);
      split.samples.push_back({{name, only_value(conditions, rows[s], name, keys->condition),
                                only_value(donors, rows[s], name, keys->replicate)},
                               select_rows(object, rows[s])});
    }
    first_row += object.matrix.rows;
  }
  if (std::ranges::is_sorted(split.rows)) split.rows.clear();
  return split;
}

}  // namespace spotwise
