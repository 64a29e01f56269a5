#include "pipeline/details.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "base/parallel/exact_sums.hpp"
#include "data/names.hpp"
#include "data/sort_types.hpp"
#include "methods/details/niches.hpp"
#include "methods/stats/intervals.hpp"
#include "methods/verdict/reviewed_spots.hpp"
#include "pipeline/settings.hpp"
#include "pipeline/surroundings.hpp"
#include "spotwise/spotwise.hpp"

namespace spotwise {
namespace {

/// Depth also varies for other reasons than the number of cells.
constexpr double depth_power = 0.7;

bool has_positions(const TissueReader& tissue) {
  return tissue.layout().comm().sum(std::ranges::count_if(tissue.own_spots(), &Spot::placed)) > 0;
}

bool names_column(const DetailOptions& options) {
  return !options.cells_per_spot.empty() && std::isnan(to_number(options.cells_per_spot));
}

std::vector<double> read_cell_counts(const TissueReader& tissue, const std::string& column) {
  std::vector<double> counts;
  tissue.layout().comm().together([&] {
    counts = tissue.read_numbers(column, "--cells-per-spot");
    const auto bad = std::ranges::find_if(counts, [](double count) { return count < 0 || count > 1e9; });
    if (bad != counts.end())
      refuse("--cells-per-spot: the column '{}' has {}, which is no number of cells", column, *bad);
  });
  return counts;
}

/// By their depths, for their types' sizes. Each slice has that mean, as slices are sequenced more or less deeply.
std::vector<double> spread_mean(const Calibration& calibration, const TissueReader& tissue, const Fractions& fractions,
                                double mean) {
  const std::vector<Real> sizes = calibration.counts_per_cell();
  const double typical = std::accumulate(sizes.begin(), sizes.end(), 0.0) / static_cast<double>(sizes.size());
  std::vector<double> counts(fractions.values.rows);
  ExactSums sums(std::ssize(tissue.slices()), 2, 0x1p16);
  for (Index i = 0; i < std::ssize(counts); ++i) {
    const double size = std::inner_product(sizes.begin(), sizes.end(), fractions.values.row(i).begin(), 0.0) / typical;
    counts[i] = std::pow(fractions.total_counts[i] / size, depth_power);
    if (std::isnan(counts[i])) continue;
    sums.add_rounded(tissue.own_spots()[i].slice, 0, counts[i]);
    sums.add(tissue.own_spots()[i].slice, 1, 1);
  }
  sums.add_up(tissue.layout().comm());
  for (Index i = 0; i < std::ssize(counts); ++i)
    counts[i] *= mean * sums(tissue.own_spots()[i].slice, 1) / sums(tissue.own_spots()[i].slice, 0);
  return counts;
}

}  // namespace

TypeGroups group_types(const std::vector<std::string>& types, const DetailOptions& options, RunLog& log) {
  if (options.type_groups.empty()) return {};
  std::map<std::string, std::string> listed;
  for (const auto& [type, group] : options.type_groups) listed[name_key(type)] = group;
  std::vector<std::string> groups;
  std::vector<std::string> alone;
  for (const std::string& type : types) {
    const auto found = listed.find(name_key(type));
    groups.push_back(found == listed.end() || found->second.empty() ? type : found->second);
    if (found == listed.end()) alone.push_back(type);
  }
  if (alone.size() == types.size())
    refuse("--type-groups names none of the types: it has '{}', and they are '{}'", options.type_groups.begin()->first,
           fmt::join(types, "', '"));
  if (!alone.empty()) {  // a surplus name beside a missing one may be its misspelling
    const std::string text =
        fmt::format("--type-groups gives no group for '{}', so each is one of its own", fmt::join(alone, "', '"));
    listed.size() + alone.size() > types.size() ? log.warn(text) : log.record(text);
  }
  merge_spellings(groups);
  const std::set distinct(groups.begin(), groups.end());
  TypeGroups grouped{{distinct.begin(), distinct.end()}, {}};
  for (const std::string& group : groups)
    grouped.of_types.push_back(
        static_cast<SmallIndex>(std::ranges::lower_bound(grouped.names, group) - grouped.names.begin()));
  return grouped;
}

bool labels_cells(const DetailOptions& options, const std::vector<Sample>& samples) {
  const auto segmented = [](const Sample& sample) { return sample.spots.segmented; };
  return options.mode == Mode::automatic ? std::ranges::all_of(samples, segmented) : options.mode == Mode::cells;
}

bool finds_niches(const DetailOptions& options, const TissueReader& tissue) {
  return options.niches > 0 && has_positions(tissue);
}

Table rna_fractions(const Model& model, const Fractions& fractions) {
  const Model sorted = with_sorted_types(model);
  require_predicted(fractions, sorted, fractions.values.rows);
  const std::vector<Real> sizes = sorted.calibration.counts_per_cell();
  Table rna = fractions.values;
  for (Index i = 0; i < rna.rows; ++i) {
    const Real total = std::inner_product(sizes.begin(), sizes.end(), rna.row(i).begin(), Real{0});
    for (Index k = 0; k < rna.columns; ++k) rna(i, k) *= sizes[k] / total;
  }
  return rna;
}

Table count_cells(const Deconvolution& done, const TissueReader& tissue, const DetailOptions& options) {
  const Fractions& fractions = done.fractions;
  const std::vector<double> counts = names_column(options)
                                         ? read_cell_counts(tissue, options.cells_per_spot)
                                         : spread_mean(with_sorted_types(done.model).calibration, tissue, fractions,
                                                       to_number(options.cells_per_spot));
  Table cells = fractions.values;
  for (Index i = 0; i < cells.rows; ++i) {
    for (Index k = 0; k < cells.columns; ++k) cells(i, k) *= static_cast<Real>(counts[i]);
  }
  return cells;
}

Fractions sum_groups(const Deconvolution& done, const TypeGroups& groups, bool with_intervals) {
  const Fractions& fine = done.fractions;
  Fractions coarse{groups.names, Table(fine.values.rows, std::ssize(groups.names)), {}, fine.total_counts, fine.misfit};
  for (Index i = 0; i < fine.values.rows; ++i) {
    for (Index k = 0; k < fine.values.columns; ++k) {
      Real& sum = coarse.values(i, groups.of_types[k]);
      sum = std::min<Real>(sum + fine.values(i, k), 1);
    }
  }
  if (!with_intervals) return coarse;
  Intervals intervals = fraction_intervals(with_sorted_types(done.model), coarse.values,
                                           {fine.total_counts, fine.misfit, done.diagnosis.trust}, groups.of_types);
  coarse.layers.push_back({"lower", std::move(intervals.lower)});
  coarse.layers.push_back({"upper", std::move(intervals.upper)});
  return coarse;
}

void check_details(const std::vector<std::string>& types, const TissueReader& tissue, const DetailOptions& options,
                   RunLog& log) {
  check_options(options);
  std::ignore = group_types(types, options, log);
  if (names_column(options)) std::ignore = read_cell_counts(tissue, options.cells_per_spot);
}

Details read_surroundings(const Deconvolution& done, const Binding& binding, TissueReader& tissue,
                          std::shared_ptr<TissueGraph> graph, const DetailOptions& options, RunLog& log) {
  const Fractions& fractions = done.fractions;
  const Settings& settings = done.model.settings;
  const TypeGroups groups = group_types(fractions.types, options, log);
  const bool labelled = labels_cells(options, tissue.samples());
  Details details;
  const bool of_cells = done.model.has_fine_bins();  // a bin's neighbours hold the same cell as itself
  const bool with_niches = finds_niches(options, tissue);
  const auto add_niches = [&](Table wide, const Table& near) {
    log.begin("niches");
    details.niches = find_niches(tissue, fractions.values, std::move(wide), options.niches, settings.seed);
    details.niches->colocation = measure_colocation(tissue, fractions.values, near);
  };
  Surroundings around;
  if ((labelled && has_positions(tissue)) || (with_niches && !of_cells)) {
    log.begin("neighbours");
    around = find_surroundings(tissue, std::exchange(graph, {}), settings, fractions,
                               labelled ? EmptySpots::linked : EmptySpots::alone);
    if (with_niches && !of_cells) add_niches(std::move(around.wide), around.near);
  }
  graph.reset();
  if (labelled) details.labels = label_cells(done.model, binding, tissue, fractions, around.near, groups, log);
  if (with_niches && of_cells) {
    around = {};
    log.begin("neighbours");
    around = find_cells_surroundings(tissue, done.model.cell_width, fractions);
    add_niches(std::move(around.wide), around.near);
  }
  return details;
}

}  // namespace spotwise
