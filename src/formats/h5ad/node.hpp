#pragma once
#include <variant>

#include "formats/hdf5/hdf5.hpp"
#include "formats/zarr/zarr_node.hpp"

namespace spotwise {

/// An element of AnnData, in an HDF5 file or a zarr store. Hdf5Node describes the members. Each thread needs a copy of
/// its own.
class Node {  // NOLINT(bugprone-exception-escape): the variant is never valueless, as both kinds move without throwing
 public:
  explicit Node(std::variant<Hdf5Node, ZarrNode> stored) : stored_(std::move(stored)) {}

  /// Null in a zarr store.
  [[nodiscard]] const Hdf5Node* hdf5() const { return std::get_if<Hdf5Node>(&stored_); }

  [[nodiscard]] std::string name() const;
  [[nodiscard]] std::string where() const;
  [[nodiscard]] std::function<Node()> opener() const;

  [[nodiscard]] bool is_group() const;
  [[nodiscard]] bool has(const std::string& member) const;
  /// @throws InputError also on an encoding that is too new.
  [[nodiscard]] Node operator[](const std::string& member) const;
  [[nodiscard]] std::vector<std::string> members() const;
  /// Since anndata 0.14, a group may number its members and list their names. They go by those names here.
  [[nodiscard]] std::optional<std::vector<std::string>> listed_names() const;

  [[nodiscard]] std::vector<std::string> text_attributes(const std::string& attribute) const;
  [[nodiscard]] std::string text_attribute(const std::string& attribute) const;
  [[nodiscard]] std::vector<Index> integer_attribute(const std::string& attribute) const;

  [[nodiscard]] std::vector<Index> shape(int dimensions) const;
  [[nodiscard]] Index length() const { return shape(1)[0]; }
  [[nodiscard]] ValueKind kind() const;

  template <class T>
  void read(Range rows, T* out) const {
    std::visit([&](const auto& node) { node.read(rows, out); }, stored_);
  }
  template <class T>
  [[nodiscard]] std::vector<T> read(Range elements) const {
    if (length() < elements.end) refuse_as_damaged();
    std::vector<T> values(elements.size());
    read(elements, values.data());
    return values;
  }
  /// Numbers become text, and NaN the empty text. Text may also lie in a table, of which it reads whole rows.
  [[nodiscard]] std::vector<std::string> read_text(Range elements) const;

  void refuse_lost_chunks() const;
  [[noreturn]] void refuse_as_damaged() const;

 private:
  [[nodiscard]] std::string stored_name(const std::string& member) const;

  std::variant<Hdf5Node, ZarrNode> stored_;
};

}  // namespace spotwise
