#pragma once
#include "app/inputs.hpp"
#include "app/run_json.hpp"
#include "formats/output/results.hpp"

namespace spotwise {

/// A job whose spots have their fractions.
struct Deconvolved {
  const Inputs& inputs;
  Tissue& tissue;
  const Estimates& estimates;
  const CheckpointFolder& checkpoint;
  const StagedFiles& out;
  RunLog& log;
};

/// Work that goes on from a deconvolution, and shares its memory check, checkpoint and results.
struct Sequel {
  std::vector<std::string> files;  ///< That it adds to the results.
  Fingerprint options;
  /// The bytes that it needs on each of so many ranks, beyond the spots' own.
  std::function<double(const Inputs&, Index ranks)> memory = [](const Inputs&, Index) { return 0.0; };
  /// Refuses, before any long work, what it would refuse later. `given` are this rank's fractions, if they come from a
  /// table. Collective.
  std::function<void(const Inputs&, Tissue&, const Table* given)> vet = [](const Inputs&, Tissue&, const Table*) {};
  /// Returns what it adds to run.json, and may add to the root's report. Collective.
  std::function<Json(const Deconvolved&, Json& report)> run = [](const Deconvolved&, Json&) { return Json::object(); };
};

void deconvolve(const Context& context, const DeconvolveJob& job, const Sequel& sequel);
[[nodiscard]] std::string check_job(const Context& context, const DeconvolveJob& job, const Sequel& sequel,
                                    Index ranks);

}  // namespace spotwise
