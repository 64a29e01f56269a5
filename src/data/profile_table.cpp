#include "data/profile_table.hpp"

#include <set>

#include "base/eigen_views.hpp"
#include "base/error.hpp"
#include "base/parallel/layout.hpp"
#include "base/random.hpp"
#include "data/labels.hpp"
#include "data/match_genes.hpp"
#include "data/names.hpp"

namespace spotwise {
namespace {

using Eigen::ArrayXd;
using Eigen::ArrayXXd;

constexpr int cell_bits = 8;
constexpr Index stand_in_cells = 1 << cell_bits;

Index most_shared(const GeneNames& genes, const std::vector<GeneNames>& tissue) {
  return std::ranges::max(transformed(tissue, [&](const GeneNames& other) { return count_shared(genes, other); }));
}

DoubleTable as_table(const ArrayXXd& values) {
  DoubleTable table(values.rows(), values.cols());
  as_matrix(table) = values;
  return table;
}

void keep_columns(Profiles& table, const std::vector<Index>& columns) {
  table.types = transformed(columns, [&](Index j) { return table.types[j]; });
  table.means = as_table(matrix_of_columns(table.means, columns));
}

void keep_means_of_cell2location(Profiles& table, RunLog& log) {
  constexpr std::string_view prefix = "means_per_cluster_mu_fg_";
  std::vector<Index> columns = indices_of({0, std::ssize(table.types)});
  std::erase_if(columns, [&](Index j) { return !table.types[j].starts_with(prefix); });
  if (columns.empty()) return;
  keep_columns(table, columns);
  for (std::string& type : table.types) type.erase(0, prefix.size());
  log.record(fmt::format("{}: its columns '{}...' are the profiles", table.genes.source, prefix));
}

/// Such as Entrez's, or row numbers: whole numbers that never repeat, beside means that are not whole or far smaller.
void set_aside_numbers_of_genes(Profiles& table, RunLog& log) {
  constexpr Index fewest_genes = 20;
  constexpr double most_excess = 20;
  const ArrayXXd means = to_matrix(table.means);
  const ArrayXd sums = means.colwise().sum();
  const bool all_whole = (means == means.round()).all();
  std::vector<Index> columns = indices_of({0, means.cols()});
  std::erase_if(columns, [&](Index j) {
    const auto column = means.col(j);
    if (means.rows() < fewest_genes || !(column == column.round()).all() ||
        std::ssize(std::set(column.begin(), column.end())) < means.rows() ||
        (all_whole && sums(j) < most_excess * median({sums.begin(), sums.end()})))
      return false;
    log.record(
        fmt::format("{}: the column '{}' numbers the genes, and is no type", table.genes.source, table.types[j]));
    return true;
  });
  keep_columns(table, columns);
}

double log_spread(const ArrayXd& values) { return std::sqrt((values.log() - values.log().mean()).square().mean()); }

bool has_equal_sums(const ArrayXXd& means) { return log_spread(means.colwise().sum()) < 0.005; }

/// Logs flatten the highest genes: each type's highest is about the others', and not far above its own next few.
bool looks_like_logs(ArrayXXd means) {
  constexpr double highest_log = 22;  // of a million, to the base 2
  constexpr double steepest_drop = 3;
  constexpr double least_unevenness = 0.13;  // real means have 0.17 and more, and logs of CP10k under 0.1
  const ArrayXd highest = means.colwise().maxCoeff();
  if (highest.maxCoeff() > highest_log || highest.maxCoeff() < 1 || has_equal_sums(means)) return false;
  const Index lower = std::min<Index>(9, means.rows() / 3);
  for (auto column : means.colwise())
    std::nth_element(column.begin(), column.begin() + lower, column.end(), std::greater());
  const double log_drop = (highest / means.row(lower).transpose()).log().mean();
  return log_drop < std::log(steepest_drop) && log_drop * log_spread(highest) < least_unevenness;
}

void check_means(const Profiles& table) {
  const std::string& source = table.genes.source;
  constexpr auto advice = "give each type's mean counts, or CPM or TPM, without logarithms or scaling";
  if (table.types.size() < 2)
    refuse("{} has {} column(s) of numbers; it needs one for each of two types or more", source, table.types.size());
  if (std::ssize(table.types) > most_types)
    refuse("{} has {} types, and the limit is {}", source, table.types.size(), most_types);
  std::set<std::string> seen;
  for (Index k = 0; const std::string& type : table.types) {
    if (name_key(type).empty()) refuse("{} has a column without a name", source);
    if (!seen.insert(name_key(type)).second) refuse("{} has two columns named '{}'", source, type);
    double sum = 0;
    for (Index g = 0; g < table.means.rows; sum += table.means(g++, k)) {
      const double value = table.means(g, k);
      const std::string& gene = table.genes.lists[0][g];
      if (!(value < 1e15)) refuse("{}: '{}' has no usable value for '{}'", source, type, gene);
      if (value < 0)
        refuse("{}: '{}' has {:g} for '{}', so these are logs or scaled values; {}", source, type, value, gene, advice);
    }
    if (sum == 0) refuse("{}: '{}' is zero for every gene", source, type);
    ++k;
  }
  if (const ArrayXXd means = to_matrix(table.means); looks_like_logs(means))
    refuse("{} looks like log values, as no type's highest is far from {:.1f}; {}", source,
           means.colwise().maxCoeff().mean(), advice);
}

/// Types × genes. Means in another unit than a cell's counts get a usual depth.
Table in_counts(const Profiles& profiles) {
  const ArrayXXd means = to_matrix(profiles.means);
  const double depth = std::exp(means.colwise().sum().log().mean());
  const double usual = std::min(5000.0, 10.0 * static_cast<double>(means.rows()));
  const bool of_cells = depth > 20 && depth < 20'000 && !has_equal_sums(means);
  Table counts(means.cols(), means.rows());
  as_matrix(counts) = (means.transpose() * (of_cells ? 1 : usual / depth)).cast<Real>();
  return counts;
}

/// A gene's draws in a type's cells come one from each equal part of its distribution, so they keep its mean.
void draw_cell(const Table& means, Index row, SparseRows& out) {
  const Index type = row / stand_in_cells;
  const Random random(0, Purpose::stand_in_cells, type);
  for (Index g = 0; g < means.columns; ++g) {
    const Real mean = means(type, g);
    const std::uint64_t bits = random.peek(g);
    const std::uint64_t part = ((bits >> (64 - cell_bits)) + (bits | 1) * row) % stand_in_cells;
    if (static_cast<Real>(static_cast<int>(part) + 1) < stand_in_cells * (1 - mean)) continue;  // surely zero
    const Real count = Random::poisson_from(part << (64 - cell_bits) | Random::mix(bits + row) >> cell_bits, mean);
    if (count > 0) out.add(g, count);
  }
  out.end_row();
}

}  // namespace

Profiles tidy_profiles(Profiles table, const std::vector<GeneNames>& tissue, RunLog& log) {
  const std::string source = table.genes.source;
  const auto fits = [&](const std::vector<std::string>& names) { return std::ssize(names) == table.means.rows; };
  if (table.means.rows == 0 || table.genes.lists.empty() || !std::ranges::all_of(table.genes.lists, fits) ||
      std::ssize(table.types) != table.means.columns)
    refuse("{} needs a named row for each gene, and a named column for each type", source);
  if (const GeneNames along{source, {table.types}}; most_shared(along, tissue) > most_shared(table.genes, tissue)) {
    table = {along, *std::ranges::max_element(table.genes.lists, {}, are_names),
             as_table(to_matrix(table.means).transpose())};
    log.record(source + ": its columns are the genes");
  }
  keep_means_of_cell2location(table, log);
  set_aside_numbers_of_genes(table, log);
  check_means(table);
  if (has_equal_sums(to_matrix(table.means)))
    log.record(source + ": all types add up to the same, so their cells' sizes are judged by the spots' depths alone");
  return table;
}

Reference stand_in_reference(const Communicator& comm, const Profiles& profiles, TypeOrigin origin) {
  const std::string& source = profiles.genes.source;
  const auto means = std::make_shared<const Table>(in_counts(profiles));
  CountMatrix matrix{source, "", stand_in_cells * means->rows, means->columns};
  matrix.entries = stand_in_cells * (1 - (-as_array(means->values)).exp()).cast<double>().sum();
  matrix.readers = [means](Range /*share*/, Index count) {
    return std::vector<RowReader>(count, [means](Range rows, SparseRows& out) {
      out.clear();
      for (Index row = rows.begin; row < rows.end; ++row) draw_cell(*means, row, out);
    });
  };
  // Not share_labels(), which would leave out a type that the user has named 'Unknown'.
  const Range share = Layout(comm, matrix.rows).own();
  Labels labels{source, {profiles.types, {}}, std::vector(means->rows, stand_in_cells), {}};
  for (Index row = share.begin; row < share.end; ++row)
    labels.own.codes.push_back(static_cast<SmallIndex>(row / stand_in_cells));
  for (Index k = 0; k < means->rows; ++k)
    labels.on_lower_ranks.push_back(std::clamp<Index>(share.begin - k * stand_in_cells, 0, stand_in_cells));
  Dataset cells = make_dataset(std::move(matrix), profiles.genes.lists[0]);
  cells.genes = profiles.genes;
  return {std::move(cells), std::move(labels), {}, origin};
}

}  // namespace spotwise
