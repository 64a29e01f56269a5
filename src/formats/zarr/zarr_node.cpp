#include "formats/zarr/zarr_node.hpp"

#include <algorithm>
#include <fstream>
#include <regex>
#include <sstream>

#include "base/error.hpp"
#include "formats/input_watch.hpp"

namespace spotwise {
namespace {

namespace fs = std::filesystem;

fs::path find_metadata(const fs::path& folder) {
  for (const char* name : {"zarr.json", ".zarray", ".zgroup"}) {
    if (std::error_code absent; is_regular_file(folder / name, absent)) return folder / name;
  }
  return {};
}

Json read_object(const fs::path& file) {
  note_input(file);
  std::ostringstream text;
  text << std::ifstream(file).rdbuf();
  static const std::regex beyond_json(R"(([:,\[]\s{0,99})(NaN|-?Infinity)(?=[\s,\]}]))");  // as Python writes them
  Json parsed = Json::parse(std::regex_replace(text.str(), beyond_json, "$1null"), nullptr, false);
  if (!parsed.is_object()) refuse("{} cannot be read; the store is incomplete or damaged", file.string());
  return parsed;
}

}  // namespace

bool ZarrNode::is_zarr(const fs::path& folder) { return !find_metadata(folder).empty(); }

ZarrNode::ZarrNode(fs::path store, std::string name)
    : store_(std::move(store)), name_(std::move(name)), metadata_file_(find_metadata(folder())) {
  Json metadata = read_object(metadata_file_);
  if (is_regular_file(folder() / ".zattrs")) metadata["attributes"] = read_object(folder() / ".zattrs");
  if (!metadata["attributes"].is_object()) metadata["attributes"] = Json::object();
  is_group_ = !metadata.contains("shape");
  metadata.erase("consolidated_metadata");  // a copy of the members' own, which may be out of date
  metadata_ = std::make_shared<const Json>(std::move(metadata));
}

std::string ZarrNode::where() const { return name_.empty() ? store_.string() : store_.string() + ": " + name_; }

std::function<ZarrNode()> ZarrNode::opener() const {
  return [store = store_, name = name_, file = metadata_file_, changed = fs::last_write_time(metadata_file_)] {
    if (std::error_code gone; fs::last_write_time(file, gone) != changed)
      refuse("{} has changed while it was being read", store.string());
    return ZarrNode(store, name);
  };
}

ZarrNode ZarrNode::operator[](const std::string& member) const {
  if (!has(member)) refuse("{} has no '{}'", where(), member);
  return ZarrNode(store_, name_.empty() ? member : name_ + '/' + member);
}

std::vector<std::string> ZarrNode::members() const {
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder())) {
    if (is_zarr(entry.path())) names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

// A single value is gone through like a list of one.
std::vector<std::string> ZarrNode::text_attributes(const std::string& attribute) const {
  std::vector<std::string> text;
  for (const Json& value : metadata_->at("attributes").value(attribute, Json())) {
    if (value.is_string()) text.push_back(value);
  }
  return text;
}

std::vector<Index> ZarrNode::integer_attribute(const std::string& attribute) const {
  std::vector<Index> numbers;
  for (const Json& value : metadata_->at("attributes").value(attribute, Json())) {
    if (value.is_number_integer()) numbers.push_back(value);
  }
  return numbers;
}

std::vector<Index> ZarrNode::shape(int dimensions) const {
  if (is_group_ || std::ssize(array().shape()) != dimensions)
    refuse("{} should be an array of {} dimension{}", where(), dimensions, dimensions == 1 ? "" : "s");
  return array().shape();
}

ZarrArray& ZarrNode::array() const {
  if (array_) return *array_;
  ZarrLayout layout = parse_zarr_layout(*metadata_, where());
  // A sparse matrix stores no zeros, and a list of names no blanks. Only a tiny one has all entries in one column, or
  // all spots at x = 0.
  static const std::regex filled(".*/(indices|indptr|_index|_index/values)|obsm/[^/]*");
  const bool never_blank =
      name_.ends_with("/data") || (!layout.shape.empty() && layout.shape[0] > 100 && std::regex_match(name_, filled));
  return array_.emplace(folder(), where(), std::move(layout), never_blank);
}

}  // namespace spotwise
