#include "formats/input_files.hpp"

#include <libdeflate.h>
#include <zlib.h>

#include <algorithm>
#include <fstream>
#include <utility>

#include "base/error.hpp"
#include "base/host_tasks.hpp"
#include "formats/input_watch.hpp"

namespace spotwise {
namespace {

namespace fs = std::filesystem;

Index size_of(const fs::path& file) { return static_cast<Index>(fs::file_size(file)); }

std::string describe(Index bytes, std::uint32_t sum) { return fmt::format("{} bytes, checksum {:08x}", bytes, sum); }

std::uint32_t add_bytes(std::uint32_t sum, std::ifstream& stream, Range bytes) {
  constexpr Index piece_bytes = 1 << 18;
  std::vector<char> piece(std::min(bytes.size(), piece_bytes));
  for_each_piece(bytes, piece_bytes, [&](Range part) {
    stream.seekg(part.begin).read(piece.data(), part.size());
    sum = libdeflate_crc32(sum, piece.data(), stream.gcount());
  });
  return sum;
}

/// What `known` leaves of files of those sizes, in pieces to share out.
std::vector<SummedBytes> find_gaps(const std::vector<Index>& sizes, std::vector<SummedBytes> known) {
  constexpr Index piece_bytes = Index{16} << 20;
  for (std::size_t f = 0; f < sizes.size(); ++f) known.push_back({f, {sizes[f], sizes[f]}});
  std::ranges::sort(known, {}, [](const SummedBytes& part) { return std::pair(part.file, part.bytes.begin); });
  std::vector<SummedBytes> gaps;
  std::vector<Index> reached(sizes.size());
  for (const SummedBytes& part : known) {
    for_each_piece({std::exchange(reached[part.file], part.bytes.end), part.bytes.begin}, piece_bytes,
                   [&](Range bytes) {
                     gaps.push_back({part.file, bytes});
                   });
  }
  return gaps;
}

Index time_of(const fs::path& file) {
  const auto changed = std::chrono::file_clock::to_sys(fs::last_write_time(file));
  return std::chrono::nanoseconds(changed.time_since_epoch()).count();
}

/// A store may have very many files, so only some are opened.
std::string describe_folder(const fs::path& folder, Index most_bytes, bool with_times) {
  constexpr Index most_opened = 64;
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(
           folder, fs::directory_options::follow_directory_symlink | fs::directory_options::skip_permission_denied)) {
    if (entry.is_regular_file()) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  std::uint32_t sum = 0;
  for (Index n = 0; const fs::path& file : files) {
    const bool opened = n++ % divide_up(std::ssize(files), most_opened) == 0;
    const std::string line =
        fmt::format("{} {} {} {}", file.lexically_relative(folder).string(), size_of(file),
                    with_times ? time_of(file) : 0, opened ? checksum_file(file, most_bytes / 16) : "");
    sum = libdeflate_crc32(sum, line.data(), line.size());
  }
  return fmt::format("{} files, checksum {:08x}", files.size(), sum);
}

std::string describe_input(const fs::path& path, Index most_bytes, bool with_times) {
  std::error_code unreachable;
  if (fs::is_directory(path, unreachable)) return describe_folder(path, most_bytes, with_times);
  if (!fs::is_regular_file(path, unreachable)) return "not there";
  // A job's script may write the same sheet anew each time that it starts.
  const bool sampled = size_of(path) > most_bytes;
  return checksum_file(path, most_bytes) +
         (with_times && sampled ? fmt::format(", changed at {} ns", time_of(path)) : "");
}

}  // namespace

std::string checksum_file(const fs::path& file, Index most_bytes) {
  constexpr Index pieces = 16;
  const Index size = size_of(file);
  std::ifstream stream(file, std::ios::binary);
  std::uint32_t sum = 0;
  for (Index i = 0; i < pieces; ++i) {
    const Range part = even_part(size, pieces, i);
    sum = add_bytes(sum, stream, {part.begin, part.begin + std::min(part.size(), most_bytes / pieces)});
  }
  return describe(size, sum);
}

std::vector<std::string> checksum_files(const Communicator& comm, const std::vector<fs::path>& files,
                                        std::vector<SummedBytes> known) {
  known = comm.gather(std::move(known));
  std::vector<Index> sizes(files.size());
  std::vector<SummedBytes> gaps;
  comm.on_root([&] {
    std::ranges::transform(files, sizes.begin(), size_of);
    gaps = find_gaps(sizes, known);
  });
  comm.broadcast(gaps);
  const Range own = even_part(std::ssize(gaps), comm.size(), comm.rank());
  gaps = {gaps.begin() + own.begin, gaps.begin() + own.end};
  comm.together([&] {
    run_host_tasks(own.size(), [&](Index n) {
      std::ifstream stream(files[gaps[n].file], std::ios::binary);
      gaps[n].sum = add_bytes(0, stream, gaps[n].bytes);
    });
  });
  std::ranges::copy(comm.gather(gaps), std::back_inserter(known));
  std::vector<std::uint32_t> sums(files.size());
  // A CRC is linear, so each part's goes in once it is shifted past the bytes that follow it.
  for (const auto& [file, bytes, sum] : known) sums[file] ^= crc32_combine(sum, 0, sizes[file] - bytes.end);
  std::vector<std::string> described(files.size());
  std::ranges::transform(sizes, sums, described.begin(), describe);
  return described;
}

std::string fingerprint_input(const fs::path& path) { return describe_input(path, 1 << 20, true); }

void require_same_files(const Communicator& comm, const std::vector<std::filesystem::path>& files) {
  if (comm.size() == 1) return;
  std::vector<std::string> own;
  comm.together([&] {
    for (const std::filesystem::path& file : files) {
      note_input(file);
      own.push_back(describe_input(file, 1 << 16, false));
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
