#pragma once
#include <string>
#include <vector>

#include "base/index.hpp"

namespace spotwise {

/// A file's rows of fields, the header among them.
class RowSplitter {
 public:
  RowSplitter() = default;
  virtual ~RowSplitter() = default;
  RowSplitter(const RowSplitter&) = delete;
  RowSplitter& operator=(const RowSplitter&) = delete;

  [[nodiscard]] virtual const std::string& file() const = 0;
  [[nodiscard]] virtual char delimiter() const = 0;
  /// Gives the next row and the line on which it starts; false at the end.
  virtual bool next(Index& line, std::vector<std::string>& fields) = 0;
};

}  // namespace spotwise
