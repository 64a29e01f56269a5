#include <algorithm>
#include <numeric>

#include "base/host_tasks.hpp"
#include "base/parallel/exact_sums.hpp"
#include "methods/calibrate/profiles.hpp"
#include "methods/details/cell_likelihood.hpp"
#include "pipeline/details.hpp"
#include "pipeline/sort_types.hpp"

namespace spotwise {
namespace {

// These were fitted to labelled cells of eleven studies (docs/method.md).
constexpr Real likelihood_weight = 0.47F;
constexpr Real neighbour_weight = 0.5F;
constexpr Real neighbour_floor = 0.05F;
constexpr Real frequency_weight = 0.5F;
constexpr Real frequency_floor = 0.002F;
constexpr Real first_likelihood_weight = 0.3F;
constexpr Real fraction_floor = 0.02F;
constexpr Real pair_weight = 0.65F;
constexpr Real depth_weight = 0.8F;
constexpr Real least_doublet_score = 1.3F;
constexpr Real least_sure_probability = 0.7F;
/// The spread of the genes' log levels against the reference's at which the tissue's own profiles count half.
constexpr double half_foreign_spread = 0.3;
constexpr double prior_counts = 300;  ///< Of the calibration's profile, in each of the tissue's own.
constexpr Index learned_cells = 40'000;
constexpr Index run_rows = 64;

enum Class : std::uint8_t { singlet, doublet, unsure };

/// A real cell is less like its type than counting noise allows, so strong evidence counts only by its logarithm.
Real soften(Real log_likelihood) { return -3 * std::log1p(-log_likelihood / 3); }

void scale_to_one(std::vector<Real>& values) {
  const Real total = std::accumulate(values.begin(), values.end(), Real{0});
  for (Real& value : values) value /= total;
}

void softmax(std::vector<Real>& scores) {
  const Real best = std::ranges::max(scores);
  for (Real& score : scores) score = std::exp(score - best);
  scale_to_one(scores);
}

SmallIndex best_of(const std::vector<Real>& values) {
  return static_cast<SmallIndex>(std::ranges::max_element(values) - values.begin());
}

struct CellSource {
  TissueReader& tissue;
  GeneMaps genes;
  const SliceCorrection* correction;
  const Table& fractions;
  const Table& near;
};

class Labeller {
 public:
  Labeller(const Calibration& calibration, CellSource cells)
      : cells_(std::move(cells)),
        types_(cells_.fractions.columns),
        sizes_(calibration.counts_per_cell()),
        shares_(rows_to_one(calibration.basis())) {
    ExactSums sums(1, types_, 0x1p28);
    for (Index i = 0; i < cells_.fractions.rows; ++i) {
      if (!std::isnan(cells_.fractions(i, 0))) sums.add_scaled(0, 0, 1, cells_.fractions.row(i));
    }
    sums.add_up(comm());
    for (Index k = 0; k < types_; ++k) frequencies_.push_back(static_cast<Real>(sums(0, k)));
    scale_to_one(frequencies_);
    mean_fractions_ = frequencies_;
    foreignness_ = measure_foreignness(calibration.prior);
  }

  /// Labels a sample roughly, and takes each type's profile, frequency and depth from that. The tissue's own profiles
  /// help where the reference is of another platform, and blur the types where it is not.
  void learn() {
    const Layout& layout = cells_.tissue.layout();
    const Index stride = divide_up(layout.total_rows(), learned_cells);
    std::vector<Index> rows = indices_of(layout.own());
    std::erase_if(rows, [&](Index row) { return row / run_rows % stride != 0; });
    ExactSums counts(types_, shares_.columns, 0x1p12);
    ExactSums members(types_, 2, 0x1p24);  // cells, and their log depths
    Table chances;
    visit(
        rows, [&](Index count) { chances = Table(count, types_); },
        [&](CellLikelihood& likelihood, Index i, Index cell, Real depth) {
          if (depth == 0) return;
          std::vector<Real> scores = likelihood.of_singlets();
          for (Index k = 0; k < types_; ++k)
            scores[k] =
                first_likelihood_weight * soften(scores[k]) + std::log(cells_.fractions(cell, k) + fraction_floor);
          softmax(scores);
          std::ranges::copy(scores, &chances(i, 0));
        },
        [&](const SparseRows& piece, const std::vector<Real>& depths) {
          add_members(piece, depths, chances, counts, members);
        });
    counts.add_up(comm());
    members.add_up(comm());
    for (Index k = 0; k < types_; ++k) {
      frequencies_[k] = static_cast<Real>(members(k, 0) + 1e-3);
      log_depths_.push_back(static_cast<Real>(members(k, 1)) / frequencies_[k]);
      for (Index g = 0; g < shares_.columns; ++g)
        shares_(k, g) = static_cast<Real>(std::pow(shares_(k, g), 1 - foreignness_) *
                                          std::pow(counts(k, g) + prior_counts * shares_(k, g), foreignness_));
    }
    scale_to_one(frequencies_);
    shares_ = rows_to_one(std::move(shares_));
  }

