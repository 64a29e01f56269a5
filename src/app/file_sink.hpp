#pragma once
#include "app/report/tissue_maps.hpp"
#include "app/run_record.hpp"
#include "app/slice_pictures.hpp"
#include "formats/output/results.hpp"
#include "formats/output/staged_files.hpp"
#include "pipeline/analyse.hpp"

namespace spotwise {

/// Writes each result as it comes, so that the disk works meanwhile, and adds it to the report's maps.
class FileSink final : public Sink {
 public:
  /// All these must outlive it.
  FileSink(const OpenJob& open, StagedFiles& out, CheckpointFolder& checkpoint, RunLog& log)
      : open_(open), comm_(open.plan.tissue.layout().comm()), out_(out), checkpoint_(checkpoint), log_(log) {}

  void take_curve(const Curve& curve) override;
  [[nodiscard]] std::optional<Model> recall_model() override;
  void expect(const Model& model, const std::vector<std::string>& types, const std::vector<std::string>& groups,
              const Outputs& outputs) override;
  [[nodiscard]] const Checkpoint* open_checkpoint() override { return &begin_checkpoint(nullptr); }
  [[nodiscard]] PieceTaker take_layers() override;
  void take_counts(const CountSplitter& splitter, const std::vector<std::string>& types) override;
  void take_details(Outputs outputs) override;
  [[nodiscard]] PieceTaker take_pieces(const Estimates& estimates) override;
  void take_study(Expression expression, Tests tests) override;

  /// Writes the model, the report and run.json, and gives all files their names.
  void finish(const Analysis& done);

 private:
  const Checkpoint& begin_checkpoint(const Model* learned);
  [[nodiscard]] std::unique_ptr<ResultFiles> lay_out(ResultPlan plan, const char* csv, const char* h5ad);
  [[nodiscard]] Json describe_given() const;
  void write_report(const Analysis& done, Json maps);

  const OpenJob& open_;
  const Communicator& comm_;
  StagedFiles& out_;
  CheckpointFolder& checkpoint_;
  RunLog& log_;
  std::vector<double> pitches_;
  std::unique_ptr<SlicePictures> pictures_;
  std::optional<SpotNames> names_;
  std::unique_ptr<ResultFiles> results_;
  std::unique_ptr<ResultFiles> groups_;
  Outputs mapped_;  ///< Until the maps are begun.
  std::optional<TissueMaps> maps_;
  std::optional<Json> colocation_;
  Json expression_views_;
  Json facts_ = Json::object();  ///< For run.json.
};

}  // namespace spotwise
