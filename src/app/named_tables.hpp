#pragma once
#include <map>

#include "spotwise/results.hpp"

namespace spotwise {

/// Under their files' names, without ".tsv".
using NamedTables = std::map<std::string, DataFrame>;

[[nodiscard]] inline NamedTables name_tables(Expression expression, Tests tests) {
  NamedTables tables;
  tables["expression"] = std::move(expression.by_condition);
  tables["profiles"] = std::move(expression.by_replicate);
  tables["replicates"] = std::move(expression.replicates);
  tables["tests"] = std::move(tests.genes);
  tables["abundance"] = std::move(tests.abundance);
  tables["untested"] = std::move(tests.untested);
  return tables;
}

[[nodiscard]] inline std::vector<std::string> file_names(const NamedTables& tables) {
  std::vector<std::string> names;
  for (const auto& table : tables) names.push_back(table.first + ".tsv");
  return names;
}

}  // namespace spotwise
