#include "pipeline/details.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "base/parallel/exact_sums.hpp"
#include "data/names.hpp"
#include "data/sort_types.hpp"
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
std::vector<double> spread_mean(const Calibration& calibration, const TissueReader& tissue, const Estimates& fractions,
                                double mean) {
  const std::vector<Real> sizes = calibration.counts_per_cell();
  const double typical = std::accumulate(sizes.begin(), sizes.end(), 0.0) / static_cast<double>(sizes.size());
  std::vector<double> counts(fractions.values.rows());
  ExactSums sums(std::ssize(tissue.slices()), 2, 0x1p16);
  fractions.read_pieces([&](Range rows, const Table& values) {
    for (Index i = rows.begin; i < rows.end; ++i) {
      const double size =
          std::inner_product(sizes.begin(), sizes.end(), values.row(i - rows.begin).begin(), 0.0) / typical;
      counts[i] = std::pow(fractions.total_counts[i] / size, depth_power);
      if (std::isnan(counts[i])) continue;
      sums.add_rounded(tissue.own_spots()[i].slice, 0, counts[i]);
      sums.add(tissue.own_spots()[i].slice, 1, 1);
    }
  });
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

void weigh_by_size(const std::vector<Real>& sizes, Range rows, const Table& fractions, Table& rna) {
  for (Index i = rows.begin; i < rows.end; ++i) {
    const Real total = std::inner_product(sizes.begin(), sizes.end(), fractions.row(i).begin(), Real{0});
    for (Index k = 0; k < rna.columns; ++k) rna(i, k) = fractions(i, k) * (sizes[k] / total);
  }
}

Table rna_fractions(const Model& model, const Fractions& fractions) {
  const Model sorted = with_sorted_types(model);
  require_predicted(fractions, sorted, fractions.values.rows);
  Table rna(fractions.values.rows, fractions.values.columns);
  weigh_by_size(sorted.calibration.counts_per_cell(), {0, rna.rows}, fractions.values, rna);
  return rna;
}

std::vector<Real> count_cells(const Model& model, const Estimates& estimates, const TissueReader& tissue,
                              const DetailOptions& options) {
  const std::vector<double> counts = names_column(options) ? read_cell_counts(tissue, options.cells_per_spot)
                                                           : spread_mean(with_sorted_types(model).calibration, tissue,
                                                                         estimates, to_number(options.cells_per_spot));
  return {counts.begin(), counts.end()};
}

void share_cells(std::span<const Real> counts, const Table& fractions, Table& cells) {
  reshape(cells, fractions.rows, fractions.columns);
  for (Index i = 0; i < cells.rows; ++i) {
    for (Index k = 0; k < cells.columns; ++k) cells(i, k) = fractions(i, k) * counts[i];
  }
}

void sum_groups(const TypeGroups& groups, const Table& fine, Table& coarse) {
  coarse = Table(fine.rows, std::ssize(groups.names));
  for (Index i = 0; i < fine.rows; ++i) {
    for (Index k = 0; k < fine.columns; ++k) {
      Real& sum = coarse(i, groups.of_types[k]);
      sum = std::min<Real>(sum + fine(i, k), 1);
    }
  }
}

void check_details(const std::vector<std::string>& types, const TissueReader& tissue, const DetailOptions& options,
                   RunLog& log) {
  check_options(options);
  std::ignore = group_types(types, options, log);
  if (names_column(options)) std::ignore = read_cell_counts(tissue, options.cells_per_spot);
}

Details read_surroundings(const Model& model, const Estimates& estimates, const Binding& binding, TissueReader& tissue,
                          std::shared_ptr<PlacedCurve> curve, const DetailOptions& options, const Workspace& space,
                          RunLog& log) {
  const bool labelled = labels_cells(options, tissue.samples());
  std::optional<NicheFinder> niches;
  if (finds_niches(options, tissue)) niches.emplace(tissue, estimates, model.settings.seed, space);
  RowStore near;
  if (niches || (labelled && has_positions(tissue))) {
    log.begin("neighbours");
    Surroundings around(tissue, estimates, model, space, std::move(curve));
    if (labelled) near = around.find_near_cells(niches ? &*niches : nullptr);
    if (!labelled) around.show_to(niches.value());
  }
  curve.reset();
  Details details;
  if (niches) {
    log.begin("niches");
    details.niches = niches->finish(options.niches);
  }
  if (labelled)
    details.labels =
        label_cells(model, binding, tissue, estimates, near, group_types(estimates.types, options, log), log);
  return details;
}

}  // namespace spotwise
