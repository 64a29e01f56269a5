#include "formats/input_files.hpp"

#include <libdeflate.h>

#include <algorithm>
#include <fstream>

#include "formats/refuse_pipe.hpp"

namespace spotwise {

std::string checksum_file(const std::filesystem::path& file, Index most_bytes) {
  constexpr Index pieces = 16;
  const auto size = static_cast<Index>(std::filesystem::file_size(file));
  std::ifstream stream(file, std::ios::binary);
  std::vector<char> piece;
  std::uint32_t sum = 0;
  for (Index i = 0; i < pieces; ++i) {
    const Range part = even_part(size, pieces, i);
    piece.resize(std::min(part.size(), most_bytes / pieces));
    stream.seekg(part.begin).read(piece.data(), std::ssize(piece));
    if (!piece.empty()) sum = libdeflate_crc32(sum, piece.data(), piece.size());
  }
  return fmt::format("{} bytes, checksum {:08x}", size, sum);
}

void require_same_files(const Communicator& comm, const std::vector<std::filesystem::path>& files) {
  if (comm.size() == 1) return;
  std::vector<std::string> own;
  comm.together([&] {
    for (const std::filesystem::path& file : files) {
      refuse_pipe(file);
      own.push_back(std::filesystem::is_regular_file(file) ? checksum_file(file, 1 << 16) : "no such file");
    }
  });
  const std::vector<std::string> roots = comm.gather_all(comm.is_root() ? own : std::vector<std::string>());
  comm.together([&] {
    if (own == roots) return;
    const std::size_t place =
        std::min<std::size_t>(std::ranges::mismatch(own, roots).in1 - own.begin(), own.size() - 1);
    refuse("rank {} does not see the {} that rank 0 sees; put the inputs on a file system that all nodes share",
           comm.rank(), files[place].string());
  });
}

}  // namespace spotwise
