#include "methods/study/regions.hpp"

#include <fmt/ranges.h>

#include "base/error.hpp"
#include "base/parallel/exact_sums.hpp"
#include "data/annotated_data.hpp"
#include "data/factor.hpp"
#include "data/names.hpp"
#include "data/samples.hpp"
#include "methods/stats/k_means.hpp"
#include "methods/study/sheet.hpp"
#include "methods/study/study_spots.hpp"

namespace spotwise {
namespace {

constexpr Index most_regions = 50;
constexpr Index most_numbered_regions = 20;  ///< So few whole numbers are clusters; more may be a measure.
constexpr Index block_margin = 4;            ///< The mean block has so many times the spots that it needs.
constexpr double block_inflation = 2;        ///< As neighbouring blocks are alike.
constexpr Index clustered_spots = 2000;

/// One or the other. A spot without a value has the code -1, or NaN.
struct Regions {
  Factor named;
  std::vector<double> numbers;
};

Factor without_level(Factor factor, const std::string& level) {
  const Index blank = std::ranges::find(factor.levels, level) - factor.levels.begin();
  for (SmallIndex& code : factor.codes) code = code == blank ? -1 : code > blank ? code - 1 : code;
  std::erase(factor.levels, level);
  return factor;
}

/// As the options state it, or as any sample stores it.
ColumnKind kind_of_key(const TissueReader& tissue, const StudyOptions& options) {
  const std::string& key = options.region_key;
  if (const ColumnKind stated = stated_kind(key, options.columns); stated != ColumnKind::unstated) return stated;
  const auto holds_names = [&](const Sample& sample) {
    return has_column(sample.spots.obs, key) && sample.spots.obs->holds_names(key);
  };
  return !options.baseline.empty() || std::ranges::any_of(tissue.samples(), holds_names) ? ColumnKind::categorical
                                                                                         : ColumnKind::unstated;
}

Regions read_regions(const TissueReader& tissue, const StudyOptions& options) {
  const Communicator& comm = tissue.layout().comm();
  Factor own;
  ColumnKind kind{};
  comm.together([&] {
    own = tissue.read_column(options.region_key, "--region-key");
    kind = kind_of_key(tissue, options);
  });
  std::vector<double> values;
  std::vector<Index> found{0, 0, 0};  // words, fractions, and levels too many to share
  for (std::string& level : own.levels) {
    if (const std::string key = level.size() > 3 ? level : caseless_key(level); key == "nan" || level == "NA")
      level.clear();
    const double value = values.emplace_back(level.empty() ? NAN : to_number(level));
    found[0] += !level.empty() && std::isnan(value) ? 1 : 0;
    found[1] += std::isfinite(value) && value != std::round(value) ? 1 : 0;
  }
  found[2] = std::ssize(own.levels) > 10 * most_regions ? 1 : 0;
  comm.add_up(found);
  Factor named = found[2] > 0 ? Factor() : without_level(share_levels(comm, own), "");

  if (kind == ColumnKind::numeric && found[0] > 0)
    refuse("--numeric: the column '{}' has values that are no numbers", options.region_key);
  if (kind == ColumnKind::unstated && found[0] == 0) {
    if (found[1] + found[2] > 0 || std::ssize(named.levels) > most_regions) {
      kind = ColumnKind::numeric;
    } else if (std::ssize(named.levels) > most_numbered_regions) {
      refuse(
          "--region-key: the {1} whole numbers of '{0}' may be a measure or clusters. Give --numeric '{0}' for a "
          "slope, or one of them as --baseline",
          options.region_key, named.levels.size());
    }
  }
  if (kind == ColumnKind::numeric) {
    std::vector<double> numbers(own.codes.size());
    std::ranges::transform(own.codes, numbers.begin(),
                           [&](SmallIndex code) { return std::abs(values[code]) < 1e100 ? values[code] : NAN; });
    return {{}, std::move(numbers)};
  }
  if (found[2] > 0 || std::ssize(named.levels) > most_regions)
    refuse(
        "--region-key: '{}' has more than the limit of {} regions. For a slope, give it as --numeric, with no "
        "--baseline",
        options.region_key, most_regions);
  if (named.levels.size() < 2)
    refuse("--region-key: '{}' has under two values, so there is nothing to compare", options.region_key);
  settle_spellings(named.levels, fmt::format("the column '{}'", options.region_key));
  return {std::move(named), {}};
}

/// The same on any number of ranks. Collective.
std::vector<double> group_means(const Communicator& comm, const std::vector<double>& numbers,
                                const std::vector<SmallIndex>& groups, Index count) {
  std::array reach{1e-300};
  for (const double number : numbers) reach[0] = std::fmax(reach[0], std::abs(number));
  comm.maximise(reach);
  ExactSums sums(count, 2, 0x1p30);
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (groups[i] < 0 || std::isnan(numbers[i])) continue;
    sums.add(groups[i], 0, numbers[i] / reach[0]);
    sums.add(groups[i], 1, 1);
  }
  sums.add_up(comm);
  std::vector<double> means(count);
  for (Index group = 0; group < count; ++group) means[group] = reach[0] * sums(group, 0) / sums(group, 1);
  return means;
}

/// At each replicate's own mean. More parts would repeat its one slope, and pass for more evidence.
Factor halve(const Communicator& comm, const std::vector<double>& numbers, const std::vector<SmallIndex>& replicates,
             Index count) {
  const std::vector<double> means = group_means(comm, numbers, replicates, count);
  Factor halves{{"low", "high"}, {}};
  for (std::size_t i = 0; i < numbers.size(); ++i)
    halves.codes.push_back(std::isnan(numbers[i]) ? -1 : numbers[i] > means[replicates[i]] ? 1 : 0);
  return halves;
}

/// Within a unit square, with the slices far apart.
Table scale_places(const TissueReader& tissue) {
  std::array ends{-HUGE_VAL, -HUGE_VAL, -HUGE_VAL, -HUGE_VAL};
  for (const Spot& spot : tissue.own_spots()) {
    if (spot.placed())
      ends = {std::max(ends[0], -spot.x), std::max(ends[1], -spot.y), std::max(ends[2], spot.x),
              std::max(ends[3], spot.y)};
  }
  tissue.layout().comm().maximise(ends);
  const double side = std::max(ends[0] + ends[2], ends[1] + ends[3]);
  if (side <= 0) refuse("--region-key needs the spots' positions, as a lone replicate is cut into spatial blocks");
  Table places(0, 3);
  for (const Spot& spot : tissue.own_spots()) {
    for (const double value : {(spot.x + ends[0]) / side, (spot.y + ends[1]) / side, 2.0 * spot.slice})
      places.values.push_back(spot.placed() ? static_cast<Real>(value) : 0);
    ++places.rows;
  }
  return places;
}

/// Each region, by k-means on its spots' places.
StudyPlan cut_into_blocks(const TissueReader& tissue, const StudyPlan& regions, Index fewest_spots) {
  const Layout& layout = tissue.layout();
  const Table places = scale_places(tissue);
  StudyPlan plan{regions.design, std::vector<SmallIndex>(places.rows, -1)};
  plan.design.unit = Unit::spatial_block;
  plan.design.inflation = block_inflation;
  plan.design.replicates.clear();
  for (Index r = 0; const Replicate& region : regions.design.replicates) {
    std::vector<Index> spots = regions.spots_of(tissue, r++);
    std::erase_if(spots, [&](Index i) { return !tissue.own_spots()[i].placed(); });
    const Index count =
        std::clamp<Index>(layout.comm().sum(std::ssize(spots)) / (block_margin * fewest_spots), 2, most_blocks);
    const Table centres = find_centres(sample_rows(layout, places, spots, clustered_spots, 0, Purpose::block_sample),
                                       count, Random(0, Purpose::block_centres, r));
    const auto first = static_cast<SmallIndex>(plan.design.replicates.size());
    for (const Index i : spots) plan.replicate_of[i] = first + nearest_centre(centres, places.row(i));
    for (Index block = 1; block <= centres.rows; ++block)
      plan.design.replicates.push_back({fmt::format("block {}", block), region.condition, 0, region.samples});
  }
  return plan;
}

}  // namespace

