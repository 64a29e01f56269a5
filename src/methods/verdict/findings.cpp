#include <fmt/ranges.h>

#include "base/host_arrays.hpp"
#include "methods/verdict/reviewed_spots.hpp"

namespace spotwise {
namespace {

using Names = std::vector<std::string>;

constexpr double doubtful_unexplained_share = 0.1;
constexpr Real few_cells = 25;
constexpr double doubtful_shallow_share = 0.05;
constexpr double doubtful_median_counts = 50;

std::string percent(double share) { return fmt::format("{:.{}f}%", 100 * share, share < 0.1 ? 1 : 0); }
std::string whole(double number) {
  return fmt::format("{}", fmt::group_digits(static_cast<std::uint64_t>(std::llround(number))));
}

std::string listed(const Names& names, Index most, Index all) {
  const Index shown = std::min(most, std::ssize(names));
  return fmt::format("{}{}", fmt::join(names.begin(), names.begin() + shown, ", "),
                     all > shown ? fmt::format(" and {} more", whole(static_cast<double>(all - shown))) : "");
}

Finding on_unexplained_genes(const UnexplainedGenes& found) {
  if (found.gene_count == 0) return {false, "The reference leaves no common gene unexplained."};
  return {found.share_of_counts > doubtful_unexplained_share,
          fmt::format("These genes, with {} of the counts, are ten times as common in the tissue as in any type of the "
                      "reference. A type may be missing, or the platform may favour them: {}.",
                      percent(found.share_of_counts), listed(found.genes, found.gene_count, found.gene_count))};
}

Finding on_own_types(TypeOrigin origin) {
  return {true,
          fmt::format("The types were learned from the tissue, so there are no intervals, no verdict on their fit, "
                      "no unknown types and no tests of a study. {}",
                      origin == TypeOrigin::markers
                          ? "Cells of a type that has no markers are counted among the others."
                          : "A type may be a mixture of cells that lie together, or one state of a true type.")};
}

Finding on_unseen_types(const Names& unseen) {
  if (unseen.empty()) return {false, "The tissue shows some sign of every type."};
  return {false, fmt::format("The tissue gives no sign of these types, so read their small fractions as zero: {}.",
                             fmt::join(unseen, ", "))};
}

Finding on_rare_types(const Model& model) {
  Names rare;
  for (std::size_t k = 0; k < model.types.size(); ++k) {
    if (model.type_cells[k] < few_cells) rare.push_back(fmt::format("{} ({})", model.types[k], model.type_cells[k]));
  }
  if (rare.empty()) return {false, fmt::format("Every type has at least {} reference cells.", few_cells)};
  return {true, fmt::format("Types with under {} reference cells have noisy profiles, and may be underestimated: {}.",
                            few_cells, listed(rare, 8, std::ssize(rare)))};
}

Finding on_similar_types(const std::map<std::string, std::string>& similar) {
  if (similar.empty()) return {false, "All types differ enough to be told apart at a typical spot's depth."};
  std::map<std::string, Names> members;
  for (const auto& [type, group] : similar) members[group].push_back(type);
  Names groups;
  for (const auto& [group, types] : members) groups.push_back(fmt::format("{}", fmt::join(types, " + ")));
  return {true,
          fmt::format("Some types are too alike to split, in the reference or at a typical spot's depth, so trust "
                      "only their sums: {}. They are listed as similar_types, which --type-groups takes.",
                      fmt::join(groups, "; "))};
}

Finding on_depth(const ReviewedSpots& some, Index shallow_spots, Index all_spots) {
  const double typical = some.cell_depth(some.counts);
  if (some.model.has_fine_bins()) {
    return {typical < doubtful_median_counts,
            fmt::format("The spots are bins smaller than a cell, which covers about {} of them and has {} counts in "
                        "the shared genes. A bin's fractions draw on its surroundings, and are shares of its area.",
                        whole(some.model.bins_per_cell()), whole(typical))};
  }
  const double share = static_cast<double>(shallow_spots) / static_cast<double>(all_spots);
  std::string text = fmt::format("A typical spot has {} counts in the shared genes.", whole(typical));
  if (shallow_spots > 0) {
    text += fmt::format(" {} spots ({}) have under {}, and get little more than their surroundings' mean.",
                        whole(static_cast<double>(shallow_spots)), percent(share), shallow_counts);
  }
  return {share > doubtful_shallow_share || typical < doubtful_median_counts, text};
}

}  // namespace

double ReviewedSpots::cell_depth(const SparseRows& of_genes) const {
  const std::vector<Real> depths = row_totals(of_genes);
  return median({depths.begin(), depths.end()}) * model.bins_per_cell() / static_cast<double>(model.pooled_bins);
}

std::vector<Finding> list_findings(const Diagnosis& diagnosis, Index shallow_spots, Index all_spots) {
  const ReviewedSpots& some = *diagnosis.reviewed;
  std::vector<Finding> findings;
  if (diagnosis.reference_fit == "good") {
    findings.push_back(
        {false,
         fmt::format("The reference fits this tissue. Its agreement with how the spots differ is {:.2f}, out of 1.",
                     diagnosis.agreement)});
  }
  const TypeOrigin origin = some.model.origin;
  findings.push_back(is_tissue_itself(origin) ? on_own_types(origin) : on_unexplained_genes(diagnosis.unexplained));
  findings.push_back(on_unseen_types(diagnosis.unseen_types));
  if (origin == TypeOrigin::cells) findings.push_back(on_rare_types(some.model));
  findings.insert(findings.end(),
                  {on_similar_types(diagnosis.similar_types), on_depth(some, shallow_spots, all_spots)});
  for (const auto& [type, genes] : diagnosis.top_genes)
    findings.push_back({false, fmt::format("The top genes of {} are {}.", type, listed(genes, 8, 0))});
  return findings;
}

}  // namespace spotwise
