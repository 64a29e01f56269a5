#include "methods/details/count_splitter.hpp"

#include <numeric>

#include "base/host_tasks.hpp"
#include "base/parallel/exact_sums.hpp"
#include "data/sort_types.hpp"
#include "methods/details/spot_sharer.hpp"

namespace spotwise {
namespace {

constexpr Index run_rows = 64;
constexpr int fitting_steps = 15;
constexpr double prior_counts = 1;  ///< For each type and gene, at the gene's mean rate.
constexpr double units = 0x1p16;
constexpr Real least_rate = 1e-20F;

void drop_genes(SparseRows& counts, const std::vector<char>& dropped) {
  Index kept = 0;
  for (Index e = 0; Index & end : counts.offsets) {
    for (; e < end; ++e) {
      counts.columns[kept] = counts.columns[e];
      counts.values[kept] = counts.values[e];
      kept += 1 - dropped[counts.columns[e]];
    }
    end = kept;
  }
  counts.columns.resize(kept);
  counts.values.resize(kept);
}

/// For each gene, the units of a count in which all ranks' counts fit in 32 bits. Whole numbers add up alike in any
/// order. Collective.
std::vector<Real> choose_units(const Communicator& comm, const SparseRows& counts) {
  std::vector<Index> bounds(counts.num_columns);
  for (std::size_t e = 0; e < counts.values.size(); ++e)
    bounds[counts.columns[e]] += 1 + static_cast<Index>(counts.values[e]);
  comm.add_up(bounds);
  return transformed(bounds, [](Index bound) { return 0x1p30F / static_cast<Real>(bound + 1); });
}

/// The entries of a row that are of those genes.
Range entries_within(const SparseRows& counts, Index row, Range genes) {
  const auto columns = counts.columns.begin();
  const auto place_of = [&](Index gene) {
    return std::lower_bound(columns + counts.offsets[row], columns + counts.offsets[row + 1], gene) - columns;
  };
  return {place_of(genes.begin), place_of(genes.end)};
}

}  // namespace

CountSplitter::CountSplitter(const Deconvolution& done, const Binding& binding, TissueReader& tissue, RunLog& log)
    : tissue_(tissue) {
  log.begin("split counts");
  const GeneMap chosen = binding.to_chosen().of_file(0);
  tissue_.layout().comm().together([&] {
    rna_ = rna_fractions(done.model, done.fractions);
    list_genes(binding.shared.tissue);
  });
  const Table shares = rows_to_one(with_sorted_types(binding.adapt(done.model)).calibration.basis());
  rates_ = Table(std::ssize(genes_), round_up(shares.rows, SpotSharer::pack));
  for (Index g = 0; g < rates_.rows; ++g) std::fill_n(&rates_(g, 0), shares.rows, 1);
  std::vector<char> known(genes_.size());
  for (std::size_t g = 0; g < chosen.columns.size(); ++g) {
    const SmallIndex gene = (*columns_[0])[g];
    if (chosen.columns[g] < 0 || gene < 0) continue;
    known[gene] = 1;
    for (Index k = 0; k < shares.rows; ++k) rates_(gene, k) = shares(k, chosen.columns[g]) + least_rate;
  }
  fit_rates(known);
}

void CountSplitter::list_genes(const GeneMaps& shared) {
  std::vector<std::string> first_names(shared.num_columns());  // as samples may name the shared genes differently
  std::map<std::pair<std::string, int>, SmallIndex> places;    // a name that a sample repeats stays several genes
  for (std::size_t s = 0; s < tissue_.samples().size(); ++s) {
    std::vector<std::string> names = genes_of(tissue_.samples()[s].spots).lists[0];
    const GeneMap map = shared.of_file(s);
    for (std::size_t g = 0; g < names.size(); ++g) {
      if (map.columns[g] < 0) continue;
      std::string& first = first_names[map.columns[g]];
      if (first.empty()) first = names[g];
      if (s > 0) names[g] = first;
    }
    std::unordered_map<std::string, int> uses;
    std::vector<SmallIndex> columns;
    for (const std::string& name : names) {
      if (name.empty()) {
        columns.push_back(GeneMap::ignored);
        continue;
      }
      const auto [entry, added] = places.try_emplace({name, uses[name]++}, static_cast<SmallIndex>(genes_.size()));
      if (added) genes_.push_back(name);
      columns.push_back(entry->second);
    }
    const bool as_before = !columns_.empty() && *columns_.back() == columns;
    columns_.push_back(as_before ? columns_.back()
                                 : std::make_shared<const std::vector<SmallIndex>>(std::move(columns)));
  }
}

void CountSplitter::read(const std::vector<Index>& rows, Counts& counts) const {
  counts.rows.num_columns = std::ssize(genes_);
  tissue_.read_counts(
      rows,
      [&](std::size_t sample) {
        return GeneMap{*columns_[sample], std::ssize(genes_)};
      },
      counts);
}

void CountSplitter::read_all(const std::function<void(Index, const SparseRows&)>& visit) const {
  const Range own = tissue_.layout().own();
  Counts counts;
  for_each_piece(own, tissue_.rows_holding(read_entries), [&](Range rows) {
    read(indices_of(rows), counts);
    visit(rows.begin - own.begin, counts.rows);
  });
}

// Poisson regression on the fractions, by EM.
void CountSplitter::fit_rates(const std::vector<char>& known) {
  const Layout& layout = tissue_.layout();
  const Index types = rna_.columns;
  double entries = 0;
  for (const Sample& sample : tissue_.samples()) entries += sample.spots.matrix.entries;
  const auto stride = static_cast<Index>(1 + entries / fitted_entries);
  std::vector<Index> rows = indices_of(layout.own());
  const Index first = layout.own().begin;
  std::erase_if(rows, [&](Index row) { return row / run_rows % stride != 0 || std::isnan(rna_(row - first, 0)); });
  Counts counts;
  layout.comm().together([&] { read(rows, counts); });
  ExactSums exposure(1, types, units);
  for (std::size_t i = 0; i < rows.size(); ++i) exposure.add_scaled(0, 0, counts.totals[i], rna_.row(rows[i] - first));
  exposure.add_up(layout.comm());
  const std::vector<double> exposures = exposure.table().values;
  const double all_exposure = std::accumulate(exposures.begin(), exposures.end(), 1.0);
  for (Index i = 0; i < rna_.rows; ++i) {  // a spot without fractions may still have counts of other genes
    if (!std::isnan(rna_(i, 0))) continue;
    for (Index k = 0; k < types; ++k) rna_(i, k) = static_cast<Real>((exposures[k] + 1) / all_exposure);
  }

  drop_genes(counts.rows, known);
  const std::vector<Real> units_of_gene = choose_units(layout.comm(), counts.rows);
  std::vector<std::int32_t> own_sums(rates_.values.size());
  std::vector<Index> sums;
  for (int step = 0; step < fitting_steps; ++step) {
    std::ranges::fill(own_sums, 0);
    run_host_tasks(host_threads(), [&](Index task) {
      const Range genes = even_part(rates_.rows, host_threads(), task);
      SpotSharer sharer(rates_);
      for (Index i = 0; i < std::ssize(rows); ++i) {
        sharer.set_spot(rna_.row(rows[i] - first), counts.rows, entries_within(counts.rows, i, genes));
        sharer.add_shares(units_of_gene, own_sums);
      }
    });
    sums.assign(own_sums.begin(), own_sums.end());
    layout.comm().add_up(sums);
    for (Index g = 0; g < rates_.rows; ++g) {
      if (known[g] != 0) continue;
      const double unit = 1.0 / units_of_gene[g];
      const auto taken = [&](Index k) { return unit * static_cast<double>(sums[g * rates_.columns + k]); };
      double total = prior_counts;
      for (Index k = 0; k < types; ++k) total += taken(k);
      total /= all_exposure;
      for (Index k = 0; k < types; ++k)
        rates_(g, k) = static_cast<Real>((taken(k) + prior_counts) / (total * exposures[k] + prior_counts));
    }
  }
}

std::vector<Index> CountSplitter::count_parts() const {
  std::vector<Index> entries(rna_.columns);
  read_all([&](Index first, const SparseRows& counts) {
    std::vector<std::vector<std::int32_t>> by_task(host_threads());
    run_host_tasks(host_threads(), [&](Index task) {
      SpotSharer sharer(rates_);
      by_task[task].resize(rates_.columns);
      for (const Index i : indices_of(even_part(counts.rows(), host_threads(), task))) {
        sharer.set_spot(rna_.row(first + i), counts, counts.entries(i));
        sharer.count_parts(by_task[task]);
      }
    });
    for (const auto& some : by_task)
      std::transform(entries.begin(), entries.end(), some.begin(), entries.begin(), std::plus());
  });
  return entries;
}

void CountSplitter::split(Range types, const std::function<void(Index, const std::vector<SparseRows>&)>& take) const {
  std::vector held(types.size(), SparseRows(rates_.rows));
  std::vector by_task(host_threads(), held);
  read_all([&](Index first, const SparseRows& counts) {
    for_each_piece({0, counts.rows()}, tissue_.rows_holding(piece_entries), [&](Range rows) {
      run_host_tasks(host_threads(), [&](Index task) {
        SpotSharer sharer(rates_);
        for (SparseRows& part : by_task[task]) part.offsets.resize(1);
        const Range own = even_part(rows.size(), host_threads(), task);
        for (Index i = rows.begin + own.begin; i < rows.begin + own.end; ++i) {
          sharer.set_spot(rna_.row(first + i), counts, counts.entries(i));
          sharer.add_parts(types, by_task[task]);
        }
      });
      run_host_tasks(types.size(), [&](Index n) {
        for (const std::vector<SparseRows>& parts : by_task) held[n].append(parts[n]);
      });
      double entries = 0;
      for (const SparseRows& part : held) entries += static_cast<double>(part.offsets.back() + part.rows());
      if (entries < held_entries && first + rows.end < rna_.rows) return;
      take(first + rows.end - held[0].rows(), held);
      for (SparseRows& part : held) part.clear();
    });
  });
}

SplitCounts CountSplitter::split_all() const {
  SplitCounts all{genes_, std::vector(rna_.columns, SparseRows(rates_.rows))};
  tissue_.layout().comm().together([&] {
    split({0, rna_.columns}, [&](Index first_row, const std::vector<SparseRows>& parts) {
      if (first_row == 0) {  // room that stays unused takes no memory, where growing would copy
        Index entries = 0;
        for (const SparseRows& part : parts) entries += 2 * part.offsets.back();
        for (SparseRows& whole : all.by_type) whole.reserve(entries / parts[0].rows() * rna_.rows / rna_.columns);
      }
      run_host_tasks(rna_.columns, [&](Index k) { all.by_type[k].append(parts[k]); });
    });
  });
  return all;
}

}  // namespace spotwise
