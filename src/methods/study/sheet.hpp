#pragma once
#include <set>

#include "spotwise/data.hpp"
#include "spotwise/options.hpp"

namespace spotwise {

/// The samples' columns, and which of them have been asked for.
class Sheet {
 public:
  using Names = std::vector<std::string>;

  explicit Sheet(const std::vector<SampleInfo>& samples);

  /// In any letter case.
  /// @throws InputError, which names `option`, if there is no such column or a sample has no value in it.
  Names take(const std::string& name, const char* option);
  /// A sample without a value has the empty text.
  [[nodiscard]] std::map<std::string, Names> unused() const;

 private:
  std::map<std::string, Names> columns_;
  std::set<std::string> taken_{"sample"};
  Names samples_;
};

enum class ColumnKind { unstated, numeric, categorical };

/// @throws InputError if it is listed as both.
[[nodiscard]] ColumnKind stated_kind(const std::string& column, const ColumnOptions& options);

/// Nothing if it is a column of names.
/// @throws InputError if it has both, or is not of its stated kind.
[[nodiscard]] std::vector<double> numbers_in(const std::string& column, const Sheet::Names& texts, ColumnKind kind);

}  // namespace spotwise
