#pragma once
#include <Rcpp.h>

#include <algorithm>

#include "spotwise/jobs.hpp"
#include "spotwise/pooling.hpp"

// Between R's objects and the library's. R's matrices are stored by columns, and its text is in UTF-8 here.
namespace spotwise::r {

using Names = std::vector<std::string>;

inline Rcpp::CharacterVector to_r(const Names& names) {
  Rcpp::CharacterVector text(names.size());
  for (R_xlen_t i = 0; i < text.size(); ++i) SET_STRING_ELT(text, i, Rf_mkCharCE(names[i].c_str(), CE_UTF8));
  return text;
}

inline Rcpp::CharacterVector to_r(const std::string& text) { return to_r(Names{text}); }
inline Rcpp::NumericVector to_r(double number) { return {number}; }

/// A named vector of text, or else a list.
template <class T>
auto to_r(const std::map<std::string, T>& entries) {
  std::conditional_t<std::is_same_v<T, std::string>, Rcpp::CharacterVector, Rcpp::List> values(entries.size());
  Names names;
  for (const auto& [name, value] : entries) {
    if constexpr (std::is_same_v<T, std::string>) {
      values[names.size()] = to_r(value)[0];
    } else {
      values[names.size()] = to_r(value);
    }
    names.push_back(name);
  }
  if (!names.empty()) values.names() = to_r(names);
  return values;
}

inline Rcpp::CharacterVector to_r(const Factor& factor) {
  const Rcpp::CharacterVector levels = to_r(factor.levels);
  Rcpp::CharacterVector text(factor.codes.size());
  for (R_xlen_t i = 0; i < text.size(); ++i)
    SET_STRING_ELT(text, i, factor.codes[i] < 0 ? NA_STRING : STRING_ELT(levels, factor.codes[i]));
  return text;
}

template <class T>
Rcpp::NumericVector to_r(const std::vector<T>& numbers) {
  Rcpp::NumericVector converted(Rcpp::no_init(std::ssize(numbers)));
  std::ranges::transform(numbers, converted.begin(),
                         [](T value) { return std::isnan(value) ? NA_REAL : static_cast<double>(value); });
  return converted;
}

inline Rcpp::NumericMatrix to_r(const Table& table) {
  Rcpp::NumericMatrix matrix(static_cast<int>(table.rows), static_cast<int>(table.columns));
  for (Index i = 0; i < table.rows; ++i) {
    for (Index j = 0; j < table.columns; ++j) matrix(i, j) = std::isnan(table(i, j)) ? NA_REAL : table(i, j);
  }
  return matrix;
}

/// A column for each axis that there is, or NULL.
inline Rcpp::RObject to_r(const Positions& positions) {
  if (positions[0].empty()) return R_NilValue;
  Rcpp::NumericMatrix matrix(static_cast<int>(positions[0].size()), positions[2].empty() ? 2 : 3);
  for (int axis = 0; axis < matrix.ncol(); ++axis) std::ranges::copy(positions[axis], matrix.column(axis).begin());
  return matrix;
}

template <class T>
TableOf<T> to_table(const Rcpp::NumericMatrix& matrix) {
  TableOf<T> table(matrix.nrow(), matrix.ncol());
  for (Index i = 0; i < table.rows; ++i) {
    for (Index j = 0; j < table.columns; ++j) table(i, j) = static_cast<T>(matrix(i, j));
  }
  return table;
}

/// From a list of levels, and codes that count from 0.
inline Factor to_factor(const Rcpp::List& pair) {
  return {Rcpp::as<Names>(pair[0]), Rcpp::as<std::vector<SmallIndex>>(pair[1])};
}

inline Positions to_positions(const Rcpp::NumericMatrix& matrix, Range rows) {
  Positions positions;
  for (Index axis = 0; axis < std::min(matrix.ncol(), 3); ++axis) {
    const double* column = matrix.begin() + axis * matrix.nrow();
    positions[axis].assign(column + rows.begin, column + rows.end);
  }
  return positions;
}

/// `table` is from as_table().
inline Annotations borrow_table(const Rcpp::List& table) {
  return {Rcpp::as<std::string>(table["where"]), Rcpp::as<Names>(table["columns"]),
          [read = Rcpp::as<Rcpp::Function>(table["read"])](const std::string& column, Range rows) {
            return to_factor(read(to_r(column), static_cast<double>(rows.begin), static_cast<double>(rows.size())));
          },
          [holds_names = Rcpp::as<Rcpp::Function>(table["holds_names"])](const std::string& column) {
            return Rcpp::as<bool>(holds_names(to_r(column)));
          }};
}

/// `source` is from as_source(). Its dgCMatrix of genes × spots is read in place, as spots × genes by rows.
inline AnnotatedData borrow_source(const Rcpp::List& source) {
  AnnotatedData data;
  data.source = Rcpp::as<std::string>(source["name"]);
  // NOLINTNEXTLINE(bugprone-exception-escape): moving an Rcpp::S4 copies it
  data.open_matrix = [counts = Rcpp::as<Rcpp::S4>(source["counts"]), where = data.source](const std::string& name) {
    const auto integers = [&](const char* slot) {
      const Rcpp::IntegerVector stored = counts.slot(slot);
      return std::span<const std::int32_t>(stored.begin(), stored.size());
    };
    const Rcpp::NumericVector values = counts.slot("x");
    if (name != "X") return std::optional<CountMatrix>();
    return std::optional(borrow_rows(where, integers("Dim")[0], integers("p"), integers("i"),
                                     std::span<const double>(values.begin(), values.size())));
  };
  data.open_var = [source](const CountMatrix& /*matrix*/) {
    return std::pair(Rcpp::as<Names>(source["genes"]), borrow_table(source["var"]));
  };
  data.open_obs = [source](Index /*rows*/) { return borrow_table(source["obs"]); };
  data.read_names = [names = Rcpp::as<Rcpp::CharacterVector>(source["names"])](Range rows) {
    Names part;
    for (Index i = rows.begin; i < rows.end; ++i) part.emplace_back(CHAR(STRING_ELT(names, i)));
    return part;
  };
  if (!Rf_isNull(source["positions"]))
    data.read_positions = [all = Rcpp::as<Rcpp::NumericMatrix>(source["positions"])](Range rows) {
      return to_positions(all, rows);
    };
  return data;
}

/// `frame` is from as_transcripts().
inline TranscriptFrame borrow_transcripts(const Rcpp::List& frame) {
  return {borrow_table(frame["table"]), static_cast<Index>(Rcpp::as<double>(frame["rows"])),
          [read = Rcpp::as<Rcpp::Function>(frame["read_numbers"])](const std::string& column, Range rows) {
            return Rcpp::as<std::vector<double>>(
                read(to_r(column), static_cast<double>(rows.begin), static_cast<double>(rows.size())));
          }};
}

}  // namespace spotwise::r
