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

ObjectSamples split_into_samples(std::vector<Dataset> objects, const std::optional<ObjectJob::StudyKeys>& keys,
                                 const StudyOptions& options) {
  ObjectSamples split;
  Index first_row = 0;
  for (Dataset& object : objects) {
    if (!keys) {
      split.samples.push_back({{object.source}, std::move(object)});
      continue;
    }
    // What is tested may make these two needless.
    const bool by_region = !options.region_key.empty();
    const bool is_whole =
        keys->sample.empty() || (by_region && keys->sample == "sample" && !has_column(object.obs, "sample"));
    const bool lacks_conditions = (by_region || !options.contrast.empty()) && keys->condition == "condition" &&
                                  !has_column(object.obs, "condition");
    const Factor samples = read_whole(object, is_whole ? "" : keys->sample, "sample_key");
    const Factor conditions = read_whole(object, lacks_conditions ? "" : keys->condition, "condition_key");
    std::map<std::string, Factor> columns;
    for (const std::string& name : options.covariates) columns[name] = read_whole(object, name, "covariates");
    if (!options.contrast.empty()) columns[options.contrast] = read_whole(object, options.contrast, "contrast");
    const Factor donors = read_whole(object, keys->replicate, "replicate_key");
    Parcels<Index> rows(samples.levels.size());
    for (Index i = 0; i < object.matrix.rows; ++i) rows[samples.codes[i]].push_back(i);
    for (std::size_t s = 0; s < rows.size(); ++s) {
      const std::string& name = is_whole ? object.source : samples.levels[s];
      if (name.empty()) refuse("{}: {} spots have no value in '{}'", object.source, rows[s].size(), keys->sample);
      for (const Index row : rows[s]) split.rows.push_back(first_row + row);
      split.samples.push_back({{name, only_value(conditions, rows[s], name, keys->condition),
                                only_value(donors, rows[s], name, keys->replicate)},
                               select_rows(object, rows[s])});
      for (const auto& [key, column] : columns)
        split.samples.back().info.columns[key] = only_value(column, rows[s], name, key);
    }
    first_row += object.matrix.rows;
  }
  if (std::ranges::is_sorted(split.rows)) split.rows.clear();
  return split;
}

}  // namespace spotwise
