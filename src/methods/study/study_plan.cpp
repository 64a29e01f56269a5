#include "methods/study/study_plan.hpp"

#include <fmt/ranges.h>

#include "base/error.hpp"
#include "data/annotated_data.hpp"
#include "methods/study/regions.hpp"
#include "methods/study/sheet_design.hpp"

namespace spotwise {
namespace {

/// Of each replicate, up to at least `enough`.
std::vector<Index> count_filled(TissueReader& tissue, const StudyPlan& plan, const UsableSpots& usable, Index enough) {
  std::vector<Index> filled(plan.design.replicates.size());
  tissue.layout().comm().together([&] {
    for (Index r = 0; r < std::ssize(filled); ++r) {
      std::vector<Index> rows = plan.spots_of(tissue, r);
      if (usable.fractions != nullptr)
        std::erase_if(rows, [&](Index i) { return std::isnan((*usable.fractions)(i, 0)); });
      for (Index& row : rows) row += tissue.layout().own().begin;
      filled[r] = tissue.count_filled(rows, usable.genes, enough);
    }
  });
  tissue.layout().comm().add_up(filled);
  return filled;
}

/// A slice may barely touch a region, or have only one, which is no fault of the study's.
void drop_small_parts(StudyPlan& plan, const std::vector<Index>& filled, Index needed) {
  Design& design = plan.design;
  const std::vector<Replicate> parts = std::exchange(design.replicates, {});
  const std::vector<std::string> regions = design.conditions;
  std::map<Index, Index> large_parts;
  for (std::size_t r = 0; r < parts.size(); ++r) large_parts[parts[r].block] += filled[r] >= needed ? 1 : 0;
  const auto serves = [&](std::size_t r) { return filled[r] >= needed && large_parts[parts[r].block] > 1; };
  std::vector<char> is_kept(regions.size());
  for (std::size_t r = 0; r < parts.size(); ++r) {
    if (serves(r)) is_kept[parts[r].condition] = 1;
  }
  std::erase_if(design.conditions, [&](const std::string& name) {
    return is_kept[std::ranges::find(regions, name) - regions.begin()] == 0;
  });
  if (design.conditions.size() < 2)
    refuse(
        "--region-key: '{}' needs two values that each have at least {} spots with counts in one replicate. To compare "
        "whole samples, use --contrast",
        design.tested, needed);

  std::vector<SmallIndex> places(parts.size(), -1);
  std::map<Index, Index> blocks;
  std::vector<std::string> dropped;
  for (std::size_t r = 0; r < parts.size(); ++r) {
    if (!serves(r)) {
      dropped.push_back(fmt::format("'{}' of {}", regions[parts[r].condition], parts[r].name));
      continue;
    }
    places[r] = static_cast<SmallIndex>(design.replicates.size());
    Replicate& part = design.replicates.emplace_back(parts[r]);
    part.condition = std::ranges::find(design.conditions, regions[part.condition]) - design.conditions.begin();
    part.block = blocks.try_emplace(part.block, std::ssize(blocks)).first->second;
  }
  for (SmallIndex& part : plan.replicate_of) part = part < 0 ? part : places[part];
  if (!dropped.empty())
    design.notes.push_back(
        fmt::format("these have under {} spots with counts, or nothing to be compared with, and are left out: {}",
                    needed, fmt::join(dropped, ", ")));
}

}  // namespace

std::vector<Index> StudyPlan::spots_of(const TissueReader& tissue, Index replicate) const {
  const Range own = tissue.layout().own();
  std::vector<Index> spots;
  for (const Index sample : design.replicates[replicate].samples) {
    const Range rows = tissue.rows_of(sample);
    for (Index i = std::max(rows.begin, own.begin) - own.begin; i < std::min(rows.end, own.end) - own.begin; ++i) {
      if (replicate_of.empty() || replicate_of[i] == replicate) spots.push_back(i);
    }
  }
  return spots;
}

bool tests_niches(const TissueReader& tissue, const StudyOptions& options) {
  const auto has_them = [](const Sample& sample) { return has_column(sample.spots.obs, "niche"); };
  return options.region_key == "niche" && std::ranges::none_of(tissue.samples(), has_them);
}

StudyPlan plan_study(TissueReader& tissue, const StudyOptions& options, const UsableSpots& usable,
                     const Factor* niches) {
  StudyPlan plan{make_design(transformed(tissue.samples(), &Sample::info), options), {}};
  const Index needed = usable.types + 2;
  const std::vector<Index> filled = count_filled(tissue, plan, usable, needed);
  for (std::size_t r = 0; r < filled.size(); ++r) {
    if (filled[r] >= needed) continue;
    refuse("the replicate '{}' has {} spots with counts, and {} types need at least {}; leave it out",
           plan.design.replicates[r].name, filled[r], usable.types, needed);
  }
  const bool by_niche = tests_niches(tissue, options);
  if (options.region_key.empty() || (by_niche && niches == nullptr)) return plan;

  plan = divide_into_regions(tissue, plan, options, by_niche ? niches : nullptr, needed);
  drop_small_parts(plan, count_filled(tissue, plan, usable, needed), needed);
  complete_design(plan.design, {}, options.baseline);
  if (plan.design.unit == Unit::spatial_block) plan.design.warnings.push_back(plan.design.describe());
  return plan;
}

}  // namespace spotwise
