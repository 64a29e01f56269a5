#include "data/sort_types.hpp"

#include <algorithm>

namespace spotwise {

std::vector<Index> order_by_name(const std::vector<std::string>& types) {
  std::vector<Index> order = indices_of({0, std::ssize(types)});
  std::ranges::sort(order, {}, [&](Index k) -> const std::string& { return types[k]; });
  return order;
}

Model with_sorted_types(Model model) {
  const std::vector<Index> order = order_by_name(model.types);
  Calibration& fit = model.calibration;
  reorder(model.types, order);
  for (std::vector<Real>* values :
       {&model.type_cells, &fit.size, &fit.bulk, &fit.trim, &fit.trim_limit, &fit.reference_counts})
    reorder(*values, order);
  for (Table* table : {&fit.prior, &fit.profiles, &model.shares, &model.labeller.weights})
    reorder(table->values, order, table->columns);
  reorder(model.labeller.weights.values, order);
  reorder(model.labeller.bias, order);
  model.gcn = {};
  model.pooled = {};
  return model;
}

}  // namespace spotwise
