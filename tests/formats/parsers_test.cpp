// Seeded round trips: whatever is written in any dialect reads back the same.
#include <fmt/format.h>
#include <unistd.h>
#include <zlib.h>

#include <fstream>
#include <map>
#include <set>

#include "data/annotated_data.hpp"
#include "formats/row_sorter.hpp"
#include "formats/tenx/matrix_market.hpp"
#include "formats/tenx/mtx_list.hpp"
#include "formats/text/csv.hpp"
#include "formats/text/field_splitter.hpp"
#include "formats/text/rows_by_name.hpp"
#include "formats/text/table_reader.hpp"
#include "support.hpp"

namespace spotwise::test {
namespace {

class Dice {
 public:
  explicit Dice(unsigned seed) : random_(seed) {}

  Index below(Index n) { return static_cast<Index>(random_() % n); }
  bool coin() { return below(2) == 0; }
  std::string pick(const std::vector<std::string>& options) { return options[below(std::ssize(options))]; }

 private:
  std::mt19937 random_;
};

struct TextFile {
  std::filesystem::path path = testing::TempDir() + "spotwise-parsers-" + std::to_string(getpid());

  TextFile(const std::string& text, bool compressed) {
    gzFile file = gzopen(path.c_str(), compressed ? "wb" : "wbT");
    gzwrite(file, text.data(), text.size());
    gzclose(file);
  }
  ~TextFile() { unlink(path.c_str()); }
  TextFile(const TextFile&) = delete;
  TextFile& operator=(const TextFile&) = delete;
};

TEST(FieldSplitter, TakesQuotesThatEndNoFieldAsText) {
  const TextFile file("a,b,c\n \"5\" disk\" ,6\" disk,\"say \"\"x\"\", y\"\n\"two\n\nlines\",\"\",\n", false);
  FieldSplitter splitter(file.path, false, false);
  const std::vector<std::vector<std::string>> rows{
      {"a", "b", "c"}, {"5\" disk", "6\" disk", "say \"x\", y"}, {"two\n\nlines", "", ""}};
  Index line = 0;
  std::vector<std::string> fields;
  for (const auto& row : rows) {
    ASSERT_TRUE(splitter.next(line, fields));
    EXPECT_EQ(fields, row);
  }
  EXPECT_FALSE(splitter.next(line, fields));
}

TEST(TableReader, ReadsBackAnyDialect) {
  for (unsigned seed = 0; seed < 400; ++seed) {
    Dice dice(seed);
    const std::string delimiter = dice.pick({",", ";", "\t"});
    const std::string ending = dice.pick({"\n", "\r\n", "\r"});
    const bool decimal_comma = delimiter != "," && dice.coin();
    const std::string between = dice.coin() ? delimiter : " " + delimiter + " ";
    const auto name = [&] {
      return "n" + dice.pick({"007", "a b", "x,y", "x;y", "\"q\"", "γδ", "two\nlines", "T/NK"}) +
             std::to_string(dice.below(99));
    };
    const Index columns = 2 + dice.below(5);

    std::vector<std::string> header{dice.pick({"", "gene"})};
    std::string text = dice.pick({"", "\xEF\xBB\xBF"}) +
                       dice.pick({"", "A title" + ending, "A title" + delimiter + delimiter + ending + ending});
    const bool cornerless = header[0].empty() && dice.coin();
    text += header[0];
    for (Index j = 0; j < columns; ++j)
      text += (j == 0 && cornerless ? "" : between) + csv_field(header.emplace_back(name()));
    std::vector<std::pair<std::string, std::vector<double>>> rows(2 + dice.below(40));
    for (auto& [row_name, values] : rows) {
      text += ending + (dice.below(9) == 0 ? ending : "") + csv_field(row_name = name());
      for (Index j = 0; j < columns; ++j) {
        std::string number = fmt::format("{}", values.emplace_back(static_cast<double>(dice.below(4000) - 99) / 4));
        if (decimal_comma) std::ranges::replace(number, '.', ',');
        text += between + number;
      }
    }
    text += dice.pick({"", ending, ending + delimiter + ending});

    SCOPED_TRACE(text);
    const TextFile file(text, dice.coin());
    TableReader table(file.path);
    EXPECT_EQ(table.header(), header);
    decltype(rows) read;
    while (table.next()) {
      read.emplace_back(table.row()[0], std::vector<double>());
      for (std::size_t j = 1; j < table.row().size(); ++j) read.back().second.push_back(table.number(j));
    }
    EXPECT_EQ(read, rows);
  }
}

TEST(LineReader, FindsAnEndingThatStraddlesTwoReads) {
  for (std::size_t length = (1 << 18) - 3; length < (1 << 18) + 2; ++length) {
    const TextFile file(std::string(length, 'a') + "\r\nb", false);
    LineReader lines(file.path);
    std::vector<std::size_t> lengths;
    for (std::string_view line; lines.next(line);) lengths.push_back(line.size());
    EXPECT_THAT(lengths, testing::ElementsAre(length, 1));
  }
}

using Entries = std::map<std::pair<Index, Index>, Real>;

TEST(MatrixMarketReader, ReadsBackAnyDialect) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    Dice dice(seed);
    const std::string field = dice.pick({"integer", "real", "pattern"});
    const std::string ending = dice.pick({"\n", "\r\n", " \n\n"});
    const std::string gap = dice.pick({" ", "\t", "  "});
    const bool symmetric = dice.below(4) == 0;
    const Index rows = 1 + dice.below(300);
    const Index columns = symmetric ? rows : 1 + dice.below(300);
    const Index count = dice.below(50);
    std::string text =
        fmt::format("%%MatrixMarket matrix coordinate {} {}{}{}{} {} {}", field, symmetric ? "symmetric" : "general",
                    ending, dice.pick({"", "%a comment" + ending}), rows, columns, count);
    Entries written;
    for (Index e = 0; e < count; ++e) {
      const std::pair place(dice.below(rows), dice.below(columns));
      const Real value = field == "pattern" ? 1 : static_cast<Real>(dice.below(5000)) / (field == "real" ? 8.F : 1.F);
      text += fmt::format("{}{}{}{}", ending, place.first + 1, gap, place.second + 1);
      if (field != "pattern") text += gap + (dice.coin() ? fmt::format("{}", value) : fmt::format("{:.8e}", value));
      written[place] += value;
      if (symmetric && place.first != place.second) written[{place.second, place.first}] += value;
    }
    const TextFile file(text, dice.coin());
    MatrixMarketReader reader(file.path);
    Entries read;
    for (MatrixMarketReader::Entry entry{}; reader.next(entry);) read[{entry.row, entry.column}] += entry.value;
    EXPECT_EQ(read, written) << text;
  }
}

