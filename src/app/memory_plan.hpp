#pragma once
#include "app/inputs.hpp"

namespace spotwise {

struct StudySize {
  Index replicates;
  Index tiles;
  Index contrasts;
};

/// Predicts a job's peak resident memory from the sizes of its inputs, by adding up the arrays that each stage holds.
class MemoryPlan {
 public:
  /// The inputs must outlive it. `study` is empty for a deconvolution alone.
  MemoryPlan(const Inputs& inputs, std::optional<StudySize> study);

  /// Of the rank that needs most.
  [[nodiscard]] double peak_bytes(Index ranks) const;

  /// Says what the job needs and what would do if it cannot fit on `ranks`, and is otherwise empty. A `limit` of zero
  /// stands for the system's. Collective.
  [[nodiscard]] std::string shortfall(const Communicator& comm, Index ranks, Index limit) const;

 private:
  [[nodiscard]] double gpu_bytes(Index ranks) const;
  /// What every rank holds for the inputs, each taken as one slice.
  [[nodiscard]] double files_bytes() const;
  [[nodiscard]] double message_bytes() const;
  [[nodiscard]] double learning_bytes(Index all_ranks) const;
  [[nodiscard]] double own_spots(Index ranks) const;
  [[nodiscard]] double applying_bytes(double own) const;
  /// With the splitting of counts, during which the reviewed spots are still held.
  [[nodiscard]] double reviewing_bytes(Index ranks) const;
  [[nodiscard]] double study_bytes(Index ranks) const;

  const Inputs& inputs_;
  std::optional<StudySize> study_;
  const Settings& settings_;
  double spots_ = 0;
  double types_ = 0;
  double shared_genes_;
  double genes_;
  double spot_entries_ = 0;  ///< The mean of a spot, in the shared genes.
  double cell_entries_ = 0;  ///< Of all kept reference cells.
};

/// In megabytes or gigabytes, with the unit.
[[nodiscard]] std::string format_bytes(double bytes);

}  // namespace spotwise
