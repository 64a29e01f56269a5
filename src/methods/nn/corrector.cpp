#include "methods/nn/corrector.hpp"

#include <numeric>

#include "base/linalg/gemm.hpp"
#include "base/linalg/row_primitives.hpp"
#include "base/parallel/block_sums.hpp"
#include "base/parallel/for_each.hpp"
#include "methods/calibrate/profiles.hpp"
#include "methods/calibrate/spot_solver.hpp"
#include "methods/nn/type_network.hpp"

namespace spotwise {
namespace {

/// The residual of a count y with mean m is (√(y + 3/8) - √(m + 3/8)) · (√(m + 3/8) + √(3/8)). The roots damp a single
/// high count, and yet at y = 0 it is just -m. So it has a part for each non-zero count, and a part that is linear in
/// the fit's shares.
struct Residuals {
  SparseMatrix counts;
  Matrix guess;
  Matrix by_gene;
  Vector scales;
  Vector sizes;

  Residuals(const ResidualBasis& basis, SparseMatrix spots, Matrix fractions)
      : counts(std::move(spots)),
        guess(std::move(fractions)),
        by_gene(basis.by_gene),
        scales(basis.scales),
        sizes(basis.sizes) {}

  /// Sets the weights of the padded types' scaled shares, and the values of the spot's entries. Returns its depth.
  template <class Lanes>
  KOKKOS_INLINE_FUNCTION Real split(const Lanes& lanes, Index spot, Real* weights, Real* entries) const {
    constexpr Real offset = 0.375F;
    constexpr Real root_offset = 0.6123724F;
    const Index padded = num_columns(by_gene);
    const Index length = counts.offsets(spot + 1) - counts.offsets(spot);
    const SmallIndex* genes = counts.columns.data() + counts.offsets(spot);
    const Real* values = counts.values.data() + counts.offsets(spot);
    const Real* fractions = row_of(guess, spot);
    const Real depth = lanes.sum(length, [=](Index e) { return values[e]; });
    lanes.each(padded, [=](Index k) { weights[k] = 0; });
    lanes.each(num_columns(guess), [&](Index k) { weights[k] = fractions[k] * sizes(k); });
    const Real cells = depth / lanes.sum(padded, [=](Index k) { return weights[k]; });
    dot_rows(lanes, weights, padded, ListedRows{rows_of(by_gene), genes}, length, entries);
    const Real per_count = 1 / (depth + SpotSolver::default_prior_counts);
    lanes.each(length, [&](Index e) {
      entries[e] = (sqrtf(values[e] + offset) - root_offset) * (sqrtf(cells * entries[e] + offset) + root_offset) *
                   scales(genes[e]) * per_count;
    });
    lanes.each(padded, [=](Index k) { weights[k] *= -cells * per_count; });
    return depth;
  }
};

struct ExpandResiduals {
  Residuals residuals;
  Matrix scaled_shares;
  Matrix dense;

  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void operator()(const Lanes& lanes, Index i) const {
    const SparseMatrix& counts = residuals.counts;
    const Index first = counts.offsets(i);
    const Index length = counts.offsets(i + 1) - first;
    Real* weights = lanes.scratch(num_columns(residuals.by_gene) + length);
    Real* entries = weights + num_columns(residuals.by_gene);
    Real* row = row_of(dense, i);
    residuals.split(lanes, i, weights, entries);
    combine_rows(lanes, weights, num_rows(scaled_shares), rows_of(scaled_shares), counts.num_columns, row);
    lanes.each(length, [&](Index e) { row[counts.columns(first + e)] += entries[e]; });
  }
};

struct MakeEvidence {
  Residuals residuals;
  Matrix embedding;
  Matrix gene_weights;
  Matrix dense_weights;
  Matrix evidence;

  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void operator()(const Lanes& lanes, Index i) const {
    const SparseMatrix& counts = residuals.counts;
    const Index types = num_columns(residuals.guess);
    const Index padded = num_columns(residuals.by_gene);
    const Index length = counts.offsets(i + 1) - counts.offsets(i);
    const Index inputs = num_rows(dense_weights) - 1;
    Real* correction = lanes.scratch(2 * padded + inputs + length);
    Real* weights = correction + padded;
    Real* entries = weights + padded + inputs;
    const Real depth = residuals.split(lanes, i, weights, entries);
    const Real* bias = row_of(dense_weights, inputs);
    lanes.each(padded, [=](Index k) { correction[k] = bias[k]; });
    if (num_rows(gene_weights) > 0) {
      const Real* units = row_of(embedding, i);
      lanes.each(row_group, [&](Index j) { weights[types + num_columns(embedding) + j] = 0; });
      lanes.each(num_columns(embedding), [=](Index j) { weights[types + j] = units[j]; });
      const ListedRows of_entries{rows_of(gene_weights), counts.columns.data() + counts.offsets(i)};
      combine_rows<true>(lanes, entries, length, of_entries, padded, correction);
      combine_row_groups<true>(lanes, weights, inputs, rows_of(dense_weights), padded, correction);
    }
    Real* row = row_of(evidence, i);
    const Real* guess = row_of(residuals.guess, i);
    lanes.each(types, [=](Index k) {
      row[k] = guess[k] + correction[k];
      row[types + 1 + k] = correction[k];
    });
    lanes.once([&] { row[types] = depth; });
  }
};

/// Centres and scales the columns in place, and returns their mean square. Collective.
double centre_columns(const Layout& layout, const Matrix& rows, Real scale) {
  const Vector sums = to_device("spotwise::nn::column_sums", sum_columns(layout, rows));
  const Real per_row = 1 / static_cast<Real>(layout.total_rows());
  const Matrix squares = allocate_matrix("spotwise::nn::squares", num_rows(rows), 1);
  for_each_row(
      "spotwise::nn::centre_columns", num_rows(rows), SPOTWISE_ROW_LAMBDA(lanes, i) {
        Real* row = row_of(rows, i);
        lanes.each(num_columns(rows), [&](Index j) { row[j] = scale * (row[j] - per_row * sums(j)); });
        const Real square = lanes.sum(num_columns(rows), [=](Index j) { return row[j] * row[j]; });
        lanes.once([&] { squares(i, 0) = square; });
      });
  return per_row * sum_columns(layout, squares)[0] / static_cast<double>(num_columns(rows));
}

/// Solves (XᵀX + penalty) W = XᵀY, column by column. A few steps are enough, as more would only fit noise. Collective.
Table solve_ridge(const Layout& layout, const Matrix& x, const Matrix& y, double penalty) {
  constexpr Index steps = 8;
  Table weights(num_columns(x), num_columns(y));
  BlockSums sums(layout.own_blocks(), std::ssize(weights.values));
  const auto times_transpose = [&](const Matrix& columns) {
    multiply_blocks_transposed(x, columns, sums.partials(), layout.block_rows());
    Table product = weights;
    product.values = to_host(sums.total(layout));
    return product;
  };
  const auto dots = [](const Table& a, const Table& b) {
    std::vector<double> by_column(a.columns, 1e-30);
    for (Index e = 0; e < std::ssize(a.values); ++e) by_column[e % a.columns] += double{a.values[e]} * b.values[e];
    return by_column;
  };
  Table left = times_transpose(y);
  Table direction = left;
  const Matrix fitted = allocate_matrix("spotwise::nn::fitted", num_rows(y), num_columns(y));
  for (Index step = 0; step < steps; ++step) {
    multiply(x, to_device("spotwise::nn::direction", direction), fitted, layout.block_rows());
    Table image = times_transpose(fitted);
    for (std::size_t e = 0; e < image.values.size(); ++e)
      image.values[e] += static_cast<Real>(penalty) * direction.values[e];
    const std::vector<double> before = dots(left, left);
    const std::vector<double> curvature = dots(direction, image);
    for (Index e = 0; e < std::ssize(image.values); ++e) {
      const auto length = static_cast<Real>(before[e % image.columns] / curvature[e % image.columns]);
      weights.values[e] += length * direction.values[e];
      left.values[e] -= length * image.values[e];
    }
    const std::vector<double> after = dots(left, left);
    for (Index e = 0; e < std::ssize(image.values); ++e) {
      const auto kept = static_cast<Real>(after[e % image.columns] / before[e % image.columns]);
      direction.values[e] = left.values[e] + kept * direction.values[e];
    }
  }
  return weights;
}

/// The weights of the fit's shares follow from those of the genes.
Table stack_dense_weights(const Corrector& corrector, const Table& scaled_shares) {
  const Index types = scaled_shares.rows;
  Table stacked(round_up(types + corrector.by_unit.rows, row_group) + 1, types);
  for (Index k = 0; k < types && corrector.by_gene.rows > 0; ++k)
    std::ranges::transform(mix_profiles({scaled_shares.row(k).begin(), scaled_shares.row(k).end()}, corrector.by_gene),
                           &stacked(k, 0), [](double sum) { return static_cast<Real>(sum); });
  std::ranges::copy(corrector.by_unit.values, &stacked(types, 0));
  std::ranges::copy(corrector.bias, &stacked(stacked.rows - 1, 0));
  return stacked;
}

}  // namespace

ResidualBasis::ResidualBasis(const Model& model) : scaled_shares(rows_to_one(model.calibration.basis())) {
  const Calibration& calibration = model.calibration;
  Table transposed(scaled_shares.columns, scaled_shares.rows);
  std::vector<Real> by_noise;
  for (Index g = 0; const double share : mix_profiles(calibration.bulk, calibration.basis())) {
    by_noise.push_back(static_cast<Real>(1 / std::sqrt(1 + model.encoder.depth * share)));
    for (Index k = 0; k < scaled_shares.rows; ++k) {
      transposed(g, k) = scaled_shares(k, g);
      scaled_shares(k, g) *= by_noise[g];
    }
    ++g;
  }
  by_gene = to_device("spotwise::nn::shares_by_gene", transposed, simd_padding);
  scales = to_device("spotwise::nn::residual_scales", by_noise);
  sizes = to_device("spotwise::nn::cell_sizes", calibration.counts_per_cell());
}

Corrector learn_corrector(const Model& model, const FittedSpots& twin, const Matrix& truth) {
  constexpr double relative_penalty = 1.5;
  constexpr double spread_per_weight = 5;  // of a unit of the embedding, against a gene's residuals
  const Layout& layout = twin.layout;
  const Index genes = twin.counts.num_columns;
  const Index units = std::ssize(model.encoder.centre);
  const ResidualBasis basis(model);
  const Matrix inputs = allocate_matrix("spotwise::nn::corrector_inputs", layout.own_rows(), genes + units);
  launch("spotwise::nn::expand_residuals", layout.own_rows(), num_columns(basis.by_gene) + genes,
         ExpandResiduals{
             {basis, twin.counts, twin.guess}, to_device("spotwise::nn::shares", basis.scaled_shares), inputs});
  const double variance = centre_columns(layout, slice_columns(inputs, {0, genes}), 1);
  const Matrix embedding = slice_columns(inputs, {genes, genes + units});
  SpotEncoder(model.encoder).encode(twin.counts, embedding);
  const auto unit_scale = static_cast<Real>(spread_per_weight * model.settings.embedding.weight * std::sqrt(variance));
  centre_columns(layout, embedding, unit_scale);

  Table errors = to_host(truth);
  std::ranges::transform(errors.values, to_host(twin.guess).values, errors.values.begin(), std::minus());
  Table weights = solve_ridge(layout, inputs, to_device("spotwise::nn::errors", errors),
                              relative_penalty * variance * static_cast<double>(layout.total_rows()));
  Corrector corrector{Table(genes, weights.columns), Table(units, weights.columns), std::vector<Real>(weights.columns)};
  std::copy_n(weights.values.begin(), corrector.by_gene.values.size(), corrector.by_gene.values.begin());
  std::transform(&weights(genes, 0), &weights(genes, 0) + units * weights.columns, corrector.by_unit.values.begin(),
                 [&](Real weight) { return unit_scale * weight; });
  return corrector;
}

EvidenceMaker::EvidenceMaker(const Model& model, Index rows)
    : basis_(model),
      embedding_(allocate_matrix("spotwise::nn::embedding", rows, model.corrector.by_unit.rows)),
      gene_weights_(to_device("spotwise::nn::gene_weights", model.corrector.by_gene, simd_padding)),
      dense_weights_(to_device("spotwise::nn::dense_weights",
                               stack_dense_weights(model.corrector, basis_.scaled_shares), simd_padding)) {
  if (model.corrector.by_unit.rows > 0) encoder_.emplace(model.encoder);
}

void EvidenceMaker::make(const SparseMatrix& counts, const Matrix& guess, const Matrix& evidence) const {
  if (encoder_) encoder_->encode(counts, embedding_);
  launch("spotwise::nn::make_evidence", counts.rows(),
         2 * num_columns(basis_.by_gene) + num_rows(dense_weights_) + counts.num_columns,
         MakeEvidence{{basis_, counts, guess}, embedding_, gene_weights_, dense_weights_, evidence});
}

Matrix make_evidence(const Model& model, const FittedSpots& spots) {
  const Index rows = spots.layout.own_rows();
  Matrix evidence = zero_matrix("spotwise::nn::evidence", rows, evidence_width(num_columns(spots.guess)));
  EvidenceMaker(model, rows).make(spots.counts, spots.guess, evidence);
  return evidence;
}

void centre_corrector(Model& model, const FittedSpots& spots) {
  if (model.corrector.bias.empty()) return;
  const Index types = num_columns(spots.guess);
  const std::vector<Real> sums =
      sum_columns(spots.layout, slice_columns(make_evidence(model, spots), {types + 1, 2 * types + 1}));
  for (Index k = 0; k < types; ++k) model.corrector.bias[k] -= sums[k] / static_cast<Real>(spots.layout.total_rows());
}

}  // namespace spotwise
