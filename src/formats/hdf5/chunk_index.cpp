#include "formats/hdf5/chunk_index.hpp"

#include <algorithm>
#include <array>
#include <fstream>

namespace spotwise {
namespace {

constexpr Index most_children = 64;  // twice the default K
constexpr Index nowhere = -1;

struct Key {
  std::uint32_t bytes = 0;
  std::uint32_t skipped_filters = 0;
  Index row = 0;
  Index column = 0;
  Index byte = 0;
};

struct Child {
  Key key;
  Index address = 0;
};

struct Node {
  std::array<char, 4> signature{'T', 'R', 'E', 'E'};
  std::uint8_t type = 1;
  std::uint8_t level = 0;
  std::uint16_t used = 0;
  Index left = nowhere;
  Index right = nowhere;
  std::array<Child, most_children + 1> children{};  ///< The one after the last has only a key.
};

constexpr Index node_bytes = sizeof(Node) - sizeof(Index);
static_assert(node_bytes == 2616);

template <class T>
T read_at(std::ifstream& stream, Index offset) {
  T value{};
  stream.seekg(offset).read(reinterpret_cast<char*>(&value), sizeof(T));
  return value;
}

}  // namespace

std::string encode_chunk_index(std::span<const ChunkPlace> chunks, Index chunk_rows, Index address) {
  std::vector<Child> children;
  for (const ChunkPlace& chunk : chunks)
    children.push_back(
        {{static_cast<std::uint32_t>(chunk.bytes), chunk.is_packed ? 0U : 3U, chunk.first_row}, chunk.address});
  const Child after_all{{.row = chunks.back().first_row + chunk_rows}};
  std::string bytes(node_bytes, '\0');
  for (std::uint8_t level = 0;; ++level) {
    const Range all{0, std::ssize(children)};
    const bool is_root = all.size() <= most_children;
    children.push_back(after_all);
    std::vector<Child> parents;
    for_each_piece(all, most_children, [&](Range own) {
      const Index place = is_root ? 0 : std::ssize(bytes);
      Node node{.level = level,
                .used = static_cast<std::uint16_t>(own.size()),
                .left = own.begin > 0 ? address + place - node_bytes : nowhere,
                .right = own.end < all.end ? address + place + node_bytes : nowhere};
      std::copy_n(&children[own.begin], own.size(), node.children.begin());
      node.children[own.size()].key = children[own.end].key;
      bytes.replace(place, node_bytes, reinterpret_cast<const char*>(&node), node_bytes);
      parents.push_back({children[own.begin].key, address + place});
    });
    if (is_root) return bytes;
    children = std::move(parents);
  }
}

Index find_chunk_index_field(const std::filesystem::path& file, Index header) {
  constexpr std::uint16_t layout = 0x08;
  constexpr std::uint16_t continuation = 0x10;
  constexpr std::uint16_t chunked_of_version_3 = 0x0203;
  std::ifstream stream(file, std::ios::binary);
  std::vector<Range> blocks;
  if (read_at<std::uint8_t>(stream, header) == 1)
    blocks.push_back({header + 16, header + 16 + read_at<std::uint32_t>(stream, header + 8)});
  for (std::size_t b = 0; b < blocks.size(); ++b) {
    for (Index at = blocks[b].begin; at < blocks[b].end; at += 8 + read_at<std::uint16_t>(stream, at + 2)) {
      const auto kind = read_at<std::uint16_t>(stream, at);
      if (kind == layout && read_at<std::uint16_t>(stream, at + 8) == chunked_of_version_3) return at + 11;
      if (kind != continuation) continue;
      const auto start = read_at<Index>(stream, at + 8);
      blocks.push_back({start, start + read_at<Index>(stream, at + 16)});
    }
  }
  throw std::runtime_error("cannot write " + file.string() + ": HDF5 has laid it out in an unknown way");
}

}  // namespace spotwise
