#include "methods/details/label_cells.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/parallel/threaded_sums.hpp"
#include "data/sort_types.hpp"
#include "methods/details/cell_reader.hpp"
#include "methods/fitted_weights.hpp"

namespace spotwise {
namespace {

constexpr Real least_sure_probability = 0.7F;
constexpr Index cells_at_once = 8192;

enum Class : std::uint8_t { singlet, doublet, unsure };

std::vector<Real> mean_fractions(const Communicator& comm, const Estimates& fractions) {
  ThreadedSums parts(1, fractions.values.columns(), 0x1p28);
  fractions.read_pieces([&](Range /*rows*/, const Table& values) {
    parts.add_each(values.rows, [&](ExactSums& part, Index i) {
      if (!std::isnan(values(i, 0))) part.add_scaled(0, 0, 1, values.row(i));
    });
  });
  const std::vector<double> sums = parts.total(comm).table().values;
  std::vector<Real> means(sums.begin(), sums.end());
  const Real total = std::accumulate(means.begin(), means.end(), Real{0});
  for (Real& mean : means) mean /= total;
  return means;
}

/// Takes the cells' readings as they come. Their classes must wait until each type's usual depth is known.
class Labeller {
 public:
  Labeller(const std::vector<std::string>& types, const TypeGroups& groups, const std::vector<Real>& depths)
      : depths_(depths), labels_(empty_labels(types, groups)), members_(std::ssize(types), 2, 0x1p24) {
    const std::vector<std::string>& names = labels_.first_types.levels;
    for (const std::string& group : groups.names)
      group_codes_.push_back(static_cast<SmallIndex>(std::ranges::find(names, group) - names.begin()));
    labels_.first_types.codes.reserve(depths.size());
    labels_.second_types.codes.reserve(depths.size());
    labels_.probabilities.reserve(depths.size());
    gains_.reserve(depths.size());
  }

  void add(const CellReading& cell) {
    if (const Real depth = depths_[gains_.size()]; depth != 0) {
      members_.add(cell.first, 0, 1);
      members_.add(cell.first, 1, std::log(depth));
    }
    labels_.first_types.codes.push_back(cell.first);
    labels_.second_types.codes.push_back(cell.second);
    labels_.probabilities.push_back(cell.probability);
    gains_.push_back(cell.gain);
    if (!group_codes_.empty()) groups_.emplace_back(group_codes_[cell.group], cell.group_probability);
  }

  /// Collective.
  [[nodiscard]] CellLabels finish(const Communicator& comm, LabelEvidence* evidence) && {
    members_.add_up(comm);
    labels_.classes.codes.resize(depths_.size());
    for (Index i = 0; i < std::ssize(depths_); ++i) {
      const bool paired = depths_[i] > 0 && is_doublet(i, evidence);
      const bool is_sure = labels_.probabilities[i] >= least_sure_probability && depths_[i] > 0;
      const Class kind = paired ? doublet : is_sure ? singlet : unsure;
      labels_.classes.codes[i] = kind;
      if (!paired) labels_.second_types.codes[i] = -1;
      if (kind == unsure && !groups_.empty())
        std::tie(labels_.first_types.codes[i], labels_.probabilities[i]) = groups_[i];
    }
    return std::move(labels_);
  }

 private:
  [[nodiscard]] bool is_doublet(Index cell, LabelEvidence* evidence) const {
    const Real gain = gains_[cell];
    if (gain <= 0 && evidence == nullptr) return false;
    const SmallIndex type = labels_.first_types.codes[cell];
    const double log_surplus = std::log(depths_[cell]) - members_(type, 1) / members_(type, 0);
    const std::array<Real, num_doublet_signs> signs{1, std::asinh(gain / 2), static_cast<Real>(log_surplus)};
    if (evidence != nullptr) std::ranges::copy(signs, &evidence->of_doublets(cell, 0));
    return gain > 0 && std::inner_product(signs.begin(), signs.end(), fitted::doublet.begin(), 0.0) > 0;
  }

  const std::vector<Real>& depths_;
  CellLabels labels_;
  ExactSums members_;                    ///< Each type's cells, and their log depths.
  std::vector<SmallIndex> group_codes_;  ///< Among the first types' levels.
  std::vector<Real> gains_;
  std::vector<std::pair<SmallIndex, Real>> groups_;  ///< Each cell's code and probability, if there are groups.
};

}  // namespace

CellLabels empty_labels(const std::vector<std::string>& types, const TypeGroups& groups) {
  CellLabels labels{{{"singlet", "doublet", "unsure"}, {}}, {types, {}}, {types, {}}, {}};
  std::ranges::copy_if(groups.names, std::back_inserter(labels.first_types.levels),
                       [&](const std::string& name) { return std::ranges::count(types, name) == 0; });
  return labels;
}

Outputs as_outputs(CellLabels labels) {
  Outputs outputs;
  outputs.push_back({"class", Output::Kind::category, true, "labels", std::move(labels.classes)});
  outputs.push_back({"first_type", Output::Kind::category, true, "labels", std::move(labels.first_types)});
  outputs.push_back({"second_type", Output::Kind::category, false, "labels", std::move(labels.second_types)});
  outputs.push_back({"probability", Output::Kind::number, false, "labels", std::move(labels.probabilities)});
  return outputs;
}

CellLabels label_cells(const Model& model, const Binding& binding, TissueReader& tissue, const Estimates& fractions,
                       const RowStore& near, const TypeGroups& groups, RunLog& log, LabelEvidence* evidence) {
  log.begin("label");
  const Communicator& comm = tissue.layout().comm();
  const RowStore& values = fractions.values;
  const RowStore& fitted = fractions.layers.contains("likelihood") ? fractions.layers.at("likelihood") : values;
  const LabelTables tables = tabulate_labels(with_sorted_types(binding.adapt(model)), mean_fractions(comm, fractions));
  if (evidence != nullptr)
    *evidence = {Table(values.rows(), values.columns() * num_label_signs), Table(values.rows(), num_doublet_signs)};
  Labeller labeller(fractions.types, groups, fractions.total_counts);
  comm.together([&] {
    const Progress progress = log.progress();
    const GeneMaps genes = binding.to_chosen();
    const Index first = tissue.layout().own().begin;
    CellReader reader(tables, groups.of_types);
    Counts counts;
    std::array<Table, 3> pieces;
    for_each_piece({0, values.rows()}, cells_at_once, [&](Range rows) {
      progress(rows.end, values.rows());
      tissue.read_counts(indices_of({first + rows.begin, first + rows.end}), genes, counts);
      binding.correct(tissue.own_spots().read(rows), counts.rows);
      const CellPiece piece{counts.rows, std::span(fractions.total_counts).subspan(rows.begin, rows.size()),
                            values.read(rows, pieces[0]).values, fitted.read(rows, pieces[1]).values,
                            near.read(rows, pieces[2]).values};
      Real* signs = evidence != nullptr ? &evidence->of_types(rows.begin, 0) : nullptr;
      for (const CellReading& cell : reader.read(piece, signs)) labeller.add(cell);
    });
  });
  CellLabels labels = std::move(labeller).finish(comm, evidence);
  if (model.origin != TypeOrigin::cells) {
    log.note("the labels have no probabilities, as only single cells show how much a type's cells vary");
    std::ranges::fill(labels.probabilities, NAN);
  }
  return labels;
}

}  // namespace spotwise
