#include "methods/calibrate/agreement.hpp"
#include "methods/calibrate/calibrate.hpp"
#include "methods/calibrate/profiles.hpp"
#include "methods/calibrate/slice_factors.hpp"
#include "methods/calibrate/solve_spots.hpp"
#include "methods/details/learn_labeller.hpp"
#include "methods/settings_at_scale.hpp"
#include "methods/unknown/unknown_types.hpp"
#include "pipeline/estimators/learning.hpp"
#include "pipeline/estimators/stream_spots.hpp"

namespace spotwise {
namespace {

/// Gives every rank what the root has learned.
void share_model(const Communicator& comm, Model& model) {
  Calibration& fit = model.calibration;
  comm.broadcast(fit.prior, fit.profiles, fit.platform, fit.theta, fit.excess, fit.size, fit.bulk,
                 fit.reference_counts);
  comm.broadcast(model.labeller.weights, model.labeller.bias);
  auto& [encoder, depth, centre, scale] = model.encoder;
  comm.broadcast(encoder.map.weights, encoder.map.bias, encoder.rectified, depth, centre, scale);
  comm.broadcast(model.corrector.by_gene, model.corrector.by_unit, model.corrector.bias, model.perceptron);
  auto& [epochs, best, validation_loss, test_spots, loss, rmse, jsd, training, validation] = model.training.report;
  comm.broadcast(epochs, best, validation_loss, test_spots, loss, rmse, jsd, training, validation);
}

class LikelihoodEstimator final : public Estimator {
 public:
  [[nodiscard]] Traits traits() const override { return {.layers = {"likelihood"}}; }

  [[nodiscard]] Memory memory(const JobSize& size, const Settings& settings) const override {
    return {material_bytes(size, std::min(size.spots, static_cast<double>(settings.sample_spots)), 0),
            round_bytes(size, 0) + size.stored_bytes(2) + 8 * size.own_spots};
  }

  [[nodiscard]] Learned learn(Material material, TissueReader& tissue, const Curve& /*curve*/,
                              RunLog& log) const override {
    return learn_likelihood(material, tissue, log);
  }

  [[nodiscard]] RawEstimate apply(const Application& job, Curve curve, WorkAhead /*ahead*/,
                                  RunLog& log) const override {
    curve.own = {};
    log.begin("stream");
    auto [rows, fits] = stream_spots(job, nullptr, log.progress());
    return {std::move(fits),
            [likelihood = std::make_shared<RowStore>(std::move(rows))](Range piece, std::span<Table> tables) {
              tables[1] = likelihood->read(piece, tables[0]);
              likelihood->release_before(piece.end);
            }};
  }
};

}  // namespace

const Estimator& likelihood_estimator() {
  static const LikelihoodEstimator estimator;
  return estimator;
}

Learned learn_likelihood(Material& material, TissueReader& tissue, RunLog& log, const std::function<void()>& go_on,
                         const std::function<void()>& meanwhile) {
  const Communicator& comm = tissue.layout().comm();
  Model& model = material.model;
  LearningSample& sample = material.sample;
  log.begin("slices");
  SliceCorrection correction(tissue, material.genes, model.pooled_bins);
  comm.on_root([&] {
    model.pooled =
        split_among_types(correction.gene_totals(), smooth_profiles(material.cells), model.settings.calibration.mixed);
  });
  comm.broadcast(model.pooled);
  correction.fit(comm, model.pooled);
  correction.apply(sample.spots.own, sample.counts);
  if (material.bins) correction.apply(material.bins->spots.own, material.bins->counts);

  const auto learn = [&] {
    log.begin("calibrate");
    const Index steps = model.settings.solve_steps;
    model.calibration = calibrate(material.cells, sample.spots.layout, sample.counts,
                                  settings_at_scale(model).calibration, steps, log.progress(), correction.variances());
    model.encoder.depth = median_depth(sample.spots.layout.comm(), material.unpooled().counts);
    model.labeller = learn_labeller(material.cells, model.calibration, model.encoder.depth, steps);
    go_on();
  };
  material.learners.work_apart(log, learn, [&] {
    meanwhile();
    log.begin("await model");
  });
  if (material.learners.ranks().size() < comm.size()) share_model(comm, model);
  return {std::move(model), std::move(correction)};
}

bool fits_poorly_with_unknown_types(const LearningSample& sample, const Model& model, const Cells& cells) {
  const Settings& settings = model.settings;
  const Layout& spots = sample.spots.layout;
  Calibration calibration = calibrate(cells, spots, sample.counts, settings_at_scale(model).calibration,
                                      settings.solve_steps, [](Index, Index) {});
  const SparseRows some = gather_searched_spots(sample);
  bool poor = false;
  spots.comm().on_root([&] {
    const Table fractions = solve_spots(calibration, settings.solve_steps, some);
    const std::vector<Real> unknown = set_aside_unknown_types(model, fractions, calibration);
    poor = measure_agreement(calibration, some, {}, unknown).is_poor();
  });
  return poor;
}

}  // namespace spotwise
