#include "spotwise/io/given_proportions.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "spotwise/core/error.hpp"
#include "spotwise/io/csv.hpp"
#include "spotwise/io/proportion_reader.hpp"
#include "spotwise/parallel/any_repeat.hpp"

namespace spotwise {
namespace {

/// Sets `types` to the table's, as the reference spells and orders them, and returns where each column goes.
std::vector<Index> match_types(const ProportionReader& table, const std::string& file,
                               const std::vector<std::string>& known, std::vector<std::string>& types) {
  std::ranges::copy_if(known, std::back_inserter(types), [&](const std::string& type) {
    return std::ranges::count(table.types(), guard_formula(type)) > 0;
  });
  std::vector<Index> places;
  for (const std::string& column : table.types()) {
    places.push_back(std::ranges::find(types, column, guard_formula) - types.begin());
    if (places.back() == std::ssize(types))
      refuse("{} has a column '{}', which is no cell type of the reference", file, column);
  }
  if (types.size() < 2) refuse("{} needs at least two cell types", file);
  return places;
}

}  // namespace

Estimates read_given_proportions(const std::filesystem::path& file, const Tissue& tissue,
                                 const std::vector<std::string>& known_types, RunLog& log) {
  log.begin("proportions");
  const Layout& layout = tissue.layout();
  const Communicator& comm = layout.comm();
  Estimates estimates;
  Index found = 0;
  std::vector<std::uint64_t> used_rows;
  std::string example;
  comm.together([&] {
    ProportionReader table(file);
    const std::vector<Index> places = match_types(table, file.string(), known_types, estimates.types);
    estimates.fractions = Table(layout.own_rows(), std::ssize(places), NAN);
    const std::vector<std::string> names = tissue.read_names(layout.own());
    std::unordered_multimap<std::string, Index> spots;
    for (Index i = 0; i < layout.own_rows(); ++i) {
      const std::string slice = guard_formula(tissue.slices()[tissue.own_spots()[i].slice]);
      spots.emplace(slice + ':' + (table.has_slices() ? guard_formula(names[i]) : names[i]), i);
      if (!table.has_slices()) spots.emplace(guard_formula(names[i]), i);
    }
    for (std::uint64_t row = 0; table.next(); ++row) {
      const std::string key = table.has_slices() ? table.slice() + ':' + table.spot() : table.spot();
      if (row == 0) example = key;
      const Real total = std::accumulate(table.values().begin(), table.values().end(), Real{0});
      for (auto [spot, last] = spots.equal_range(key); spot != last; ++spot, ++found) {
        Real* fractions = &estimates.fractions(spot->second, 0);
        if (!std::isnan(fractions[0])) refuse("{} has two rows for the spot '{}'", file.string(), key);
        for (std::size_t k = 0; k < places.size(); ++k) fractions[places[k]] = table.values()[k] / total;
        used_rows.push_back(row);
      }
    }
  });
  if (any_repeat(comm, std::move(used_rows))) {
    refuse("{} names spots by barcodes that several have; add a column 'slice', with names such as '{}'", file.string(),
           tissue.slices()[0]);
  }
  const Index missing = layout.total_rows() - comm.sum(found);
  if (2 * missing > layout.total_rows()) {
    refuse("{} has no row for most spots: it has '{}', and the tissue has '{}' in slice '{}'", file.string(), example,
           tissue.read_names({0, 1})[0], tissue.slices()[0]);
  }
  if (missing > 0) log.warn(fmt::format("{} spots have no row in {}, and are left out", missing, file.string()));
  return estimates;
}

}  // namespace spotwise
