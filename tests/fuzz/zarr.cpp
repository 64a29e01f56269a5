#include <fstream>

#include "formats/zarr/zarr_node.hpp"
#include "fuzz_input.hpp"

namespace {

namespace fs = std::filesystem;

/// The input is an array's description, a NUL, and the bytes of its first chunk under each name that it may have.
fs::path as_store(std::string_view bytes) {
  static const fs::path store = fs::temp_directory_path() / ("spotwise-fuzz-" + std::to_string(getpid()));
  const std::size_t end = std::min(bytes.size(), bytes.find('\0'));
  fs::remove_all(store);
  fs::create_directories(store / "c/0");
  std::ofstream(store / "zarr.json") << bytes.substr(0, end);
  for (const char* key : {"0", "0.0", "c.0", "c/0/0"})
    std::ofstream(store / key) << bytes.substr(std::min(bytes.size(), end + 1));
  return store;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer names it
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace spotwise;
  const fs::path store = as_store({reinterpret_cast<const char*>(data), size});
  for (const int dimensions : {1, 2}) {
    fuzz::allow_refusal([&] {
      const ZarrNode array(store);
      const std::vector<Index> shape = array.shape(dimensions);
      const Range rows{0, std::min<Index>(shape[0], 100)};
      const Index columns = dimensions == 2 ? shape[1] : 1;
      if (shape[0] < 0 || columns < 0) std::abort();
      if (columns > 100) return;
      if (array.kind() == ValueKind::text) {
        if (std::ssize(array.read_text(rows)) != rows.size() * columns) std::abort();
        return;
      }
      if (shape[0] <= 100) array.refuse_lost_chunks();
      array.read(rows, std::vector<Real>(rows.size() * columns).data());
      array.read(rows, std::vector<Index>(rows.size() * columns).data());
    });
  }
  fs::remove_all(store);
  return 0;
}
