#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.hpp"
#include "formats/readers.hpp"
#include "formats/text/line_reader.hpp"
#include "formats/text/table_reader.hpp"

namespace spotwise {
namespace {

bool non_negative(Real value) { return value >= 0 && std::isfinite(value); }

std::vector<Input> open_file(const std::filesystem::path& file, const std::string& layer, RunLog& log) {
  if (Hdf5Node::is_hdf5(file)) {
    const Hdf5Node root = Hdf5Node::open(file);
    if (root.has("obs")) return {open_h5ad(root, layer, log)};
    std::vector<Input> genomes = open_10x_h5(root, log);
    if (genomes.empty()) {
      refuse("{} is an HDF5 file with '{}', where h5ad has 'obs' and 10x has 'matrix'; convert it to h5ad",
             file.string(), fmt::join(root.members(), "', '"));
    }
    return genomes;
  }
  LineReader lines(file);
  std::string_view first;
  if (lines.next(first) && lower_case(std::string(first.substr(0, 14))) == "%%matrixmarket")
    return {open_mtx(file, log)};
  return open_text_matrix(file);
}

/// Twenty times a row's mean total, which is estimated without the largest values.
Real find_absurd_count(const CountMatrix& matrix) {
  constexpr double rows_worth = 20;
  constexpr double least = 1000;
  std::vector<Real> values = matrix.probe();
  std::erase_if(values, [](Real value) { return !non_negative(value); });
  const Index kept = std::ssize(values) - std::max<Index>(5, std::ssize(values) / 1000);
  if (kept <= 0) return HUGE_VALF;
  std::ranges::nth_element(values, values.begin() + kept);
  const double mean = std::accumulate(values.begin(), values.begin() + kept, 0.0) / static_cast<double>(kept);
  return static_cast<Real>(std::max(least, rows_worth * mean * matrix.entries / static_cast<double>(matrix.rows)));
}

}  // namespace

bool seems_whole(const CountMatrix& matrix) {
  return std::ranges::all_of(matrix.probe(),
                             [](Real value) { return non_negative(value) && value == std::floor(value); });
}

void judge_fractional(const CountMatrix& matrix, RunLog& log) {
  const std::vector<Real> values = matrix.probe();
  constexpr auto advice = "give raw counts, with --layer if they are in a layer";
  if (const auto bad = std::ranges::find_if_not(values, non_negative); bad != values.end()) {
    refuse("{} holds {}, which is {}; {}", matrix.where, *bad, std::isfinite(*bad) ? "negative" : "not finite", advice);
  }
  if (std::ranges::max(values) < 20)
    refuse("{} looks log-normalised (fractions, all under 20); {}", matrix.where, advice);
  log.warn(matrix.where + " holds values that are not whole numbers; raw counts give better results");
}

std::vector<Input> open_input(const std::filesystem::path& path, const std::string& layer, RunLog& log) {
  std::error_code unreachable;  // which the reader reports
  const std::filesystem::path file = is_directory(path, unreachable) ? find_matrix(path, log) : path;
  std::vector<Input> readings = open_file(file, layer, log);
  if (!readings[0].obs && !seems_whole(readings[0].matrix)) judge_fractional(readings[0].matrix, log);
  for (Input& input : readings) {
    input.path = input.genes.file = path.string();
    input.files.push_back(input.matrix_file = file);
    input.matrix.absurd_count = find_absurd_count(input.matrix);
    if (!input.obs) add_ranger_positions(file, input, log);
    if (!input.read_positions) add_grid_positions(input, log);
  }
  return readings;
}

GeneNames read_genes(const Input& input, const std::string& layer) {
  if (!input.genes.lists.empty()) return input.genes;
  RunLog said_already;
  for (Input& reading : open_input(input.path, layer, said_already)) {
    if (reading.matrix.name == input.matrix.name) return std::move(reading.genes);
  }
  refuse("{} has changed while it was being read", input.path);
}

Input choose_reading(std::vector<Input> readings, const std::function<Index(const Input&)>& score, const char* shared,
                     RunLog& log) {
  if (readings.size() == 1) return std::move(readings[0]);
  std::vector<Index> scores(readings.size());
  std::ranges::transform(readings, scores.begin(), score);
  const auto best = std::ranges::max_element(scores);
  std::vector<std::string> tied;
  for (std::size_t i = 0; i < readings.size(); ++i) {
    if (scores[i] == *best) tied.push_back(readings[i].matrix.name);
  }
  if (*best > 0 && tied.size() > 1) {
    refuse("{} can be read as '{}', which match equally well ({} {}); save it so that only one does", readings[0].path,
           fmt::join(tied, "' or '"), *best, shared);
  }
  log.record(fmt::format("{}: read as '{}', with {} {}", readings[0].path, tied[0], *best, shared));
  return std::move(readings[best - scores.begin()]);
}

}  // namespace spotwise
