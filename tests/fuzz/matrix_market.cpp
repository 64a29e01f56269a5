#include "formats/tenx/matrix_market.hpp"

#include "formats/row_sorter.hpp"
#include "fuzz_input.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer names it
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace spotwise;
  fuzz::allow_refusal([&] {
    MatrixMarketReader reader(fuzz::as_file(data, size));
    const Range share{1, 300};
    std::vector sorters{RowSorter(share, std::make_shared<SpillFile>())};
    Index kept = 0;
    for (MatrixMarketReader::Entry entry{}; reader.rows() <= INT32_MAX && reader.next(entry);) {
      if (entry.row < 0 || entry.row >= reader.rows() || entry.column < 0 || entry.column >= reader.columns())
        std::abort();
      sorters[0].add(entry.column, static_cast<SmallIndex>(entry.row), entry.value);
      kept += share.contains(entry.column) && entry.value != 0 ? 1 : 0;
    }
    SparseRows rows;
    RowSorter::readers(std::move(sorters), 1)[0](share, rows);
    if (std::ssize(rows.values) != kept) std::abort();
  });
  return 0;
}
