#include "app/report/fit_views.hpp"

#include "app/report/page.hpp"
#include "methods/calibrate/type_separation.hpp"
#include "methods/nn/embed_spots.hpp"
#include "methods/stats/principal_plane.hpp"
#include "methods/verdict/reviewed_spots.hpp"

namespace spotwise {
namespace {

constexpr Index embedded_spots = 2000;
constexpr Index markers_per_type = 3;

Json describe_markers(const Model& model, const ReviewedSpots& some) {
  const SparseRows& chosen = some.chosen;
  const std::vector<Real> depths = row_totals(some.counts);
  const std::vector<std::string> names = model.gene_names();
  const Index spots = chosen.rows();
  const Index most_types = 4'000'000 / (markers_per_type + 1) / spots;
  Json markers = Json::array();
  for (Index k = 0; k < std::min(some.fractions.columns, most_types); ++k) {
    std::vector<double> values(spots);
    for (Index i = 0; i < spots; ++i) values[i] = some.fractions(i, k);
    Json type{{"fractions", encode_levels(values, 0, 1)}, {"genes", Json::array()}};
    for (const Index g : find_markers(model.calibration, k, markers_per_type)) {
      for (Index i = 0; i < spots; ++i) {
        const auto last = chosen.columns.begin() + chosen.offsets[i + 1];
        const auto entry = std::lower_bound(chosen.columns.begin() + chosen.offsets[i], last, g);
        values[i] = entry != last && *entry == g
                        ? std::log1p(1e4 * chosen.values[entry - chosen.columns.begin()] / depths[i])
                        : 0;
      }
      const double highest = std::max(std::ranges::max(values), 1e-9);
      type["genes"].push_back(
          {{"name", names[g]}, {"highest", highest}, {"levels", encode_levels(values, 0, highest)}});
    }
    markers.push_back(type);
  }
  return markers;
}

Json describe_embedding(const Model& model, const ReviewedSpots& some) {
  if (some.embedding.columns == 0 && model.encoder.centre.empty()) return nullptr;
  const SparseRows& chosen = some.chosen;
  std::vector<Index> picked(std::min(embedded_spots, chosen.rows()));
  std::vector<SmallIndex> dominant;
  Table embedding(std::ssize(picked), some.embedding.columns);
  for (Index i = 0; i < embedding.rows; ++i) {
    picked[i] = even_part(chosen.rows(), embedding.rows, i).begin;
    const auto fractions = some.fractions.row(picked[i]);
    dominant.push_back(static_cast<SmallIndex>(std::ranges::max_element(fractions) - fractions.begin()));
    for (Index j = 0; j < embedding.columns; ++j) embedding(i, j) = some.embedding(picked[i], j);
  }
  if (embedding.columns == 0) embedding = embed_spots(model.encoder, select_rows(chosen, picked));
  return {{"dominant", dominant}, {"places", encode_bytes(principal_plane(embedding).values)}};
}

Json describe_genes(const UnexplainedGenes& found) {
  return {{"genes", found.genes}, {"gene_count", found.gene_count}, {"share_of_counts", found.share_of_counts}};
}

}  // namespace

Json describe_verdict(const Diagnosis& diagnosis) {
  Json regions = Json::array();
  for (const auto& [unexplained, share, slice, type] : diagnosis.unexplained_regions) {
    regions.push_back(describe_genes(unexplained));
    regions.back().update({{"share_of_spots", share}, {"main_slice", slice}, {"read_as", type}});
  }
  Json unknown = Json::array();
  for (const auto& [type, share] : diagnosis.unknown_types)
    unknown.push_back({{"name", type.name}, {"genes", type.genes}, {"share_of_cells", share}});
  return {{"reference_fit", diagnosis.reference_fit},
          {"unknown_types", unknown},
          {"similar_types", diagnosis.similar_types},
          {"top_genes", diagnosis.top_genes},
          {"reference_fit_details",
           {{"agreement", diagnosis.agreement},
            {"level_spread", diagnosis.level_spread},
            {"missing_type_chance", diagnosis.missing_type_chance},
            {"unexplained", describe_genes(diagnosis.unexplained)},
            {"unexplained_regions", regions},
            {"unseen_types", diagnosis.unseen_types}}}};
}

Json describe_fit(const Diagnosis& diagnosis) {
  const ReviewedSpots& some = *diagnosis.reviewed;
  const Model& model = some.model;
  std::vector<Real> places;
  for (const Spot& spot : some.spots)
    places.insert(places.end(), {static_cast<Real>(spot.slice), static_cast<Real>(spot.x), static_cast<Real>(spot.y)});
  Json findings = Json::array();
  for (const auto& [doubt, text] : diagnosis.findings) findings.push_back({doubt, text});
  const GcnReport& gcn = model.training.report;
  Json views = describe_verdict(diagnosis);
  views.update(
      {{"types", model.types},
       {"slices", some.slices},
       {"findings", findings},
       {"genes", model.genes.size()},
       {"training", {{"training", gcn.training_curve}, {"validation", gcn.validation_curve}, {"best", gcn.best_epoch}}},
       {"places", encode_bytes(places)},
       {"regionSpots", some.regions},
       {"markers", describe_markers(model, some)},
       {"embedding", describe_embedding(model, some)}});
  return views;
}

}  // namespace spotwise
