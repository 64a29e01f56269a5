#pragma once
#include "pipeline/analyse.hpp"
#include "spotwise/jobs.hpp"

namespace spotwise {

/// Collects a job's results, on one rank.
class MemorySink final : public Sink {
 public:
  void expect(const Model& model, const std::vector<std::string>& types, const std::vector<std::string>& groups,
              const Outputs& outputs) override;
  void take_counts(const CountSplitter& splitter, const std::vector<std::string>& types) override;
  void take_details(Outputs outputs) override;
  [[nodiscard]] PieceTaker take_pieces(const Estimates& estimates) override;
  void take_study(Expression expression, Tests tests) override;

  /// Adds what analyse() returned. Spot i goes to place rows[i], unless there are no `rows`.
  [[nodiscard]] ObjectResults finish(const Plan& plan, Analysis done, const std::vector<Index>& rows);

 private:
  ObjectResults results_;
  Outputs pieces_;  ///< Joined so far.
};

}  // namespace spotwise
