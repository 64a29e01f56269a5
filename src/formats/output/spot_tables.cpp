#include "formats/output/spot_tables.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

#include "formats/output/row_pieces.hpp"
#include "formats/text/csv.hpp"

namespace spotwise {
namespace {

using Names = std::vector<std::string>;

/// Each behind its comma.
Names as_fields(Names names) {
  for (std::string& name : names) name = ',' + csv_field(name);
  return names;
}

}  // namespace

SpotTable::SpotTable(const TissueReader& tissue, const SpotNames& names, const StagedFile& staged,
                     const std::string& header, const std::function<Index(Index row)>& length_of)
    : tissue_(tissue),
      names_(names),
      slices_(as_fields(tissue.slices())),
      file_(open_shared_file(tissue.layout().comm(), staged)) {
  const Layout& layout = tissue.layout();
  const bool is_last = layout.own().end == layout.total_rows();
  const auto measure = [&](Range rows) {
    Index bytes = 0;
    if (!is_last) bytes += std::ssize(format(rows, [&](Index row, std::string&) { bytes += length_of(row); }));
    return bytes;
  };
  offset_ = std::ssize(header) + place_pieces(layout, measure)[0];
  layout.comm().on_root([&] { file_->write(0, header); });
}

std::string SpotTable::format(Range rows, const std::function<void(Index, std::string&)>& append) const {
  const NameList barcodes = names_.barcodes(rows);
  std::string text;
  for (Index i = rows.begin; i < rows.end; ++i) {
    append_csv_field(barcodes.names[i - rows.begin], text);
    append(i, text.append(slices_[tissue_.own_spots()[i].slice]));
    if (i == rows.begin) text.reserve(text.size() * rows.size() * 9 / 8);
  }
  return text;
}

void SpotTable::write(Range rows, const std::function<void(Index row, std::string& text)>& append) {
  make_and_write(
      rows, [&](Range some) { return format(some, append); },
      [&](Range /*some*/, const std::string& text) {
        file_->write(offset_, text);
        offset_ += std::ssize(text);
      });
}

SpotTable write_columns_csv(const TissueReader& tissue, const SpotNames& names, std::span<const Output> columns,
                            const StagedFile& staged) {
  std::string header = "spot,slice";
  std::vector<Names> levels;
  for (const Output& column : columns) {
    header += ',' + csv_field(column.name);
    const auto* factor = std::get_if<Factor>(&column.values);
    levels.push_back(factor != nullptr ? as_fields(factor->levels) : Names());
  }
  const auto append = [&](Index i, std::string& text) {
    for (std::size_t c = 0; c < columns.size(); ++c) {
      if (const auto* factor = std::get_if<Factor>(&columns[c].values)) {
        text.append(factor->codes[i] < 0 ? std::string_view(",") : levels[c][factor->codes[i]]);
      } else {
        const Real number = std::get<std::vector<Real>>(columns[c].values)[i];
        text.append(std::isnan(number) ? "," : fmt::format(FMT_COMPILE(",{:.4f}"), number));
      }
    }
    text.push_back('\n');
  };
  SpotTable table(tissue, names, staged, header + '\n', [&](Index i) {
    std::string rest;
    append(i, rest);
    return std::ssize(rest);
  });
  tissue.layout().comm().together([&] { table.write({0, tissue.layout().own_rows()}, append); });
  return table;
}

}  // namespace spotwise
