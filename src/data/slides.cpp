#include "data/slides.hpp"

#include <fmt/format.h>

#include <map>
#include <set>
#include <unordered_set>

#include "base/error.hpp"
#include "formats/text/table_reader.hpp"

namespace spotwise {
namespace {

using Names = std::vector<std::string>;
using FactorReader = std::function<Factor(Range)>;

/// As squidpy, SpatialExperiment, anndata and Seurat name it, and as people do.
constexpr std::array slide_columns{"library_id", "slice_id", "section",   "section_id", "slide",      "slide_id",
                                   "library",    "sample",   "sample_id", "Sample",     "orig.ident", "batch"};

/// Judges by runs of rows in a few places, and by the categories that a column declares. A column with another value in
/// most rows names the spots.
bool has_several(const FactorReader& read, Index rows, Index places) {
  constexpr Index run = 64;
  std::set<std::string> declared;
  std::set<std::string> seen;
  for (Index place = 0; place < places; ++place) {
    const Index first = std::max<Index>(0, rows - run) * place / (places - 1);
    const Factor factor = read({first, std::min(rows, first + run)});
    declared.insert(factor.levels.begin(), factor.levels.end());
    for (const SmallIndex code : factor.codes) seen.insert(factor.levels[code]);
  }
  declared.erase("");
  return declared.size() > 1 && 2 * std::ssize(seen) <= std::min(rows, places * run);
}

/// What is left of a Visium or Visium HD barcode without the spot: 2 of AAACAAGTATCTCCCA-2. Empty for other names.
std::string slide_of(std::string name) {
  constexpr std::size_t bases = 16;
  constexpr std::size_t bin_letters = sizeof("s_008um_00000_00000") - 1;
  if (const std::size_t bin = name.find("um_"); bin != std::string::npos && bin >= 5 && name[bin - 5] == 's') {
    name.erase(bin - 5, bin_letters);
  } else {
    std::size_t start = 0;
    for (std::size_t end = 0; end - start < bases; ++end) {
      if (end == name.size()) return "";
      if (std::string_view("ACGT").find(name[end]) == std::string::npos) start = end + 1;
    }
    name.erase(start, name.find_first_not_of("ACGT", start) - start);
  }
  return name.substr(std::min(name.size(), name.find_first_not_of("-_")));
}

/// Slides that were joined without a mark share barcodes, or have some with a further -1 to make them unique. Visium
/// has under 15,000 spots on a slide, so the first rows show that.
void refuse_lost_slides(const Input& input) {
  const Names names = input.read_names({0, std::min<Index>(input.matrix.rows, 30'000)});
  std::unordered_set<std::string_view> seen;
  for (const std::string_view name : names) {
    if (seen.insert(name).second && !(name.ends_with("-1-1") && seen.contains(name.substr(0, name.size() - 2))))
      continue;
    refuse(
        "{} has the barcode of '{}' twice, so it holds several slides, and nothing says which spot is on which. Add a "
        "column 'library_id', name one with --slice-key, or give each slide as an input of its own",
        input.path, name);
  }
}

/// `spaceranger aggr` numbers the libraries in the order of this table.
std::map<std::string, std::string> read_aggregation(const std::filesystem::path& matrix) {
  std::map<std::string, std::string> names;
  for (const auto& file : {matrix.parent_path() / "aggregation.csv", matrix.parent_path() / "../aggregation.csv"}) {
    if (!names.empty() || !is_regular_file(file)) continue;
    TableReader table(file);
    const auto column = table.find("library_id");
    for (int number = 1; column && table.next(); ++number) names[std::to_string(number)] = table.row()[*column];
  }
  return names;
}

}  // namespace

void find_slides(Input& input, RunLog& log) {
  const Index rows = input.matrix.rows;
  if (input.obs) {
    const Frame obs = input.obs();
    if (obs.has("slice")) return;
    for (const char* name : slide_columns) {
      if (!obs.has(name) || !has_several([&](Range part) { return obs.column(name).read_factor(part); }, rows, 16))
        continue;
      input.read_slides = [open = input.obs, name](Range part) { return open().column(name).read_factor(part); };
      return log.record(fmt::format("{}: the column '{}' gives the slices", input.path, name));
    }
  }
  const auto by_barcode = [read_names = input.read_names](const std::map<std::string, std::string>& libraries) {
    return [=](Range part) {
      Factor slides;
      LevelCoder coder(slides);
      for (const std::string& name : read_names(part)) slides.codes.push_back(coder(slide_of(name)));
      for (std::string& level : slides.levels) level = libraries.contains(level) ? libraries.at(level) : level;
      return slides;
    };
  };
  if (input.obs && !slide_of(input.read_names({0, 1})[0]).empty()) refuse_lost_slides(input);
  if (!has_several(by_barcode({}), rows, 2)) return;
  input.read_slides = by_barcode(read_aggregation(input.matrix_file));
  log.record(input.path + ": the barcodes' endings give the slices");
}

}  // namespace spotwise
