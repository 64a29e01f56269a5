#pragma once
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/index.hpp"

namespace spotwise {

/// The list of an MTX file's genes or cells: lines as 10x writes them, or a table with a header.
class MtxList {
 public:
  using Fields = std::vector<std::string>;

  /// The one beside the matrix that is named one of `kinds`, after as much as can be of the matrix's own name.
  MtxList(const std::filesystem::path& matrix, const Fields& kinds);

  [[nodiscard]] const std::filesystem::path& file() const { return file_; }
  /// Empty if it has none.
  [[nodiscard]] const Fields& header() const { return header_; }
  /// Calls `visit` on each row in `wanted`, without its row number if it has one. Returns how many rows there are up to
  /// the end of those.
  Index read(Range wanted, const std::function<void(const Fields&)>& visit) const;

 private:
  struct Bookmark;

  [[nodiscard]] Fields split(std::string_view line) const;

  std::filesystem::path file_;
  char delimiter_;
  Fields header_;
  bool numbered_ = false;
  std::shared_ptr<Bookmark> bookmark_;
};

}  // namespace spotwise
