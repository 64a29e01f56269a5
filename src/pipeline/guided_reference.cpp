#include "pipeline/guided_reference.hpp"

#include "base/eigen_views.hpp"
#include "base/error.hpp"
#include "data/gene_kinds.hpp"
#include "data/learning_sample.hpp"
#include "data/marker_lists.hpp"
#include "data/profile_table.hpp"
#include "methods/discover/discover_types.hpp"
#include "pipeline/tissue_links.hpp"

namespace spotwise {
namespace {

/// The factorisations hold so many genes × spots. Shallow spots show few genes, so more of them are taken.
constexpr Index fitted_values = 2'000'000;
constexpr Index fewest_fitted_genes = 500;
constexpr Index most_fitted_genes = 2000;

/// The spots that the types are learned from, on the root.
struct TypeSample {
  LearningSample spots;
  Index fitted_genes;
};

/// Bins with hardly any counts are pooled along the curve. Collective.
TypeSample draw_type_sample(TissueReader& tissue, const GeneMaps& genes, std::uint64_t seed) {
  constexpr Index patch_spots = 10;  // small, so that the sample reaches every region
  constexpr double most_pooled_counts = 250;
  constexpr double counts_per_gene = 0.1;
  constexpr Index fewest_pools = 500;
  const Curve curve = order_spots(tissue);
  const auto draw = [&](Index spots, Index bins) {
    return draw_sample(tissue, genes, curve, {0, 1}, {spots * bins, patch_spots * bins}, seed);
  };
  const double depth = mean_depth(draw(200, 1));
  const double wanted = std::min(most_pooled_counts, counts_per_gene * static_cast<double>(genes.num_columns()));
  const Index bins =
      std::max<Index>(1, std::min<Index>(std::llround(wanted / depth), curve.layout.total_rows() / fewest_pools));
  const Index fitted = std::min(
      genes.num_columns(), std::clamp<Index>(2 * bins * std::llround(depth), fewest_fitted_genes, most_fitted_genes));
  LearningSample sample = draw(fitted_values / std::max(fitted, fewest_fitted_genes), bins);
  return {bins > 1 ? pool_runs(sample, bins) : std::move(sample), fitted};
}

/// Or else a slice's own gene efficiencies would pass for a type.
Eigen::MatrixXf level_slices(Eigen::MatrixXf counts, const std::vector<Spot>& spots, Index slices) {
  constexpr Real prior_counts = 20;
  constexpr Real most_factor = 2;  // a larger difference is rather one of types
  Eigen::MatrixXf sums = Eigen::MatrixXf::Zero(counts.rows(), slices);
  for (Index i = 0; i < counts.cols(); ++i) sums.col(spots[i].slice) += counts.col(i);
  const Eigen::MatrixXf even = as_shares(sums.rowwise().sum()) * sums.colwise().sum();
  const Eigen::ArrayXXf factors =
      ((even.array() + prior_counts) / (sums.array() + prior_counts)).min(most_factor).max(1 / most_factor);
  for (Index i = 0; i < counts.cols(); ++i) counts.col(i).array() *= factors.col(spots[i].slice);
  return counts;
}

/// The first sample may name its genes in ways that the others do not, and would match itself best by those.
void keep_common_naming(GeneNames& first, const std::vector<Sample>& samples) {
  if (first.lists.size() < 2) return;
  std::vector<Index> fewest(first.lists.size(), INT64_MAX);
  for (const Sample& other : std::span(samples).subspan(1)) {
    const GeneNames genes = genes_of(other.spots);
    for (std::size_t n = 0; n < fewest.size() && genes.lists != first.lists; ++n)
      fewest[n] = std::min(fewest[n], count_shared({"", {first.lists[n]}}, genes));
  }
  NameLists kept;
  for (std::size_t n = 0; n < fewest.size(); ++n) {
    if (fewest[n] >= std::ranges::max(fewest) / 2) kept.push_back(std::move(first.lists[n]));
  }
  first.lists = std::move(kept);
}

std::vector<SmallIndex> list_usable_genes(const NameLists& names, const Settings& settings, RunLog& log) {
  const std::vector<bool> named = find_named_genes(names, settings.genes.excluded, log);
  const std::vector<bool> mitochondrial = find_mitochondrial_genes(names);
  std::vector<SmallIndex> kept;
  for (SmallIndex g = 0; g < std::ssize(named); ++g) {
    if (!named[g] && !mitochondrial[g]) kept.push_back(g);
  }
  if (kept.empty()) refuse("no gene is left without those that --exclude-genes names, and the mitochondrial ones");
  return kept;
}

/// Their types, and their profiles in the sample's genes.
Profiles learn_profiles(const TypeGuide& guide, const TypeSample& sample, const GeneNames& names, std::uint64_t seed,
                        RunLog& log) {
  const SparseRows& counts = sample.spots.counts;
  const std::vector<Index> varying = varying_genes(counts, sample.fitted_genes);
  Profiles profiles;
  Eigen::MatrixXf fractions;
  if (const auto* markers = std::get_if<Markers>(&guide)) {
    const MarkerLists lists = match_markers(*markers, names, column_totals(counts), log);
    profiles.types = lists.types;
    fractions = follow_markers(counts, varying, lists.genes);
  } else {
    const Index types = std::get<Index>(guide);
    if (types >= std::ssize(varying) || 2 * types > counts.rows())
      refuse("{} types cannot be found in {} spots with {} genes; ask for fewer", types, counts.rows(), varying.size());
    for (Index k = 1; k <= types; ++k)
      profiles.types.push_back(fmt::format("type {:0{}}", k, std::to_string(types).size()));
    fractions = discover_types(
        level_slices(dense_counts(counts, varying), sample.spots.spots.own, sample.spots.num_slices), types, seed);
  }
  profiles.means = DoubleTable(counts.num_columns, fractions.rows());
  as_matrix(profiles.means) = regress_profiles(counts, fractions, indices_of({0, counts.num_columns})).cast<double>();
  return profiles;
}

}  // namespace

Reference guided_reference(TypeGuide guide, TissueReader tissue, const Settings& settings, RunLog& log) {
  const Communicator& comm = tissue.layout().comm();
  GeneNames all = genes_of(tissue.samples()[0].spots);
  if (auto* given = std::get_if<Profiles>(&guide)) {
    comm.together([&] { *given = tidy_profiles(std::move(*given), {all}, log); });
    return stand_in_reference(comm, *given, TypeOrigin::profiles);
  }
  const auto* markers = std::get_if<Markers>(&guide);
  const Index types = markers != nullptr ? std::ssize(list_marked_types(*markers)) : std::get<Index>(guide);
  if (types < 2 || types > most_learned_types) {
    refuse("from 2 to {} types can be learned from a tissue, not {}{}", most_learned_types, types,
           markers != nullptr ? ", as " + markers->source + " has" : "");
  }
  if (settings.unknown_types > 0) refuse("--unknown-types needs single cells or --profiles");

  log.begin("find types");
  comm.together([&] { keep_common_naming(all, tissue.samples()); });
  SharedGenes shared = tissue.match(all);
  comm.together([&] { shared = shared.among(list_usable_genes(shared.names, settings, log)); });
  const TypeSample sample = draw_type_sample(tissue, shared.tissue, settings.seed);
  Profiles learned;
  comm.on_root([&] { learned = learn_profiles(guide, sample, {all.source, shared.names}, settings.seed, log); });
  comm.broadcast(learned.means.rows, learned.means.columns, learned.means.values);

  Profiles profiles{all, comm.gather_all(learned.types), DoubleTable(std::ssize(all.lists[0]), types)};
  for (Index g = 0, next = 0; g < profiles.means.rows; ++g) {  // a repeated name has its gene's counts once
    if (shared.reference.columns[g] == next) std::ranges::copy(learned.means.row(next++), &profiles.means(g, 0));
  }
  return stand_in_reference(comm, profiles, markers != nullptr ? TypeOrigin::markers : TypeOrigin::number);
}

}  // namespace spotwise
