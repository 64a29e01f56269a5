#pragma once
#include "spotwise/data.hpp"
#include "spotwise/results.hpp"

// The pipeline: data in, data out. Each function throws an InputError on a fault in its data or options.
namespace spotwise {

/// Learns how this tissue departs from the reference, and trains the networks, on a sample of its spots. The paper
/// preset learns nothing that it could apply again, so only deconvolve() takes that.
[[nodiscard]] Model fit(const Context& context, const Reference& reference, const Tissue& tissue,
                        const Settings& settings = {});

/// Any tissue of the model's platform will do. The result has no intervals yet.
[[nodiscard]] Fractions predict(const Context& context, const Model& model, const Tissue& tissue,
                                const Checkpoint* checkpoint = nullptr);

/// Judges the reference by a few thousand spots, and warns unless it fits well.
[[nodiscard]] Diagnosis diagnose(const Context& context, const Model& model, const Tissue& tissue,
                                 const Fractions& fractions);

void add_intervals(const Context& context, const Diagnosis& diagnosis, Fractions& fractions);

/// A reference for this tissue, without single cells. Of the `settings`, it heeds the seed and the excluded genes.
[[nodiscard]] Reference make_reference(const Context& context, TypeGuide guide, const Tissue& tissue,
                                       const Settings& settings = {});

/// All of those in turn, which is faster than calling each.
[[nodiscard]] Deconvolution deconvolve(const Context& context, const Reference& reference, const Tissue& tissue,
                                       const Settings& settings = {});
[[nodiscard]] Deconvolution deconvolve(const Context& context, const Model& model, const Tissue& tissue,
                                       const Checkpoint* checkpoint = nullptr);

/// Spots × types: each type's share of a spot's counts, rather than of its cells.
[[nodiscard]] Table rna_fractions(const Model& model, const Fractions& fractions);

/// Refuses at once what find_details() would, for fractions of those types.
void check_details(const Context& context, const std::vector<std::string>& types, const Tissue& tissue,
                   const DetailOptions& options);

/// Goes on from the fractions: to labels, niches, numbers of cells, and groups of types. The labels do better with
/// the layer "likelihood".
[[nodiscard]] Details find_details(const Context& context, const Deconvolution& done, const Tissue& tissue,
                                   const DetailOptions& options = {});

/// The parts add up to the counts.
[[nodiscard]] SplitCounts split_counts(const Context& context, const Deconvolution& done, const Tissue& tissue);

/// Where a study gets its types' sizes and prior profiles.
using TypeSource = std::variant<const Reference*, const Model*>;

/// Refuses at once what estimate_expression() would, such as a replicate with too few spots. It takes `fractions` if
/// they are known already.
void check_study(const Context& context, TypeSource types, const Tissue& tissue, const StudyOptions& options = {},
                 const Fractions* fractions = nullptr);

/// Each type's expression in each replicate of the tissue's samples. Of `fractions`, it needs the types and values, and
/// does better with the layer "likelihood". The region key "niche" means `niches`, unless the tissue has such a column.
[[nodiscard]] Expression estimate_expression(const Context& context, TypeSource types, const Tissue& tissue,
                                             const Fractions& fractions, const StudyOptions& options = {},
                                             const Checkpoint* checkpoint = nullptr,
                                             const std::optional<Niches>& niches = {});

/// Tests each gene in each type, and each type's abundance, across the replicates.
[[nodiscard]] Tests test_expression(const Context& context, const Expression& expression);

/// Estimates and tests each type's expression in bulk samples, from their `prior` proportions.
[[nodiscard]] BulkFit dsection(const Context& context, const BulkTable& expression, const BulkTable& prior,
                               const BulkOptions& options = {});

}  // namespace spotwise
