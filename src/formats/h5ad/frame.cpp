#include "formats/h5ad/frame.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.hpp"
#include "data/factor.hpp"

namespace spotwise {
namespace {

Hdf5Node values_of(const Hdf5Node& column) {
  if (!column.is_group()) return column;
  return column[column.has("codes") ? "codes" : "values"];
}

template <class T>
void blank_masked(const std::optional<Hdf5Node>& mask, Range rows, std::vector<T>& values, const T& blank) {
  if (!mask) return;
  const auto missing = mask->read<SmallIndex>(rows);
  for (Index i = 0; i < rows.size(); ++i) {
    if (missing[i] != 0) values[i] = blank;
  }
}

}  // namespace

Column::Column(const Hdf5Node& node) : values_(values_of(node)) {
  categories_ = node.has("categories") ? node["categories"] : node.reference_attribute("categories");
  if (node.has("mask")) mask_ = node["mask"];
}

std::vector<std::string> Column::read_text(Range rows) const {
  if (categories_) return to_text(read_factor(rows));
  std::vector<std::string> text = values_.read_text(rows);
  blank_masked(mask_, rows, text, std::string());
  return text;
}

Factor Column::read_factor(Range rows) const {
  Factor factor;
  if (categories_) {
    const Hdf5Node names = values_of(*categories_);
    factor = {names.read_text({0, names.length()}), values_.read<SmallIndex>(rows)};
    const auto missing = static_cast<SmallIndex>(factor.levels.size());
    factor.levels.emplace_back();
    for (SmallIndex& code : factor.codes) {
      if (code >= missing)
        refuse("{} is damaged: it has the code {} for {} categories", values_.where(), code, missing);
      if (code < 0) code = missing;
    }
    return factor;
  }
  LevelCoder coder(factor);
  for_each_piece(rows, 1 << 16, [&](Range piece) {
    for (const std::string& value : read_text(piece)) factor.codes.push_back(coder(value));
  });
  return factor;
}

std::vector<double> Column::read_numbers(Range rows) const {
  if (categories_) refuse("{} holds categories, not numbers", values_.where());
  std::vector<double> numbers = values_.read<double>(rows);
  blank_masked(mask_, rows, numbers, double{NAN});
  return numbers;
}

Frame::Frame(Hdf5Node node, Index rows) : node_(std::move(node)), rows_(rows) {
  if (!node_.is_group()) refuse("{} was written by anndata before 0.7; save it again with a recent one", node_.where());
}

Column Frame::index() const {
  const std::string name = node_.text_attribute("_index");
  return column(name.empty() ? "_index" : name);
}

Annotations Frame::annotations() const {
  std::set<std::string> names;
  // A name with a slash is a group within a group, which only the list of columns shows.
  for (const auto& list : {node_.members(), node_.text_attributes("column-order")})
    names.insert(list.begin(), list.end());
  for (const std::string& other : {node_.text_attribute("_index"), std::string("__categories")}) names.erase(other);
  return {node_.where(),
          {names.begin(), names.end()},
          [open = node_.opener(), rows = rows_](const std::string& name, Range part) {
            return Frame(open(), rows).column(name).read_factor(part);
          }};
}

Column Frame::column(const std::string& name) const {
  Column found(node_[name]);
  if (found.size() != rows_)
    refuse("{}/{} has {} values; the matrix needs {}", node_.where(), name, found.size(), rows_);
  return found;
}

}  // namespace spotwise
