#include "formats/text/position_reader.hpp"
#include "formats/text/proportion_reader.hpp"
#include "formats/text/sample_sheet.hpp"
#include "fuzz_input.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer names it
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace spotwise;
  const std::filesystem::path file = fuzz::as_file(data, size);
  fuzz::allow_refusal([&] {
    for (TableReader table(file, {.comments = true}); table.next();) {
      if (table.row().size() != table.header().size()) std::abort();
      for (std::size_t j = 1; j < table.row().size(); ++j) fuzz::allow_refusal([&] { std::ignore = table.number(j); });
    }
  });
  fuzz::allow_refusal([&] {
    for (PositionReader table(file, ""); table.next();) std::ignore = table.where();
  });
  fuzz::allow_refusal([&] {
    for (ProportionReader table(file); table.next();) std::ignore = table.spot() + table.slice();
  });
  fuzz::allow_refusal([&] { std::ignore = read_sample_sheet(file); });
  return 0;
}