TEST(RowSorter, GivesBackItsShareWhateverItSpills) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    Dice dice(seed);
    const Range share{dice.below(300), 300 + dice.below(500)};
    std::vector sorters(1 + dice.below(3), RowSorter(share, std::make_shared<SpillFile>(), 1 + dice.below(4000)));
    std::multiset<std::tuple<Index, Index, Real>> written;
    for (Index e = 0; e < 2000; ++e) {
      const Index row = dice.below(900);
      const auto column = static_cast<SmallIndex>(dice.coin() ? e / 100 : dice.below(INT32_MAX));
      const Real value = static_cast<Real>(dice.below(600) - 20) / (dice.coin() ? 1.F : 3.F);
      sorters[dice.below(std::ssize(sorters))].add(row, column, value);
      if (share.contains(row) && value != 0) written.emplace(row, column, value);
    }
    const RowReader read = RowSorter::readers(std::move(sorters), 1)[0];
    decltype(written) found;
    SparseRows rows;
    for_each_piece(share, 1 + dice.below(200), [&](Range piece) {
      read(piece, rows);
      for (Index i = 0; i < piece.size(); ++i) {
        for (const Index e : indices_of(rows.entries(i)))
          found.emplace(piece.begin + i, rows.columns[e], rows.values[e]);
      }
    });
    EXPECT_EQ(found, written);
  }
}

