#include "formats/zarr/zarr_layout.hpp"

#include <fmt/ranges.h>

#include <cmath>
#include <map>
#include <regex>

#include "base/error.hpp"

namespace spotwise {
namespace {

using Extents = std::vector<Index>;

[[noreturn]] void refuse_codec(const std::string& name, const std::string& where) {
  refuse("{} is encoded with '{:.40}'; save it with Blosc, zstd, gzip or no compression", where, name);
}

void add_codec(const std::string& name, const std::string& where, ZarrLayout& layout) {
  static const std::map<std::string, Codec> known{{"blosc", Codec::blosc},
                                                  {"zstd", Codec::zstd},
                                                  {"gzip", Codec::gzip},
                                                  {"zlib", Codec::zlib},
                                                  {"crc32c", Codec::crc32c}};
  const auto found = known.find(name.starts_with("numcodecs.") ? name.substr(name.find('.') + 1) : name);
  if (found == known.end()) refuse_codec(name, where);
  layout.codecs.insert(layout.codecs.begin(), found->second);
}

/// As NumPy spells it, such as <f4.
void set_type(const Json& type, const std::string& where, ZarrLayout& layout) {
  static const std::regex readable(R"(([<>|])(?:(b|[iu])([1248])|(f)([48])|([SU])(\d{1,6})|O))");
  const std::string name = type.is_string() ? type.get<std::string>() : dump_json(type);
  if (!std::regex_match(name, readable))
    refuse("{} holds values of the type '{:.60}', which cannot be read", where, name);
  layout.big_endian = name[0] == '>';
  layout.letter = name[1];
  if (layout.letter != 'O') layout.value_bytes = std::stol(name.substr(2)) * (layout.letter == 'U' ? 4 : 1);
}

void read_version_2(const Json& metadata, const std::string& where, ZarrLayout& layout) {
  set_type(metadata.at("dtype"), where, layout);
  layout.shard = layout.chunk = metadata.at("chunks").get<Extents>();
  layout.by_columns = metadata.at("order") == "F";
  layout.key_separator = metadata.value("dimension_separator", Json()) == "/" ? '/' : '.';
  for (const Json& filter : metadata.value("filters", Json())) {
    if (filter.at("id") != "vlen-utf8") refuse_codec(filter.at("id"), where);
  }
  if (const Json& compressor = metadata.at("compressor"); !compressor.is_null())
    add_codec(compressor.at("id"), where, layout);
}

Json as_numpy_type(const Json& type) {
  if (type.is_object()) {
    const Index bytes = type.value(Json::json_pointer("/configuration/length_bytes"), 0);
    if (type.at("name") == "fixed_length_utf32") return fmt::format("<U{}", bytes / 4);
    return type.at("name") == "null_terminated_bytes" ? Json(fmt::format("|S{}", bytes)) : type.at("name");
  }
  if (type == "bool") return "|b1";
  if (type == "string") return "|O";
  const std::string name = type;
  std::smatch number;
  if (!std::regex_match(name, number, std::regex("(int|uint|float)(8|16|32|64)"))) return type;
  return fmt::format("<{}{}", name[0], std::stoi(number[2]) / 8);
}

void read_codecs(const Json& codecs, const std::string& where, ZarrLayout& layout) {
  for (const Json& codec : codecs) {
    const std::string name = codec.at("name");
    const Json settings = codec.value("configuration", Json::object());
    if (name == "sharding_indexed" && !layout.sharded && codecs.size() == 1) {
      layout.sharded = true;
      layout.chunk = settings.at("chunk_shape").get<Extents>();
      layout.index_first = settings.value("index_location", "end") == "start";
      layout.index_checked = settings.at("index_codecs").back().at("name") == "crc32c";
      read_codecs(settings.at("codecs"), where, layout);
    } else if (name == "transpose") {
      layout.by_columns = settings.at("order") == Json{1, 0};
    } else if (name == "bytes") {
      layout.big_endian = settings.value("endian", "little") == "big";
    } else if (name != "vlen-utf8") {
      add_codec(name, where, layout);
    }
  }
}

void read_version_3(const Json& metadata, const std::string& where, ZarrLayout& layout) {
  set_type(as_numpy_type(metadata.at("data_type")), where, layout);
  layout.shard = layout.chunk = metadata.at("chunk_grid").at("configuration").at("chunk_shape").get<Extents>();
  const Json& keys = metadata.at("chunk_key_encoding");
  const bool as_in_version_2 = keys.at("name") == "v2";
  layout.key_separator = keys.value(Json::json_pointer("/configuration/separator"), as_in_version_2 ? "." : "/")[0];
  if (!as_in_version_2) layout.key_prefix = {'c', layout.key_separator};
  read_codecs(metadata.at("codecs"), where, layout);
}

bool is_sound(const ZarrLayout& layout) {
  if (layout.chunk.size() != layout.shape.size() || layout.shard.size() != layout.shape.size()) return false;
  auto chunk_bytes = static_cast<double>(std::max<Index>(1, layout.value_bytes));
  double index_bytes = 16;
  for (std::size_t axis = 0; axis < layout.shape.size(); ++axis) {
    const Index chunk = layout.chunk[axis];
    if (layout.shape[axis] == 0) return true;
    if (layout.shape[axis] < 0 || chunk < 1 || layout.shard[axis] < 1 || layout.shard[axis] % chunk != 0) return false;
    chunk_bytes *= static_cast<double>(chunk);
    index_bytes *= static_cast<double>(divide_up(layout.shard[axis], chunk));
  }
  return std::max(chunk_bytes, index_bytes) <= INT32_MAX;
}

}  // namespace

std::string ZarrLayout::key_of(const std::vector<Index>& place) const {
  return fmt::format("{}{}", key_prefix, fmt::join(place, std::string(1, key_separator)));
}

ZarrLayout parse_zarr_layout(const Json& metadata, const std::string& where) {
  ZarrLayout layout;
  try {
    layout.shape = metadata.at("shape").get<Extents>();
    metadata.at("zarr_format") == 2 ? read_version_2(metadata, where, layout) : read_version_3(metadata, where, layout);
    const Json fill = metadata.value("fill_value", Json());
    layout.fill = fill.is_number() ? fill.get<double>() : fill == true ? 1 : fill == "NaN" ? NAN : 0;
  } catch (const Json::exception& error) {
    refuse("{} is damaged: its description cannot be read ({:.100})", where, error.what());
  }
  if (!is_sound(layout)) refuse("{} is damaged: its shape and its chunks disagree, or a chunk is over 2 GiB", where);
  return layout;
}

}  // namespace spotwise
