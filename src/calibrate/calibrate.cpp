#include "spotwise/calibrate/calibrate.hpp"

#include <cmath>
#include <numeric>

#include "spotwise/calibrate/bulk_composition.hpp"
#include "spotwise/calibrate/likelihood_kernels.hpp"
#include "spotwise/linalg/sparse_ops.hpp"
#include "spotwise/parallel/block_sums.hpp"
#include "spotwise/parallel/for_each.hpp"

namespace spotwise {
namespace {

constexpr Real typical_theta = 10;
/// The first guess counts as this many spots. Unheld, the platform drifts to fit a small sample's noise.
constexpr double anchor_spots = 20;

/// How many spots the sample is worth, a shallow one counting for less.
double effective_spots(const std::vector<Real>& depths) {
  return std::accumulate(depths.begin(), depths.end(), 0.0,
                         [](double sum, Real depth) { return sum + depth / (depth + 100.0); });
}

/// What the reference and the tissue's summed counts alone say.
Calibration first_guess(const Cells& cells, const std::vector<double>& gene_totals) {
  const Index genes = cells.counts.num_columns;
  Calibration guess;
  guess.profiles = guess.prior = with_ambient(cells.mean_shares);

  // Depth overstates how much RNA a type brings to a spot: its square root beat both it and no correction.
  for (const Real depth : cells.mean_depths) guess.size.push_back(depth > 0 ? std::sqrt(depth) : 1);

  guess.bulk = bulk_composition(gene_totals, guess.prior);
  const std::vector<double> expected = mix_profiles(guess.bulk, guess.prior);
  const double all_counts = std::accumulate(gene_totals.begin(), gene_totals.end(), 0.0);
  for (Index g = 0; g < genes; ++g) {
    guess.platform.push_back(static_cast<Real>((gene_totals[g] + 0.5) / all_counts / expected[g]));
  }
  guess.theta.assign(genes, typical_theta);
  guess.doubt = guess.reach = std::vector<Real>(cells.num_types());
  return guess;
}

/// The parts of a Calibration that the rounds refine, where kernels can reach them.
struct GeneParameters {
  Matrix prior;
  Matrix profiles;
  Vector platform;
  Vector first_platform;
  double platform_stiffness;  ///< The pull towards first_platform, relative to the data's.
  Vector profile_stiffness;   ///< Likewise for each type, towards the prior.
};

/// `slopes` are the totals of sum_slopes(). Also brings `basis` up to date.
void update_genes(const GeneParameters& p, const Matrix& slopes, const Matrix& basis) {
  for_each(
      "spotwise::calibrate::update_genes", std::ssize(p.platform), KOKKOS_LAMBDA(Index g) {
        constexpr double pseudo_counts = 10;
        const Index types = num_rows(basis);
        double all_observed = 0.1;
        double all_expected = 0.1;
        for (Index k = 0; k < types; ++k) {
          all_observed += slopes(k, g) * basis(k, g);
          all_expected += slopes(types + k, g) * basis(k, g);
        }
        p.platform(g) = static_cast<Real>(
            (p.platform(g) * all_observed / all_expected + p.platform_stiffness * p.first_platform(g)) /
            (1 + p.platform_stiffness));
        for (Index k = 0; k < types; ++k) {
          const double observed = slopes(k, g) * basis(k, g);
          const double expected = slopes(types + k, g) * p.prior(k, g) * p.platform(g);
          const double pull = p.profile_stiffness(k) * expected + pseudo_counts;
          p.profiles(k, g) = static_cast<Real>(p.prior(k, g) * (observed + pull) / (expected + pull));
          basis(k, g) = p.profiles(k, g) * p.platform(g);
        }
      });
}

/// A Calibration, and the sample's abundances under it, as they are refined in turn.
class Fitter {
 public:
  Fitter(const Cells& cells, const Layout& spots, const SparseRows& own_spots)
      : spots_(spots),
        types_(cells.num_types()),
        genes_(own_spots.num_columns),
        padded_(round_up(genes_, simd_padding)),
        slopes_(spots.own_blocks(), 2 * types_ * padded_),
        effective_spots_(effective_spots(spots.comm().gather_all(row_totals(own_spots)))),
        // Profiles that move freely would take up shallow spots' noise, and the types' own variation.
        stiffness_(std::max(2.0, std::pow(100.0 / median_depth(spots.comm(), own_spots), 2))) {
    const SparseMatrix counts = borrow(own_spots);
    std::vector<double> totals = column_moments(spots, counts).mean;
    for (double& total : totals) total *= static_cast<double>(spots.total_rows());
    model_ = first_guess(cells, totals);
    refined_ = {to_device("spotwise::calibrate::prior", model_.prior),
                to_device("spotwise::calibrate::profiles", model_.profiles),
                to_device("spotwise::calibrate::platform", model_.platform),
                to_device("spotwise::calibrate::first_platform", model_.platform),
                anchor_spots / effective_spots_,
                {}};

    const std::vector<Real> depths = row_totals(own_spots);
    Table abundance(spots.own_rows(), types_);
    for (Index i = 0; i < abundance.rows; ++i) {
      for (Index k = 0; k < types_; ++k) abundance(i, k) = std::max(Real{1}, depths[i]) * model_.bulk[k];
    }
    fit_.counts = densify(counts);
    fit_.abundance = to_device("spotwise::calibrate::abundance", abundance);
    fit_.momentum = to_device("spotwise::calibrate::momentum", Table(abundance.rows, types_, 1));
    fit_.basis = to_device("spotwise::calibrate::basis", model_.basis(), simd_padding);
    upload_theta();
  }

