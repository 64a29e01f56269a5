#include "app/report/page.hpp"
#include "app/report/tissue_maps.hpp"
#include "base/error.hpp"
#include "base/session.hpp"
#include "methods/graph/spatial_edges.hpp"
#include "pipeline/outputs.hpp"
#include "spotwise/jobs.hpp"

namespace spotwise {
namespace {

template <class Values>
Values take_output(Outputs& outputs, const std::string& name) {
  Values* found = find_output<Values>(outputs, name);
  if (found == nullptr) refuse("the spots' results lack their {}", name);
  Values values = std::move(*found);
  std::erase_if(outputs, [&](const Output& output) { return output.name == name; });
  return values;
}

bool fits(const Table& table, Index spots, Index types) { return table.rows == spots && table.columns == types; }
bool fits(const std::vector<Real>& numbers, Index spots, Index /*types*/) { return std::ssize(numbers) == spots; }
bool fits(const Factor& factor, Index spots, Index /*types*/) { return std::ssize(factor.codes) == spots; }

}  // namespace

std::string render_report(const Context& context, std::optional<MappedSpots> spots, const ReportViews& views,
                          const std::vector<std::string>& warnings) {
  const Call call(context);
  Json data = Json::object();
  if (!views.expression.empty()) data["expression"] = Json::parse(views.expression);
  if (!spots) return render_page(std::move(data), warnings);
  const Index rows = std::ssize(spots->names);
  if (rows == 0) refuse("there are no spots to report on");
  Outputs& outputs = spots->outputs;
  const auto is_end = [](const Output& output) { return output.name == "lower" || output.name == "upper"; };
  if (std::ranges::count_if(outputs, is_end) < 2) std::erase_if(outputs, is_end);
  for (const Output& output : outputs) {
    if (!std::visit([&](const auto& values) { return fits(values, rows, std::ssize(spots->types)); }, output.values))
      refuse("the spots' results differ in shape");
  }
  if (!views.fit.empty()) {
    data["fit"] = Json::parse(views.fit);
    if (data["fit"]["types"] != spots->types)
      refuse("the fractions' columns have changed since they were made, so the report cannot show them");
  }
  outputs.push_back({"fractions", Output::Kind::by_type, true, "", take_output<Table>(outputs, "fractions")});
  outputs.push_back(
      {"total_counts", Output::Kind::number, true, "", take_output<std::vector<Real>>(outputs, "counts")});
  outputs.push_back({"misfit", Output::Kind::number, true, "", take_output<std::vector<Real>>(outputs, "misfit")});
  for (Output& output : outputs) output.mapped = true;
  Dataset placed = make_dataset({"tissue", "", rows}, {}, std::move(spots->positions),
                                {{"slice", take_output<Factor>(outputs, "slice")}});
  placed.read_names = [&](Range part) {
    return std::vector(spots->names.begin() + part.begin, spots->names.begin() + part.end);
  };
  const Tissue tissue(context, std::move(placed));
  data["tissue"] = describe_maps(tissue.spots(), spots->types, std::move(outputs),
                                 slice_pitches(order_spots(tissue.spots()), std::ssize(tissue.slices())));
  if (!views.colocation.empty()) data["colocation"] = Json::parse(views.colocation);
  return render_page(std::move(data), warnings);
}

}  // namespace spotwise
