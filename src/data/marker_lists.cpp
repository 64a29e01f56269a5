#include "data/marker_lists.hpp"

#include <set>

#include "base/error.hpp"
#include "base/first_few.hpp"
#include "data/factor.hpp"
#include "data/match_genes.hpp"
#include "data/names.hpp"

namespace spotwise {
namespace {

using Names = std::vector<std::string>;

Factor code_types(const Markers& markers) {
  Names types = transformed(markers.pairs, [](const auto& pair) { return pair.first; });
  merge_spellings(types);
  return to_factor(types);
}

/// In any of the tissue's ways of naming them, as lists are pieced together from papers.
std::vector<SmallIndex> find_genes(const Names& genes, const GeneNames& tissue) {
  std::vector<SmallIndex> places(genes.size(), -1);
  for (const Names& list : tissue.lists) {
    if (are_row_numbers(list)) continue;
    std::ranges::transform(places, GeneIndex(list).find(genes), places.begin(),
                           [](SmallIndex known, SmallIndex found) { return known >= 0 ? known : found; });
  }
  return places;
}

}  // namespace

Names list_marked_types(const Markers& markers) { return code_types(markers).levels; }

MarkerLists match_markers(const Markers& markers, const GeneNames& tissue, const std::vector<double>& totals,
                          RunLog& log) {
  const Factor types = code_types(markers);
  const Names genes = transformed(markers.pairs, [](const auto& pair) { return name_key(pair.second); });
  const std::vector<SmallIndex> places = find_genes(genes, tissue);
  std::vector<std::set<Index>> found(types.levels.size());
  Parcels<std::string> lacking(types.levels.size());
  for (std::size_t n = 0; n < genes.size(); ++n) {
    if (genes[n].empty()) continue;
    if (types.levels[types.codes[n]].empty()) refuse("{}: the marker '{}' has no type", markers.source, genes[n]);
    if (places[n] >= 0 && totals[places[n]] > 0) {
      found[types.codes[n]].insert(places[n]);
    } else {
      lacking[types.codes[n]].push_back(genes[n]);
    }
  }
  if (std::ranges::all_of(found, &std::set<Index>::empty)) {
    refuse("the tissue has none of the markers: {} has {}, but {} has {}. Name the genes alike", markers.source,
           first_few(genes), tissue.source, first_few(tissue.lists[0]));
  }
  constexpr auto causes =
      "a file of the tissue lacks them, the sampled spots have no counts of them, or they are excluded or "
      "mitochondrial";
  MarkerLists lists{types.levels, {}};
  for (std::size_t k = 0; k < found.size(); ++k) {
    if (found[k].empty()) {
      refuse("{}: no marker of '{}' ({}) can be used, as {}. Give it others, or leave it out", markers.source,
             types.levels[k], first_few(lacking[k]), causes);
    }
    if (const std::size_t first = std::ranges::find(found, found[k]) - found.begin(); first < k) {
      log.warn(fmt::format("'{}' and '{}' have the same markers among the tissue's genes, so trust only their sum",
                           types.levels[first], types.levels[k]));
    }
    lists.genes.emplace_back(found[k].begin(), found[k].end());
  }
  if (const Names absent = join(std::move(lacking)); !absent.empty())
    log.note(fmt::format("{} marker(s), such as {}, are left out, as {}", absent.size(), first_few(absent), causes));
  return lists;
}

}  // namespace spotwise