StudyPlan divide_into_regions(const TissueReader& tissue, const StudyPlan& whole, const StudyOptions& options,
                              const Factor* niches, Index fewest_spots) {
  const Communicator& comm = tissue.layout().comm();
  const std::vector<Replicate>& replicates = whole.design.replicates;
  auto [regions, numbers] =
      niches != nullptr ? Regions{without_level(*niches, "none"), {}} : read_regions(tissue, options);
  StudyPlan plan{whole.design, std::vector<SmallIndex>(tissue.own_spots().size())};
  std::vector<SmallIndex>& parts = plan.replicate_of;
  for (SmallIndex r = 0; r < std::ssize(replicates); ++r) {
    for (const Index i : whole.spots_of(tissue, r)) parts[i] = r;
  }
  Design& design = plan.design;
  design.slope = regions.levels.empty();
  if (design.slope) regions = halve(comm, numbers, parts, std::ssize(replicates));
  design.tested = options.region_key;
  design.within_slices = true;
  design.conditions = regions.levels;
  design.replicates.clear();
  // A donor may have the same regions under each condition, which is then one piece of evidence.
  const Index donors = std::ranges::max(replicates, {}, &Replicate::block).block + 1;
  if (donors > 1) design.inflation = static_cast<double>(replicates.size() - 1) / static_cast<double>(donors - 1);
  if (whole.design.conditions.size() > 1)
    design.notes.emplace_back("the column 'condition' is not tested: regions are compared within each replicate");
  if (!options.covariates.empty())
    design.notes.push_back(fmt::format("'{}' needs no adjusting for, as regions are compared within each replicate",
                                       fmt::join(options.covariates, "', '")));

  const Index count = std::ssize(regions.levels);
  for (std::size_t i = 0; i < parts.size(); ++i)
    parts[i] = regions.codes[i] < 0 ? -1 : static_cast<SmallIndex>(parts[i] * count + regions.codes[i]);
  for (Index r = 0; r < std::ssize(replicates); ++r) {
    const Replicate& one = replicates[r];
    const bool is_repeated = std::ranges::count(replicates, one.name, &Replicate::name) > 1;
    const std::string name = is_repeated ? one.name + ' ' + whole.design.conditions[one.condition] : one.name;
    for (Index region = 0; region < count; ++region) design.replicates.push_back({name, region, r, one.samples});
  }
  if (replicates.size() == 1) plan = cut_into_blocks(tissue, plan, fewest_spots);
  if (plan.design.slope) {
    const std::vector<double> means = group_means(comm, numbers, plan.replicate_of, std::ssize(plan.design.replicates));
    for (std::size_t r = 0; r < means.size(); ++r) plan.design.replicates[r].value = means[r];
  }
  return plan;
}

}  // namespace spotwise
