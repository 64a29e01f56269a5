#include "spotwise/graph/mutual_edges.hpp"
#include "spotwise/nn/train_encoder.hpp"
#include "spotwise/nn/train_gcn.hpp"
#include "spotwise/pseudo/pseudo_spots.hpp"
#include "stages.hpp"

namespace spotwise {

PaperResult run_paper(const Cells& cells, const Sample& sample, const Settings& settings, RunLog& log) {
  constexpr Real size_factor = 1e4;
  const Layout& spots = sample.spots.layout;

  log.begin("pseudo-spots");
  const PseudoSpots pseudo = random_mixtures(spots.comm(), cells, settings.pseudo, settings.seed);
  const Index num_pseudo = pseudo.layout.total_rows();

  log.begin("embed");
  const Features features(pseudo.layout, pseudo.counts, spots, sample.counts, size_factor, Scaling::separate);
  const Layout& nodes = features.layout();
  const Matrix embedding = features.embed(train_encoder(features, settings.embedding, settings.seed, log.progress()));

  log.begin("link");
  std::vector<Edge> edges = mutual_edges(nodes, embedding, num_pseudo, settings.mutual_neighbours);
  for (const auto& [from, to] : spatial_edges(sample.spots, sample.num_slices, settings.spatial)) {
    edges.push_back({num_pseudo + from, num_pseudo + to});
  }
  const LabelledGraph graph{nodes, assemble_graph(nodes, std::move(edges), Normalisation::symmetric_with_loops),
                            embedding, deal_rows(pseudo.layout, pseudo.truth, 0, nodes), num_pseudo};

  log.begin("train");
  const TrainedGcn trained = train_gcn(graph, settings.gcn, settings.graph_operator, settings.seed, log.progress());
  return {to_host(deal_rows(nodes, trained.fractions, num_pseudo, spots)), trained.report};
}

}  // namespace spotwise
