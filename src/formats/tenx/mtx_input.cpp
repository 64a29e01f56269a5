#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>

#include "base/error.hpp"
#include "formats/readers.hpp"
#include "formats/row_sorter.hpp"
#include "formats/tenx/matrix_market.hpp"

namespace spotwise {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

fs::path find_list(const fs::path& matrix, const Names& kinds) {
  const std::string name = matrix.filename().string();
  const std::string prefix = name.substr(0, name.rfind("matrix") == std::string::npos ? 0 : name.rfind("matrix"));
  for (const std::string& start : {prefix, std::string()}) {
    for (const std::string& kind : kinds) {
      for (const char* ending : {".tsv", ".tsv.gz"}) {
        if (fs::path list = matrix.parent_path() / fmt::format("{}{}{}", start, kind, ending); exists(list))
          return list;
      }
    }
  }
  refuse("{} needs the list {}{}.tsv beside it, gzipped or not", matrix.string(), prefix, kinds[0]);
}

/// Calls `visit` with the fields of each line in `wanted`, and returns how many lines there are up to its end.
template <class Visit>
Index read_list(const fs::path& file, Range wanted, const Visit& visit) {
  LineReader lines(file);
  Index count = 0;
  Names fields;
  for (std::string_view line; count < wanted.end && lines.next(line);) {
    if (line.find_first_not_of(" \t") == std::string::npos || count++ < wanted.begin) continue;
    boost::split(fields, line, [](char letter) { return letter == '\t'; });
    for (std::string& field : fields) boost::trim_if(field, [](char letter) { return letter == '"' || letter == ' '; });
    visit(fields);
  }
  return count;
}

void check_length(const fs::path& list, Index found, const fs::path& matrix, Index needed, const char* axis) {
  if (found == needed) return;
  refuse("{} has {} lines, and {} has {} {}. A list has no header", list.string(), found, matrix.string(), needed,
         axis);
}

std::vector<Real> first_values(const fs::path& file) {
  MatrixMarketReader reader(file);
  std::vector<Real> values;
  for (MatrixMarketReader::Entry entry{}; values.size() < 1 << 20 && reader.next(entry);) values.push_back(entry.value);
  return values;
}

std::vector<RowReader> sort_share(const fs::path& file, bool cells_as_rows, Range share, Index count,
                                  const std::shared_ptr<SpillFile>& spill) {
  MatrixMarketReader reader(file);
  std::vector sorters{RowSorter(share, spill)};
  for (MatrixMarketReader::Entry entry{}; reader.next(entry);) {
    if (!cells_as_rows) std::swap(entry.row, entry.column);
    sorters[0].add(entry.row, static_cast<SmallIndex>(entry.column), entry.value);
  }
  return RowSorter::readers(std::move(sorters), count);
}

}  // namespace

Input open_mtx(const fs::path& matrix, const InputOptions& options, RunLog& log) {
  const MatrixMarketReader header(matrix);
  const auto [fewer, more] = std::ranges::minmax({header.rows(), header.columns()});
  check_shape({matrix.string(), "", more, fewer});
  const fs::path barcodes = find_list(matrix, {"barcodes"});
  const fs::path features = find_list(matrix, {"features", "genes"});
  Input input;
  input.format = "MTX";
  Names types;
  input.genes = {features.string(), {{}, {}}};
  const Index listed = read_list(features, {0, INT64_MAX}, [&](const Names& fields) {
    input.genes.lists[0].push_back(fields[fields.size() > 1 ? 1 : 0]);
    input.genes.lists[1].push_back(fields[0]);
    types.push_back(fields.size() > 2 && !fields[2].empty() ? fields[2] : "Gene Expression");
  });
  const Index cells = read_list(barcodes, {INT64_MAX, INT64_MAX}, [](const Names&) {});
  const bool cells_as_rows = listed != cells && header.rows() == cells && header.columns() == listed;
  if (cells_as_rows) {
    log.record(matrix.string() + ": read with cells as rows, as the lists' lengths show");
  } else {
    check_length(features, listed, matrix, header.rows(), "rows");
    check_length(barcodes, cells, matrix, header.columns(), "columns");
  }
  input.matrix = {matrix.string(),
                  matrix.filename().string(),
                  cells,
                  listed,
                  static_cast<double>(header.entries()),
                  [=, spill = options.spill](Range share, Index count) {
                    return sort_share(matrix, cells_as_rows, share, count, spill);
                  }};
  check_shape(input.matrix);
  survey_values(input.matrix, first_values(matrix));
  keep_gene_expression(types, input.genes, log);
  input.read_names = [=](Range rows) {
    Names names;
    read_list(barcodes, rows, [&](const Names& fields) { names.push_back(fields[0]); });
    return names;
  };
  return input;
}

}  // namespace spotwise
