#include "formats/h5ad/node.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/error.hpp"

namespace spotwise {
namespace {

/// A later encoding might be misread rather than fail.
void check_version(const Node& group) {
  static const std::map<std::string, std::string> newest{{"dataframe", "0.3.0"},
                                                         {"dict", "0.2.0"},
                                                         {"categorical", "0.2.0"},
                                                         {"csr_matrix", "0.1.0"},
                                                         {"csc_matrix", "0.1.0"},
                                                         {"raw", "0.1.0"},
                                                         {"nullable-integer", "0.1.0"},
                                                         {"nullable-boolean", "0.1.0"},
                                                         {"nullable-string-array", "0.1.0"}};
  const auto known = newest.find(group.text_attribute("encoding-type"));
  if (known != newest.end() && group.text_attribute("encoding-version") > known->second) {
    refuse(
        "{} is a {} of version {}, and {} is the newest that can be read; upgrade spotwise, or save the file with an "
        "older anndata",
        group.where(), known->first, group.text_attribute("encoding-version"), known->second);
  }
}

}  // namespace

std::string Node::name() const {
  return std::visit([](const auto& node) { return node.name(); }, stored_);
}

std::string Node::where() const {
  return std::visit([](const auto& node) { return node.where(); }, stored_);
}

bool Node::is_group() const {
  return std::visit([](const auto& node) { return node.is_group(); }, stored_);
}

bool Node::has(const std::string& member) const {
  const auto is_here = [&](const std::string& name) {
    return std::visit([stored = stored_name(name)](const auto& node) { return node.has(stored); }, stored_);
  };
  const std::size_t slash = member.find('/');
  return is_here(member) || (slash != std::string::npos && is_here(member.substr(0, slash)) &&
                             (*this)[member.substr(0, slash)].has(member.substr(slash + 1)));
}

std::optional<std::vector<std::string>> Node::listed_names() const {
  const std::string encoding = text_attribute("encoding-type") + ' ' + text_attribute("encoding-version");
  const bool frame = encoding == "dataframe 0.3.0";
  if (!frame && encoding != "dict 0.2.0") return std::nullopt;
  const std::string array = frame ? "columns" : "keys";
  return std::visit(
      [&](const auto& node) {
        if (!node.has(array)) return node.text_attributes(frame ? "df:columns" : "dict:keys");
        const Node names(node[array]);
        return names.read_text({0, names.length()});
      },
      stored_);
}

std::string Node::stored_name(const std::string& member) const {
  const std::vector<std::string> names = listed_names().value_or(std::vector<std::string>());
  const auto found =
      std::find(names.rbegin(), names.rend(), member);  // a frame's index comes first, and may share a name
  if (found == names.rend()) return member;
  return fmt::format("{}_{}", text_attribute("encoding-type") == "dict" ? "item" : "column", names.rend() - found - 1);
}

std::vector<std::string> Node::members() const {
  if (std::optional<std::vector<std::string>> names = listed_names()) return std::move(*names);
  return std::visit([](const auto& node) { return node.members(); }, stored_);
}

std::vector<std::string> Node::text_attributes(const std::string& attribute) const {
  return std::visit([&](const auto& node) { return node.text_attributes(attribute); }, stored_);
}

std::vector<Index> Node::integer_attribute(const std::string& attribute) const {
  return std::visit([&](const auto& node) { return node.integer_attribute(attribute); }, stored_);
}

std::vector<Index> Node::shape(int dimensions) const {
  return std::visit([&](const auto& node) { return node.shape(dimensions); }, stored_);
}

ValueKind Node::kind() const {
  return std::visit([](const auto& node) { return node.kind(); }, stored_);
}

std::function<Node()> Node::opener() const {
  return std::visit([](const auto& node) { return std::function([open = node.opener()] { return Node(open()); }); },
                    stored_);
}

Node Node::operator[](const std::string& member) const {
  const std::string stored = stored_name(member);
  if (const std::size_t slash = stored.find('/'); slash != std::string::npos && has(stored.substr(0, slash)))
    return (*this)[stored.substr(0, slash)][stored.substr(slash + 1)];
  Node found = std::visit([&](const auto& node) { return Node(node[stored]); }, stored_);
  if (found.is_group()) check_version(found);
  return found;
}

std::string Node::text_attribute(const std::string& attribute) const {
  const std::vector<std::string> values = text_attributes(attribute);
  return values.empty() ? "" : values[0];
}

std::vector<std::string> Node::read_text(Range elements) const {
  if (kind() == ValueKind::text) return std::visit([&](const auto& node) { return node.read_text(elements); }, stored_);
  std::vector<std::string> text;
  text.reserve(elements.size());
  if (kind() == ValueKind::real) {
    for (const double value : read<double>(elements)) text.push_back(std::isnan(value) ? "" : fmt::format("{}", value));
  } else {
    for (const Index value : read<Index>(elements)) text.push_back(std::to_string(value));
  }
  return text;
}

void Node::refuse_lost_chunks() const {
  if (const auto* store = std::get_if<ZarrNode>(&stored_)) store->refuse_lost_chunks();
}

void Node::refuse_as_damaged() const { refuse("{} cannot be read; the file is truncated or damaged", where()); }

}  // namespace spotwise
