#include "base/error.hpp"
#include "base/parallel/fetch_rows.hpp"
#include "base/parallel/threaded_sums.hpp"
#include "base/random.hpp"
#include "data/names.hpp"
#include "data/reference.hpp"
#include "data/sort_types.hpp"
#include "methods/calibrate/solve_spots.hpp"
#include "methods/calibrate/type_separation.hpp"
#include "methods/verdict/reviewed_spots.hpp"

namespace spotwise {
namespace {

// An unseen type has a telling fraction in one spot at most, or hardly any, leads none, and is a small part of the
// tissue.
constexpr Real telling_fraction = 0.15F;
constexpr double spots_per_telling_one = 1000;
constexpr double least_seen_share = 0.02;

void pick_spots(TissueReader& tissue, const GeneMaps& genes, const Estimates& fractions, ReviewedSpots& some) {
  const Layout& layout = tissue.layout();
  const Communicator& comm = layout.comm();
  const std::vector<Real>& totals = fractions.total_counts;
  const Index filled = layout.total_rows() - comm.sum(std::ranges::count(totals, 0));
  std::vector<Index> places;
  std::vector<Index> rows;
  for (Index i = 0; i < layout.own_rows(); ++i) {
    const Spot& spot = tissue.own_spots()[i];
    if (totals[i] == 0 ||
        Random(some.model.settings.seed, Purpose::report, -1 - spot.input_row).below(filled) >= most_reviewed_spots)
      continue;
    places.push_back(i);
    rows.push_back(spot.input_row);
    some.spots.push_back(spot);
  }
  Counts counts;
  comm.together([&] { tissue.read_counts(rows, genes, counts); });
  some.spots = comm.gather(some.spots);
  some.counts = gather_rows(comm, std::move(counts.rows));
  some.fractions = gather_rows(comm, fractions.values.select(places), indices_of({0, std::ssize(places)}));
  some.embedding = gather_rows(comm, fractions.embedding, places);
}

/// Of each type's fractions, over all spots with counts.
class Tallies {
 public:
  /// Collective.
  Tallies(const Communicator& comm, const Estimates& fractions) {
    ThreadedSums parts(rows, fractions.values.columns(), 0x1p20);
    fractions.read_pieces([&](Range piece, const Table& values) {
      parts.add_each(piece.size(), [&](ExactSums& sums, Index i) {
        if (fractions.total_counts[piece.begin + i] == 0) return;
        sums.add(spots, 0, 1);
        for (Index k = 0; k < values.columns; ++k) {
          sums.add(summed, k, values(i, k));
          if (values(i, k) < telling_fraction) continue;
          sums.add(telling, k, 1);
          sums.add(leading, k, values(i, k) > 0.5F ? 1 : 0);
        }
      });
    });
    sums_ = parts.total(comm);
  }

  [[nodiscard]] double mean(Index k) const { return sums_(summed, k) / sums_(spots, 0); }
  [[nodiscard]] bool shows(const std::vector<Index>& types) const {
    const auto share = [&](Row row) {
      double sum = 0;
      for (const Index k : types) sum += sums_(row, k);
      return sum / sums_(spots, 0);
    };
    return share(leading) > 0 || share(telling) > 1 / std::min(spots_per_telling_one, sums_(spots, 0)) ||
           share(summed) >= least_seen_share;
  }