  void refine_abundance(Index steps) { update_abundance(fit_, steps); }

  /// The fewer spots' worth of a type the abundances show, the less its profile may move.
  void set_stiffness() {
    std::vector<Real> values = sum_columns(spots_, fit_.abundance);
    const double total = std::accumulate(values.begin(), values.end(), 0.0);
    for (Real& value : values) value = static_cast<Real>(stiffness_ + anchor_spots / effective_spots_ * total / value);
    refined_.profile_stiffness = to_device("spotwise::calibrate::stiffness", values);
  }

  void refine_genes() { update_genes(refined_, summed_slopes(), fit_.basis); }

  /// Genes that fit worse than most get less weight.
  void refine_theta() {
    const std::vector<Real> excess = excess_variance();
    const double typical = median({excess.begin(), excess.end()});
    for (Index g = 0; g < genes_; ++g)
      model_.theta[g] = typical_theta * static_cast<Real>(std::sqrt(typical / excess[g]));
    upload_theta();
  }

  Calibration finish() {
    model_.profiles = to_host(refined_.profiles);
    model_.platform = to_host(refined_.platform);
    model_.excess = excess_variance();
    model_.bulk = sum_columns(spots_, fit_.abundance);
    const std::vector<double> mixture = mix_profiles(model_.bulk, model_.basis());
    const double all_counts = std::accumulate(mixture.begin(), mixture.end(), 0.0);
    for (Real& abundance : model_.bulk) abundance = static_cast<Real>(abundance / all_counts);
    return model_;
  }

 private:
  void upload_theta() {
    std::vector<Real> theta = model_.theta;
    theta.resize(padded_, typical_theta);
    fit_.theta = to_device("spotwise::calibrate::theta", theta);
  }

  Matrix summed_slopes() {
    sum_slopes(fit_, spots_.block_rows(), slopes_.partials());
    return Matrix(slopes_.total(spots_).data(), 2 * types_, padded_);
  }

  /// A moment estimate, drawn towards 0.3 where there is little to go on.
  std::vector<Real> excess_variance() {
    BlockSums sums(spots_.own_blocks(), 2 * padded_);
    sum_dispersion(fit_, spots_.block_rows(), sums.partials());
    const std::vector<Real> total = to_host(sums.total(spots_));
    std::vector<Real> excess(genes_);
    for (Index g = 0; g < genes_; ++g)
      excess[g] = std::clamp((total[g] + 0.9F) / (total[padded_ + g] + 3), 0.02F, 20.F);
    return excess;
  }

  Layout spots_;
  Index types_;
  Index genes_;
  Index padded_;
  BlockSums slopes_;
  double effective_spots_;
  double stiffness_;
  Calibration model_;
  GeneParameters refined_;
  DenseFit fit_;
};

}  // namespace

Real median_depth(const Communicator& comm, const SparseRows& own_spots) {
  const std::vector<Real> depths = comm.gather_all(row_totals(own_spots));
  return std::max(Real{1}, static_cast<Real>(median({depths.begin(), depths.end()})));
}

Calibration calibrate(const Cells& cells, const Layout& spots, const SparseRows& own_spots, Index steps,
                      const Progress& progress) {
  Fitter fitter(cells, spots, own_spots);
  Index done = std::min(steps, steps / 5 + 1);
  fitter.refine_abundance(done);
  fitter.set_stiffness();
  for (Index round = 0; done < steps; ++round) {
    progress(done, steps);
    fitter.refine_genes();
    if (round % 5 == 0) fitter.refine_theta();
    const Index more = std::min<Index>(2, steps - done);
    fitter.refine_abundance(more);
    done += more;
  }
  return fitter.finish();
}

}  // namespace spotwise
