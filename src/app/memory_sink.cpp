#include "app/memory_sink.hpp"

#include "app/named_tables.hpp"
#include "app/report/expression_views.hpp"
#include "app/report/fit_views.hpp"
#include "app/report/tissue_maps.hpp"
#include "pipeline/study_tables.hpp"

namespace spotwise {
namespace {

using Kind = Output::Kind;

/// As the objects name them.
Outputs describe_spots(Outputs outputs, Factor slices) {
  std::ranges::find(outputs, "total_counts", &Output::name)->name = "counts";
  outputs.insert(std::ranges::find(outputs, "misfit", &Output::name) + 1,
                 {"slice", Kind::category, true, "", std::move(slices)});
  return outputs;
}

template <class T>
void join_values(std::vector<T>& all, const std::vector<T>& piece, Index total) {
  all.reserve(total);
  all.insert(all.end(), piece.begin(), piece.end());
}

void join_piece(Output& all, const Output& piece, Index spots) {
  if (const auto* table = std::get_if<Table>(&piece.values)) {
    auto& joined = std::get<Table>(all.values);
    join_values(joined.values, table->values, spots * table->columns);
    joined.rows += table->rows;
  }
  if (const auto* numbers = std::get_if<std::vector<Real>>(&piece.values))
    join_values(std::get<std::vector<Real>>(all.values), *numbers, spots);
  if (const auto* factor = std::get_if<Factor>(&piece.values))
    join_values(std::get<Factor>(all.values).codes, factor->codes, spots);
}

std::map<std::string, Fact> list_facts(const Diagnosis& diagnosis) {
  std::vector<std::string> unexplained;
  for (const UnexplainedRegion& region : diagnosis.unexplained_regions)
    std::ranges::copy(region.unexplained.genes, std::back_inserter(unexplained));
  std::map<std::string, std::vector<std::string>> unknown;
  for (const auto& [type, share] : diagnosis.unknown_types) unknown[type.name] = type.genes;
  std::vector<std::string> doubts;
  for (const auto& [deserves_doubt, text] : diagnosis.findings) {
    if (deserves_doubt) doubts.push_back(text);
  }
  return {{"reference_fit", diagnosis.reference_fit},
          {"agreement", diagnosis.agreement},
          {"unseen_types", diagnosis.unseen_types},
          {"unexplained_genes", unexplained},
          {"unknown_types", unknown},
          {"similar_types", diagnosis.similar_types},
          {"top_genes", diagnosis.top_genes},
          {"doubts", doubts}};
}

void restore_order(const std::vector<Index>& rows, Outputs& outputs) {
  std::vector<Index> order(rows.size());
  for (Index i = 0; i < std::ssize(rows); ++i) order[rows[i]] = i;
  for (auto& [name, kind, mapped, part, values] : outputs) {
    if (kind == Kind::by_type) reorder(std::get<Table>(values).values, order, std::get<Table>(values).columns);
    if (kind == Kind::number) reorder(std::get<std::vector<Real>>(values), order);
    if (kind == Kind::category) reorder(std::get<Factor>(values).codes, order);
  }
}

}  // namespace

Outputs known_outputs() {
  Outputs outputs = describe_spots(as_outputs(Fractions()), {});
  for (const Derivation& derivation : standard_derivations()) append(outputs, derivation.outputs);
  append(outputs, as_outputs(Details{CellLabels(), Niches(), {}, {}}));
  append(outputs, derive_groups({}, true).outputs);
  return outputs;
}

void MemorySink::expect(const Model& /*model*/, const std::vector<std::string>& types,
                        const std::vector<std::string>& groups, const Outputs& /*outputs*/) {
  results_.types = types;
  results_.groups = groups;
}

void MemorySink::take_counts(const CountSplitter& splitter, const std::vector<std::string>& /*types*/) {
  results_.split = splitter.split_all();
}

void MemorySink::take_details(Outputs outputs) {
  if (const Table* pairs = find_output<Table>(outputs, "colocation"))
    results_.views.colocation = dump_json(describe_colocation(*pairs));
  append(results_.outputs, std::move(outputs));
}

PieceTaker MemorySink::take_pieces(const Estimates& estimates) {
  return [this, spots = estimates.values.rows()](Range rows, const Outputs& piece) {
    if (rows.begin == 0) pieces_ = piece;
    for (std::size_t n = 0; rows.begin > 0 && n < piece.size(); ++n) join_piece(pieces_[n], piece[n], spots);
  };
}

void MemorySink::take_study(Expression expression, Tests tests) {
  results_.views.expression = dump_json(describe_expression(expression));
  results_.design = expression.estimates->design.describe();
  results_.tables = name_tables(std::move(expression), std::move(tests));
}

ObjectResults MemorySink::finish(const Plan& plan, Analysis done, const std::vector<Index>& rows) {
  if (plan.given) return std::move(results_);
  results_.views.fit = dump_json(describe_fit(done.diagnosis));
  results_.facts = list_facts(done.diagnosis);
  if (!plan.request.estimator().traits().transductive) results_.model = std::move(done.model);
  Factor slices{plan.tissue.slices(), transformed(plan.tissue.own_spots(), &Spot::slice)};
  Outputs details = std::exchange(results_.outputs, describe_spots(std::move(pieces_), std::move(slices)));
  append(results_.outputs, std::move(details));
  if (!rows.empty()) restore_order(rows, results_.outputs);
  return std::move(results_);
}

}  // namespace spotwise
