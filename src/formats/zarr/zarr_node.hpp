#pragma once
#include <functional>
#include <memory>

#include "formats/zarr/zarr_array.hpp"

namespace spotwise {

/// A group or array of a zarr store in a folder, with the members of an Hdf5Node. Each thread needs a copy of its own.
class ZarrNode {
 public:
  [[nodiscard]] static bool is_zarr(const std::filesystem::path& folder);
  explicit ZarrNode(std::filesystem::path store, std::string name = "");

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::string where() const;
  [[nodiscard]] std::filesystem::path folder() const { return store_ / name_; }
  [[nodiscard]] std::function<ZarrNode()> opener() const;

  [[nodiscard]] bool is_group() const { return is_group_; }
  [[nodiscard]] bool has(const std::string& member) const { return is_group_ && is_zarr(folder() / member); }
  [[nodiscard]] ZarrNode operator[](const std::string& member) const;
  [[nodiscard]] std::vector<std::string> members() const;

  [[nodiscard]] std::vector<std::string> text_attributes(const std::string& attribute) const;
  [[nodiscard]] std::vector<Index> integer_attribute(const std::string& attribute) const;

  [[nodiscard]] std::vector<Index> shape(int dimensions) const;
  [[nodiscard]] ValueKind kind() const { return array().kind(); }
  template <class T>
  void read(Range rows, T* out) const {
    array().read(rows, out);
  }
  [[nodiscard]] std::vector<std::string> read_text(Range elements) const { return array().read_text(elements); }
  void refuse_lost_chunks() const { array().refuse_lost_chunks(); }

 private:
  /// Made at its first use, so that a column of a strange type harms only those who read it.
  [[nodiscard]] ZarrArray& array() const;

  std::filesystem::path store_;
  std::string name_;
  std::filesystem::path metadata_file_;
  std::shared_ptr<const Json> metadata_;
  bool is_group_;
  mutable std::optional<ZarrArray> array_;
};

}  // namespace spotwise
