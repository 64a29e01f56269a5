#pragma once
#include "methods/details/label_cells.hpp"
#include "pipeline/plan.hpp"

namespace spotwise {

/// "fractions", "total_counts" and "misfit".
[[nodiscard]] Outputs as_outputs(Fractions fractions);
/// Of its labels and niches.
[[nodiscard]] Outputs as_outputs(Details details);

/// The fractions of those groups of types and any intervals of them, as the part "groups".
[[nodiscard]] Derivation derive_groups(const TypeGroups& groups, bool with_intervals);

/// All that a deconvolution into these types will give, without values for the spots. Collective.
[[nodiscard]] Outputs list_outputs(const Plan& plan, const std::vector<std::string>& types, RunLog& log);

inline void append(Outputs& all, Outputs more) { std::ranges::move(more, std::back_inserter(all)); }

/// Null if there is none of that name.
template <class Values, class AnyOutputs>
[[nodiscard]] auto* find_output(AnyOutputs& outputs, const std::string& name) {
  const auto found = std::ranges::find(outputs, name, &Output::name);
  return found == outputs.end() ? nullptr : &std::get<Values>(found->values);
}

}  // namespace spotwise