TEST(RowSorter, AddsUpRepeatsWhateverItSpills) {
  for (unsigned seed = 0; seed < 6; ++seed) {
    Dice dice(seed);
    const Range all{0, 400};  // the last bucket stays empty
    std::vector sorters{RowSorter(all, std::make_shared<SpillFile>(), 1000 + dice.below(100'000))};
    std::map<std::pair<Index, Index>, Real> sums;
    for (Index e = 0, columns = 1 + dice.below(300); e < 100'000; ++e) {
      const Index row = dice.below(300);
      const auto column = static_cast<SmallIndex>(dice.below(columns));
      const Real value = static_cast<Real>(1 + dice.below(9)) / 3;
      sorters[0].add(row, column, value);
      sums[{row, column}] += value;
    }
    SparseRows rows;
    RowSorter::readers(std::move(sorters), 1, Repeats::added)[0](all, rows);
    decltype(sums) found;
    for (Index i = 0; i < all.end; ++i) {
      for (const Index e : indices_of(rows.entries(i))) found[{i, rows.columns[e]}] = rows.values[e];
    }
    EXPECT_EQ(rows.values.size(), sums.size());
    EXPECT_EQ(found, sums);
  }
}

TEST(RowsByName, FindsEachRowOfANameInAnyOrder) {
  constexpr Index rows = 140'000;  // more than a piece
  for (const Index distinct : {rows, Index{50'000}}) {
    const auto name_of = [&](Index row) { return fmt::format("s_002um_{}", row % distinct); };
    const RowsByName by_name([&](Range part) { return transformed(indices_of(part), name_of); }, {7, 7 + rows});
    for (const Index row : {7, 8, 9, 9, 140'006, 135'000, 135'001, 20}) {
      std::set<Index> found;
      std::set<Index> expected;
      by_name.for_each_row(name_of(row) + ' ', [&](Index i) { found.insert(i); });
      for (Index i = (row - 7) % distinct; i < rows; i += distinct) expected.insert(i);
      EXPECT_EQ(found, expected);
    }
    EXPECT_FALSE(by_name.contains("s_002um_"));
  }
  EXPECT_FALSE(RowsByName({}, {0, 0}).contains(""));
}

TEST(MtxList, GivesTheSameRowsInPieces) {
  const auto folder = std::filesystem::temp_directory_path() / fmt::format("spotwise-list-{}", getpid());
  create_directory(folder);
  std::ofstream file(folder / "barcodes.tsv");
  file << "barcode\n";
  for (int row = 0; row < 130'000; ++row) file << row << '\n';
  file.close();
  const MtxList list(folder / "matrix.mtx", {"barcodes"});
  for (const Range piece : {Range{95'000, 105'000}, {105'000, 110'000}, {120'000, 130'000}, {3, 5}}) {
    std::vector<Index> rows;
    EXPECT_EQ(list.read(piece, [&](const auto& fields) { rows.push_back(std::stoi(fields[0])); }), piece.end);
    EXPECT_EQ(rows, indices_of(piece));
  }
  remove_all(folder);
}

TEST(GridPosition, TakesOnlyVisiumHdBarcodes) {
  EXPECT_EQ(grid_position("s_008um_00012_00345-1"), (std::array{8.0 * 345, 8.0 * 12}));
  EXPECT_EQ(grid_position("s_2um_1_0"), (std::array{0.0, 2.0}));
  for (const char* name : {"", "s_", "s_008um_00012", "s_008um_00012_", "s_0008um_1_1", "s_008um_-1_1", "AAAC-1"})
    EXPECT_TRUE(std::isnan(grid_position(name)[0])) << name;
}

}  // namespace
}  // namespace spotwise::test