  [[nodiscard]] CellLabels label(const std::vector<std::string>& types, const TypeGroups& groups,
                                 const Progress& progress) const {
    CellLabels labels = empty_labels(types, groups);
    const Index rows = cells_.fractions.rows;
    for (Factor* column : {&labels.classes, &labels.first_types, &labels.second_types}) column->codes.assign(rows, -1);
    labels.probabilities.resize(rows);
    Index done = 0;
    visit(
        indices_of(cells_.tissue.layout().own()), [&](Index count) { progress(done += count, rows); },
        [&](CellLikelihood& likelihood, Index /*i*/, Index cell, Real depth) {
          label_one(likelihood, cell, depth, groups, labels);
        },
        [](const SparseRows& /*piece*/, const std::vector<Real>& /*depths*/) {});
    return labels;
  }

 private:
  [[nodiscard]] const Communicator& comm() const { return cells_.tissue.layout().comm(); }

  [[nodiscard]] double measure_foreignness(const Table& reference) const {
    const std::vector<double> levels = mix_profiles(frequencies_, shares_);
    double mean = 0;
    double mean_square = 0;
    for (Index g = 0; g < shares_.columns; ++g) {
      if (levels[g] == 0) continue;
      double shift = 0;
      for (Index k = 0; k < types_; ++k) shift += frequencies_[k] * std::log((shares_(k, g) + 1e-30) / reference(k, g));
      mean += levels[g] * shift;
      mean_square += levels[g] * shift * shift;
    }
    const double variance = std::max(0.0, mean_square - mean * mean);
    return variance / (variance + half_foreign_spread * half_foreign_spread);
  }

  /// The tissue's, for a cell without neighbours.
  [[nodiscard]] std::span<const Real> near(Index cell) const {
    return cells_.near.rows > 0 && std::ranges::max(cells_.near.row(cell)) > 0 ? cells_.near.row(cell)
                                                                               : mean_fractions_;
  }

  [[nodiscard]] std::vector<Real> to_rna(std::span<const Real> fractions) const {
    std::vector<Real> rna(types_);
    std::ranges::transform(fractions, sizes_, rna.begin(), std::multiplies());
    scale_to_one(rna);
    return rna;
  }

  /// Reads `rows` in pieces. Between a piece's `begin` and `end`, threads call `each` on its cells. Collective.
  template <class Begin, class Each, class End>
  void visit(const std::vector<Index>& rows, const Begin& begin, const Each& each, const End& end) const {
    const Index first = cells_.tissue.layout().own().begin;
    comm().together([&] {
      std::vector likelihoods(host_threads(), CellLikelihood(shares_, to_rna(mean_fractions_)));
      Counts counts;
      for_each_piece({0, std::ssize(rows)}, 8192, [&](Range part) {
        const auto piece = std::span(rows).subspan(part.begin, part.size());
        cells_.tissue.read_counts(piece, cells_.genes, counts);
        std::vector<Spot> spots;
        for (const Index row : piece) spots.push_back(cells_.tissue.own_spots()[row - first]);
        if (cells_.correction != nullptr) cells_.correction->apply(spots, counts.rows);
        const std::vector<Real> depths = row_totals(counts.rows);
        begin(part.size());
        run_host_tasks(host_threads(), [&](Index task) {
          for (const Index i : indices_of(even_part(part.size(), host_threads(), task))) {
            likelihoods[task].set_cell(counts.rows, i, to_rna(near(piece[i] - first)));
            each(likelihoods[task], i, piece[i] - first, depths[i]);
          }
        });
        end(counts.rows, depths);
      });
    });
  }

