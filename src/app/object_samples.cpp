#include "app/object_samples.hpp"

#include "base/error.hpp"
#include "data/annotated_data.hpp"
#include "data/count_matrix.hpp"
#include "data/factor.hpp"
#include "methods/study/donors.hpp"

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

/// Those with one value in each sample, of which an unused one may yet show the donors. The first rows rule out most.
std::map<std::string, Factor> read_sample_columns(const Annotations& obs, const Factor& samples) {
  constexpr Index first_rows = 1000;
  const auto is_constant = [&](const Factor& column) {
    std::vector<SmallIndex> firsts(samples.levels.size(), -1);
    for (std::size_t i = 0; i < column.codes.size(); ++i) {
      SmallIndex& first = firsts[samples.codes[i]];
      if (first >= 0 && first != column.codes[i]) return false;
      first = column.codes[i];
    }
    return true;
  };
  const Index rows = std::ssize(samples.codes);
  std::map<std::string, Factor> columns;
  for (const std::string& name : obs.columns) {
    if (!is_constant(obs.read(name, {0, std::min(rows, first_rows)}))) continue;
    if (Factor column = obs.read(name, {0, rows}); is_constant(column)) columns[name] = std::move(column);
  }
  return columns;
}

}  // namespace

std::vector<std::map<std::string, std::string>> rows_of(const Annotations& table, Index count) {
  std::vector<std::map<std::string, std::string>> rows(count);
  for (const std::string& name : table.columns) {
    const std::vector<std::string> values = to_text(table.read(name, {0, count}));
    if (std::ssize(values) < count) refuse("{} needs a row for each of the {} samples", table.where, count);
    for (Index i = 0; i < count; ++i) rows[i][name] = values[i];
  }
  return rows;
}

void heed_types(const Annotations& table, ColumnOptions& options) {
  for (const std::string& name : table.columns) {
    if (stated_kind(name, options) == ColumnKind::unstated && table.holds_names(name))
      options.categorical.push_back(name);
  }
}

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
    std::map<std::string, Factor> columns = read_sample_columns(*object.obs, samples);
    for (const std::string& name : {keys->sample, keys->condition}) columns.erase(name);
    for (const std::string& name : options.covariates) columns[name] = read_whole(object, name, "covariates");
    if (!options.contrast.empty()) columns[options.contrast] = read_whole(object, options.contrast, "contrast");
    const std::string& donors = options.columns.replicate_key;
    if (!donors.empty() && donors != "sample") columns[donors] = read_whole(object, donors, "replicate_key");
    for (const std::string& name : object.obs->columns) {
      if (donors.empty() && names_donors(name)) columns[name] = read_whole(object, name, "replicate_key");
    }
    Parcels<Index> rows(samples.levels.size());
    for (Index i = 0; i < object.matrix.rows; ++i) rows[samples.codes[i]].push_back(i);
    for (std::size_t s = 0; s < rows.size(); ++s) {
      const std::string& name = is_whole ? object.source : samples.levels[s];
      if (name.empty()) refuse("{}: {} spots have no value in '{}'", object.source, rows[s].size(), keys->sample);
      for (const Index row : rows[s]) split.rows.push_back(first_row + row);
      split.samples.push_back(
          {{name, only_value(conditions, rows[s], name, keys->condition)}, select_rows(object, rows[s])});
      for (const auto& [key, column] : columns)
        split.samples.back().info.columns[key] = only_value(column, rows[s], name, key);
    }
    first_row += object.matrix.rows;
  }
  if (std::ranges::is_sorted(split.rows)) split.rows.clear();
  return split;
}

}  // namespace spotwise
