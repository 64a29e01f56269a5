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
std::unique_ptr<SharedFile> write_table(const TissueReader& tissue, const std::filesystem::path& path,
                                        const std::string& header, const Length& length_of, const Append& append,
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
  auto file = open_shared_file(layout.comm(), path);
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
                                                const std::filesystem::path& path,
                                                const std::function<void()>& other_writes) {
  return write_table(
      tissue, path, proportions_header(fractions.types),
      [&](Index i) { return fractions_length(fractions.values.row(i)); },
      [&](Index i, std::string& text) { append_fractions(fractions.values.row(i), text); }, other_writes);
}

std::unique_ptr<SharedFile> write_labels_csv(const TissueReader& tissue, const CellLabels& labels,
                                             const std::filesystem::path& path) {
  const Names classes = as_fields(labels.classes.levels);
  const Names firsts = as_fields(labels.first_types.levels);
  const Names seconds = as_fields(labels.second_types.levels);
  const auto format = [&](Index i) {
    const SmallIndex second = labels.second_types.codes[i];
    return fmt::format("{}{}{},{:.4f}\n", classes[labels.classes.codes[i]], firsts[labels.first_types.codes[i]],
                       second < 0 ? "," : seconds[second], labels.probabilities[i]);
  };
  return write_table(
      tissue, path, "spot,slice,class,first_type,second_type,probability\n",
      [&](Index i) { return std::ssize(format(i)); }, [&](Index i, std::string& text) { text += format(i); }, [] {});
}

}  // namespace spotwise