  static void add_members(const SparseRows& piece, const std::vector<Real>& depths, const Table& chances,
                          ExactSums& counts, ExactSums& members) {
    run_host_tasks(chances.columns, [&](Index k) {
      for (Index i = 0; i < chances.rows; ++i) {
        const double chance = chances(i, k);
        if (chance < 1e-3) continue;
        members.add(k, 0, chance);
        members.add(k, 1, chance * std::log(depths[i]));
        for (Index e = piece.offsets[i]; e < piece.offsets[i + 1]; ++e)
          counts.add_rounded(k, piece.columns[e], chance * piece.values[e]);
      }
    });
  }

  void label_one(CellLikelihood& likelihood, Index cell, Real depth, const TypeGroups& groups,
                 CellLabels& labels) const {
    std::vector<Real> chances = likelihood.of_singlets();
    const std::span<const Real> nearby = near(cell);
    for (Index k = 0; k < types_; ++k) {
      chances[k] = likelihood_weight * soften(chances[k]) + neighbour_weight * std::log(nearby[k] + neighbour_floor) +
                   frequency_weight * std::log(frequencies_[k] + frequency_floor);
    }
    softmax(chances);
    const SmallIndex first = labels.first_types.codes[cell] = best_of(chances);
    labels.probabilities[cell] = chances[first];

    std::vector<Real> gains = likelihood.of_pairs(first);
    gains[first] = -HUGE_VALF;
    const SmallIndex second = best_of(gains);
    const Real score =
        pair_weight * std::asinh(gains[second] / 2) + depth_weight * (std::log(depth) - log_depths_[first]);
    const Class kind = gains[second] > 0 && score > least_doublet_score        ? doublet
                       : chances[first] < least_sure_probability || depth == 0 ? unsure
                                                                               : singlet;
    labels.classes.codes[cell] = kind;
    if (kind == doublet) labels.second_types.codes[cell] = second;
    if (kind != unsure || groups.names.empty()) return;

    std::vector<Real> of_groups(groups.names.size());
    for (Index k = 0; k < types_; ++k) of_groups[groups.of_types[k]] += chances[k];
    const std::vector<std::string>& levels = labels.first_types.levels;
    labels.first_types.codes[cell] =
        static_cast<SmallIndex>(std::ranges::find(levels, groups.names[best_of(of_groups)]) - levels.begin());
    labels.probabilities[cell] = std::min<Real>(1, std::ranges::max(of_groups));
  }

  CellSource cells_;
  Index types_;
  std::vector<Real> sizes_;
  Table shares_;
  std::vector<Real> mean_fractions_;
  std::vector<Real> frequencies_;
  std::vector<Real> log_depths_;
  double foreignness_ = 0;
};

}  // namespace

CellLabels empty_labels(const std::vector<std::string>& types, const TypeGroups& groups) {
  CellLabels labels{{{"singlet", "doublet", "unsure"}, {}}, {types, {}}, {types, {}}, {}};
  std::ranges::copy_if(groups.names, std::back_inserter(labels.first_types.levels),
                       [&](const std::string& name) { return std::ranges::count(types, name) == 0; });
  return labels;
}

CellLabels label_cells(const Model& model, TissueState& tissue, const Fractions& fractions, const Table& near,
                       const TypeGroups& groups, RunLog& log) {
  Model adapted = model;
  const ModelGenes genes = tissue.match_model(adapted, log);
  const SliceCorrection* correction = model.pooled.rows > 0 ? &tissue.correction(adapted, genes, log) : nullptr;
  log.begin("label");
  Labeller labeller(with_sorted_types(std::move(adapted)).calibration,
                    {tissue.reader(), genes.to_chosen(), correction, fractions.values, near});
  labeller.learn();
  return labeller.label(fractions.types, groups, log.progress());
}

}  // namespace spotwise
