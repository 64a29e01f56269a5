#include "app/report/tissue_report.hpp"

#include "app/report/page.hpp"
#include "methods/calibrate/type_separation.hpp"
#include "methods/graph/nearest_rows.hpp"
#include "pipeline/stages.hpp"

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

/// The page lays these out as a UMAP, which would otherwise be most of the report's cost.
Json describe_neighbours(const Model& model, const ReviewedSpots& some) {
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
  const NearestRows nearest = find_nearest_rows(embedding, 15);
  return {{"dominant", dominant},
          {"rows", encode_bytes(nearest.rows.values)},
          {"distances", encode_bytes(nearest.distances.values)}};
}

}  // namespace

Json describe_fit(const Model& model, const ReviewedSpots& some) {
  const std::vector<Real> depths = row_totals(some.chosen);
  Json confusable = Json::array();
  for (const auto& [first, second, error] :
       find_confusable_types(model.calibration, median({depths.begin(), depths.end()}))) {
    if (confusable.size() < 1000) confusable.push_back({first, second});
  }
  std::vector<Real> places;
  for (const Spot& spot : some.spots)
    places.insert(places.end(), {static_cast<Real>(spot.slice), static_cast<Real>(spot.x), static_cast<Real>(spot.y)});
  const std::vector<Real> totals = row_totals(some.counts);
  const GcnReport& gcn = model.training.report;
  return {
      {"typeCells", model.type_cells},
      {"confusable", confusable},
      {"medianCounts", median({totals.begin(), totals.end()})},
      {"genes", model.genes.size()},
      {"preset", shown(model.settings.preset)},
      {"training", {{"training", gcn.training_curve}, {"validation", gcn.validation_curve}, {"best", gcn.best_epoch}}},
      {"places", encode_bytes(places)},
      {"markers", describe_markers(model, some)},
      {"neighbours", describe_neighbours(model, some)}};
}

}  // namespace spotwise
