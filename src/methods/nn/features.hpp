#pragma once
#include <functional>

#include "base/host_arrays.hpp"
#include "base/parallel/layout.hpp"
#include "base/random.hpp"
#include "base/views.hpp"
#include "spotwise/model.hpp"

namespace spotwise {

/// Each gene is centred within the pseudo-spots and within the real spots, which removes most of the platform's bias.
enum class Scaling {
  pooled,    ///< Then divided by its spread over both, plus 0.1, so that rare genes are not blown up.
  separate,  ///< Then divided by its spread within each, and held to ±10.
};

/// The pseudo-spots, then the real spots, as standardised log counts. They are kept as sparse counts, and made dense
/// a batch at a time.
class Features {
 public:
  /// Counts are scaled to `depth` a spot before log(1 + ·). Collective.
  Features(const Layout& pseudo, const SparseRows& own_pseudo, const Layout& real, const SparseRows& own_real,
           Real depth, Scaling scaling);

  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] Index genes() const { return counts_.num_columns; }

  /// Given a batch's layout and this rank's rows of it.
  using BatchVisitor = std::function<void(const Layout& batch, const Matrix& rows)>;

  /// One pass over all spots in a random order, with each batch spread over the ranks. Collective.
  void for_each_batch(Index batch_size, Random order, const BatchVisitor& visit) const;

  /// The layout of a batch. No smaller batch gives any rank more than `own_blocks() + 1` blocks.
  [[nodiscard]] Layout batch_layout(Index batch_size) const;

  /// The embedding of this rank's spots.
  [[nodiscard]] Matrix embed(const Encoder& encoder) const;

  /// The same encoder for the log counts of real spots, with the centring and scaling moved into its weights so that
  /// zeros cost nothing. Only for pooled scaling, which is linear.
  [[nodiscard]] Encoder fold_into(Encoder encoder) const;

 private:
  void fill(const SparseMatrix& logs, const Array<Index>& spots, Range rows, const Matrix& dense) const;

  Layout layout_;
  Index num_pseudo_;
  Real depth_;
  Real limit_;
  SparseRows counts_;
  Matrix centre_;  ///< A row for the pseudo-spots and one for the real.
  Matrix scale_;
};

}  // namespace spotwise
