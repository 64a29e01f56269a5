#include "formats/output/spot_tables.hpp"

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

/// After a spot's name and slice, `append` adds the rest of its line, which is `length_of` it long.
template <class Length, class Append>
std::unique_ptr<SharedFile> write_table(const TissueReader& tissue, const StagedFile& staged, const std::string& header,
                                        const Length& length_of, const Append& append,
                                        const std::function<void()>& other_writes) {
  const Layout& layout = tissue.layout();
  const std::vector<Spot>& spots = tissue.own_spots();
  const Names names = read_own_names(tissue);
  const Names slices = as_fields(tissue.slices());
  const std::vector<Index> starts = place_pieces(layout, [&](Range rows) {
    Index bytes = 0;
    for (Index i = rows.begin; i < rows.end; ++i)
      bytes += std::ssize(csv_field(names[i])) + std::ssize(slices[spots[i].slice]) + length_of(i);
    return bytes;
  });
  const auto format = [&](Range rows) {
    const Index piece = rows.begin / rows_per_task;
    std::string text;
    text.reserve(starts[piece + 1] - starts[piece]);
    for (Index i = rows.begin; i < rows.end; ++i)
      append(i, text.append(csv_field(names[i])).append(slices[spots[i].slice]));
    return text;
  };
  auto file = open_shared_file(layout.comm(), staged);
  layout.comm().on_root([&] { file->write(0, header); });
  layout.comm().together([&] {
    const bool others_first = layout.comm().rank() % 2 == 0;
    if (others_first) other_writes();
    make_and_write(layout, format, [&](Range rows, const std::string& text) {
      file->write(std::ssize(header) + starts[rows.begin / rows_per_task], text);
    });
    if (!others_first) other_writes();
  });
  return file;
}

}  // namespace

std::unique_ptr<SharedFile> write_fractions_csv(const TissueReader& tissue, const Fractions& fractions,
                                                const StagedFile& staged, const std::function<void()>& other_writes) {
  return write_table(
      tissue, staged, proportions_header(fractions.types),
      [&](Index i) { return fractions_length(fractions.values.row(i)); },
      [&](Index i, std::string& text) { append_fractions(fractions.values.row(i), text); }, other_writes);
}

std::unique_ptr<SharedFile> write_columns_csv(const TissueReader& tissue, std::span<const Output> columns,
                                              const StagedFile& staged) {
  std::string header = "spot,slice";
  std::vector<Names> levels;
  for (const Output& column : columns) {
    header += ',' + csv_field(column.name);
    const auto* factor = std::get_if<Factor>(&column.values);
    levels.push_back(factor != nullptr ? as_fields(factor->levels) : Names());
  }
  const auto format = [&](Index i) {
    fmt::memory_buffer line;
    for (std::size_t c = 0; c < columns.size(); ++c) {
      if (const auto* factor = std::get_if<Factor>(&columns[c].values)) {
        line.append(factor->codes[i] < 0 ? std::string_view(",") : levels[c][factor->codes[i]]);
      } else {
        fmt::format_to(fmt::appender(line), ",{:.4f}", std::get<std::vector<Real>>(columns[c].values)[i]);
      }
    }
    line.push_back('\n');
    return line;
  };
  return write_table(
      tissue, staged, header + '\n', [&](Index i) { return std::ssize(format(i)); },
      [&](Index i, std::string& text) {
        const fmt::memory_buffer line = format(i);
        text.append(line.data(), line.size());
      },
      [] {});
}

}  // namespace spotwise
