#pragma once
#include <string>
#include <unordered_map>
#include <vector>

#include "base/parallel/communicator.hpp"
#include "formats/hdf5/hdf5.hpp"

namespace spotwise {

/// Gives the codes of values, and adds those that are new to a factor's levels.
class LevelCoder {
 public:
  explicit LevelCoder(Factor& factor) : factor_(factor) {}

  SmallIndex operator()(const std::string& value) {
    const auto [entry, added] = codes_.try_emplace(value, static_cast<SmallIndex>(factor_.levels.size()));
    if (added) factor_.levels.push_back(value);
    return entry->second;
  }

 private:
  Factor& factor_;
  std::unordered_map<std::string, SmallIndex> codes_;
};

/// The same values under levels that all ranks share: those in use on any rank, in one spelling each. They come in
/// the order of their first use, so that a name cannot change a result. Collective.
[[nodiscard]] Factor share_levels(const Communicator& comm, const Factor& own);

/// A column or the index of an h5ad data frame, in any of anndata's encodings from 0.7 on.
class Column {
 public:
  explicit Column(const Hdf5Node& node);

  [[nodiscard]] Index size() const { return values_.length(); }
  /// Numbers become text, and missing values the empty text.
  [[nodiscard]] std::vector<std::string> read_text(Range rows) const;
  [[nodiscard]] Factor read_factor(Range rows) const;
  /// Missing values become NaN.
  [[nodiscard]] std::vector<double> read_numbers(Range rows) const;

 private:
  Hdf5Node values_;
  std::optional<Hdf5Node> categories_;
  std::optional<Hdf5Node> mask_;
};

/// An h5ad data frame whose columns must all have `rows` values.
class Frame {
 public:
  Frame(Hdf5Node node, Index rows);

  [[nodiscard]] Column index() const;
  [[nodiscard]] bool has(const std::string& column) const { return node_.has(column); }
  /// @throws InputError, which lists the columns and points to `option`, if there is none of that name.
  [[nodiscard]] Column column(const std::string& name, const std::string& option = "") const;

 private:
  Hdf5Node node_;
  Index rows_;
};

}  // namespace spotwise
