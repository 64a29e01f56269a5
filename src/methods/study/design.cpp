#include "methods/study/design.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "data/names.hpp"

namespace spotwise {
namespace {

Index place_of(std::vector<std::string>& names, const std::string& name) {
  const Index place = std::ranges::find(names, name) - names.begin();
  if (place == std::ssize(names)) names.push_back(name);
  return place;
}

bool donors_link_all_conditions(const Design& design) {
  std::vector<char> reached(design.conditions.size());
  reached[0] = 1;
  for (std::size_t pass = 0; pass < reached.size(); ++pass) {
    for (const Replicate& one : design.replicates) {
      for (const Replicate& other : design.replicates) {
        if (one.block == other.block && reached[one.condition] != 0) reached[other.condition] = 1;
      }
    }
  }
  return std::ranges::count(reached, 0) == 0;
}

/// Pairing gives up the donors that have one condition. Ignoring it is safe too, and only costs power.
void settle_pairing(Design& design) {
  const Index with_partners = std::ranges::count_if(design.replicates, [&](const Replicate& replicate) {
    return std::ranges::count(design.replicates, replicate.block, &Replicate::block) > 1;
  });
  if (2 * with_partners > std::ssize(design.replicates) && design.freedom() > 0 && donors_link_all_conditions(design))
    return;
  design.blocks = 1;
  for (Replicate& replicate : design.replicates) replicate.block = 0;
}

}  // namespace

std::string Design::describe() const {
  std::vector<std::string> sizes;
  sizes.reserve(conditions.size());
  for (Index c = 0; c < std::ssize(conditions); ++c) {
    sizes.push_back(fmt::format("{} {}", std::ranges::count(replicates, c, &Replicate::condition), conditions[c]));
  }
  return fmt::format("{} replicates ({}), {}; {}", replicates.size(), fmt::join(sizes, ", "),
                     paired() ? "paired" : "unpaired",
                     has_donors ? "the sheet's replicate column gives the unit"
                                : "each sample counts as one, so name any that share a donor in a column 'replicate'");
}

Design make_design(const std::vector<SampleInfo>& samples, const std::string& baseline) {
  Design design;
  design.has_donors = !samples[0].replicate.empty();
  std::vector<std::string> donors;
  for (Index s = 0; s < std::ssize(samples); ++s) {
    const std::string& name = design.has_donors ? samples[s].replicate : samples[s].name;
    const Index condition = place_of(design.conditions, samples[s].condition.empty() ? "all" : samples[s].condition);
    const auto known = std::ranges::find_if(
        design.replicates, [&](const Replicate& r) { return r.name == name && r.condition == condition; });
    (known != design.replicates.end()
         ? *known
         : design.replicates.emplace_back(Replicate{name, condition, place_of(donors, name), {}}))
        .samples.push_back(s);
  }
  design.blocks = std::ssize(donors);
  settle_pairing(design);

  const Index conditions = std::ssize(design.conditions);
  const Index base = std::ranges::find(design.conditions, name_key(baseline), name_key) - design.conditions.begin();
  if (!baseline.empty() && base == conditions) {
    refuse("--baseline is '{}', and the sheet's conditions are '{}'", baseline, fmt::join(design.conditions, "', '"));
  }
  for (Index c = 0; c < conditions; ++c) {
    for (Index d = 0; d < conditions; ++d) {
      if (baseline.empty() ? c < d : c == base && d != base) design.contrasts.emplace_back(c, d);
    }
  }
  return design;
}

void DesignFit::set_weights(std::span<const double> weights) {
  const Index conditions = std::ssize(design_.conditions);
  weights_.assign(weights.begin(), weights.end());
  Eigen::MatrixXd cells = Eigen::MatrixXd::Zero(design_.blocks, conditions);
  for (std::size_t r = 0; r < weights.size(); ++r)
    cells(design_.replicates[r].block, design_.replicates[r].condition) += weights[r];
  const Eigen::VectorXd totals = cells.rowwise().sum();
  block_weights_.assign(totals.begin(), totals.end());
  Eigen::MatrixXd normal = -cells.transpose() * totals.cwiseInverse().asDiagonal() * cells;
  normal.diagonal() += cells.colwise().sum();
  normal.array() += totals.sum();  // the blocks absorb a common shift; this fixes it, and changes no difference
  normal = normal.llt().solve(Eigen::MatrixXd::Identity(conditions, conditions));
  inverse_.assign(normal.data(), normal.data() + normal.size());
}

double DesignFit::variance(std::pair<Index, Index> contrast) const {
  const auto at = [&](Index c, Index d) { return inverse_[c * design_.conditions.size() + d]; };
  const auto [c, d] = contrast;
  return at(c, c) + at(d, d) - 2 * at(c, d);
}

/// Of the values less their conditions' levels.
void DesignFit::average_blocks(std::span<const double> values) {
  block_means_.assign(design_.blocks, 0);
  for (std::size_t r = 0; r < values.size(); ++r) {
    const Replicate& replicate = design_.replicates[r];
    block_means_[replicate.block] +=
        weights_[r] * (values[r] - levels_[replicate.condition]) / block_weights_[replicate.block];
  }
}

const std::vector<double>& DesignFit::fit(std::span<const double> values) {
  const std::size_t conditions = design_.conditions.size();
  levels_.assign(conditions, 0);
  average_blocks(values);
  for (std::size_t r = 0; r < values.size(); ++r) {
    const Replicate& replicate = design_.replicates[r];
    const double pull = weights_[r] * (values[r] - block_means_[replicate.block]);
    for (std::size_t c = 0; c < conditions; ++c) levels_[c] += inverse_[replicate.condition * conditions + c] * pull;
  }
  average_blocks(values);
  residual_variance_ = 0;
  for (std::size_t r = 0; r < values.size() && design_.freedom() > 0; ++r) {
    const Replicate& replicate = design_.replicates[r];
    const double residual = values[r] - levels_[replicate.condition] - block_means_[replicate.block];
    residual_variance_ += weights_[r] * residual * residual / static_cast<double>(design_.freedom());
  }
  const double mean_block = std::inner_product(block_means_.begin(), block_means_.end(), block_weights_.begin(), 0.0) /
                            std::accumulate(block_weights_.begin(), block_weights_.end(), 0.0);
  for (double& level : levels_) level += mean_block;
  return levels_;
}

}  // namespace spotwise