 private:
  enum Row : std::uint8_t { spots, telling, leading, summed, rows };
  ExactSums sums_;
};

/// A type is judged with its relatives, which may have taken its cells, or each hold a little of a common family.
std::vector<std::string> find_unseen_types(const Model& model, const TypeSeparation& separation, const Tallies& sums) {
  constexpr double family_distance = 0.5;
  constexpr double most_unseen_share = 0.05;  // in all, as users are told to read them as zero
  const Index types = std::ssize(model.types);
  std::vector<double> rarities(types);
  for (Index k = 0; k < types; ++k) rarities[k] = -sums.mean(k);
  std::vector<std::string> unseen;
  for (double in_all = 0; const Index k : highest_first(rarities, types)) {
    std::vector<Index> family = indices_of({0, types});
    std::erase_if(family, [&](Index l) { return separation.distances.beyond_noise(k, l) > family_distance; });
    if (sums.shows(family)) continue;
    in_all += sums.mean(k);
    if (in_all <= most_unseen_share) unseen.push_back(model.types[k]);
  }
  std::ranges::sort(unseen);
  return unseen;
}

std::map<std::string, std::string> name_similar_types(const ReviewedSpots& some, const TypeSeparation& separation) {
  const std::vector<std::string>& types = some.model.types;
  std::map<std::string, std::string> named;
  for (const std::vector<Index>& group : group_similar_types(some.model, separation, some.cell_depth(some.chosen))) {
    const std::string rest = group.size() == 2 ? types[group[1]] : fmt::format("{} more", group.size() - 1);
    for (const Index k : group) named[types[k]] = types[group[0]] + " + " + rest;
  }
  return named;
}

/// In place of a verdict, as such types fit the tissue whether they are right or not.
void list_top_genes(const Model& model, Diagnosis& diagnosis) {
  constexpr Index listed_genes = 15;
  diagnosis.reference_fit = "not judged";
  const auto name_of = [&](Index gene) {  // a symbol says more than an id
    for (const std::vector<std::string>& list : model.shared_genes) {
      if (const std::string& name = list[model.genes[gene]];
          !name.empty() && !name.starts_with("ENS") && std::isnan(to_number(name)))
        return name;
    }
    return model.shared_genes[0][model.genes[gene]];
  };
  for (Index k = 0; const std::string& type : model.types)
    diagnosis.top_genes[type] = transformed(find_markers(model.calibration, k++, listed_genes), name_of);
}

}  // namespace

void require_predicted(const Fractions& fractions, const Model& model, Index spots) {
  if (fractions.types != model.types || std::ssize(fractions.values.values) != spots * std::ssize(model.types) ||
      std::ssize(fractions.total_counts) != spots || std::ssize(fractions.misfit) != spots)
    refuse("these fractions are not what that model predicted for this tissue");
}

std::optional<LearningSample> draw_reviewed_pools(const Model& model, const Binding& binding, TissueReader& tissue,
                                                  const Curve& curve) {
  constexpr Index patch_pools = 50;
  const Index bins = model.pooled_bins;
  if (bins == 1) return {};
  return pool_runs(draw_sample(tissue, binding.to_models_shared(), curve, {0, 1},
                               {bins * most_reviewed_spots, bins * patch_pools}, model.settings.seed + 1),
                   bins);
}

Diagnosis diagnose(const Model& model, const Binding& binding, TissueReader& tissue, const Estimates& fractions,
                   std::optional<LearningSample> pools, const std::string& caveat, RunLog& log) {
  const Communicator& comm = tissue.layout().comm();
  log.begin("review");
  const auto some = std::make_shared<ReviewedSpots>();
  some->model = with_sorted_types(binding.adapt(model));
  some->slices = tissue.slices();
  if (pools) {
    some->spots = std::move(pools->spots.own);
    some->counts = std::move(pools->counts);
  } else {
    pick_spots(tissue, binding.to_models_shared(), fractions, *some);
  }
  Diagnosis diagnosis;
  diagnosis.reviewed = some;
  const Tallies tallies(comm, fractions);
  for (const UnknownType& type : some->model.unknown_types)
    diagnosis.unknown_types.push_back({type, tallies.mean(place_of_type(some->model.types, type.name))});
  const Index shallow =
      comm.sum(std::ranges::count_if(fractions.total_counts, [](Real total) { return total < shallow_counts; }));
  some->chosen = select_columns(some->counts, model.genes);
  binding.correct(some->spots, some->chosen);
  comm.on_root([&] {
    if (pools) some->fractions = solve_spots(some->model.calibration, model.settings.solve_steps, some->chosen);
    const TypeSeparation separation = measure_separation(some->model);
    diagnosis.unseen_types = find_unseen_types(some->model, separation, tallies);
    diagnosis.similar_types = name_similar_types(*some, separation);
    is_tissue_itself(model.origin) ? list_top_genes(some->model, diagnosis) : judge_reference(*some, diagnosis);
    diagnosis.findings = list_findings(diagnosis, shallow, tissue.layout().total_rows());
    if (!caveat.empty()) diagnosis.findings.push_back({true, caveat});
    warn_unless_good(diagnosis, log);
  });
  comm.maximise({&diagnosis.trust, 1});
  return diagnosis;
}

}  // namespace spotwise
