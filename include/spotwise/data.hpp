#pragma once
#include <array>
#include <cmath>
#include <map>
#include <variant>

#include "spotwise/context.hpp"

// What the pipeline reads. Data stays where it is, in memory or in files, and each rank reads only its share. Whatever
// is borrowed must outlive the objects that are made from it.
namespace spotwise {

/// Gives `rows` as they are stored: columns in any order, repeated or out of range, and zeros.
using RowReader = std::function<void(Range rows, SparseRows& out)>;

/// What about a million of a matrix's values show.
struct ValueSurvey {
  std::optional<Real> invalid;  ///< One that is negative or not finite.
  bool whole = true;
  Real highest = 0;
  double mean = 0;
  /// A value above this that also outweighs the rest of its row is an error in the data, and is left out.
  Real absurd = HUGE_VALF;
};

/// A source of rows: the counts of cells or spots × genes.
struct CountMatrix {
  std::string where;  ///< The file or object and the part of it, for messages.
  std::string name;   ///< That part alone.
  Index rows = 0;
  Index columns = 0;
  double entries = 0;  ///< That are not zero; for a dense matrix, an estimate.
  /// Readers of the rows in a share, which threads may use at the same time, one each. A reader holds no open file and
  /// no buffer until its first use.
  std::function<std::vector<RowReader>(Range share, Index count)> readers{};
  ValueSurvey values{};
};

template <class... T>
using SpanOfAny = std::variant<std::span<const T>...>;
using Indices = SpanOfAny<std::int32_t, std::int64_t>;
using Numbers = SpanOfAny<float, double, std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, std::int32_t,
                          std::uint32_t, std::int64_t, std::uint64_t>;

/// Reads compressed sparse rows in place: row i has the entries [offsets[i], offsets[i + 1]) of `genes` and `values`.
[[nodiscard]] CountMatrix borrow_rows(const std::string& where, Index num_genes, Indices offsets, Indices genes,
                                      Numbers values);
/// Reads a row-major matrix in place.
[[nodiscard]] CountMatrix borrow_dense(const std::string& where, Index rows, Index num_genes, Numbers values);

/// The ways in which data names its genes, best first: each list has a name for every gene.
struct GeneNames {
  std::string source;  ///< For messages.
  std::vector<std::vector<std::string>> lists;
};

/// Named columns that describe the rows, or the genes.
struct Annotations {
  std::string where;  ///< For messages.
  std::vector<std::string> columns;
  std::function<Factor(const std::string& column, Range rows)> read;
  /// Whether it is stored as categories or text, even if those read as numbers.
  std::function<bool(const std::string& column)> holds_names = [](const std::string&) { return false; };
};

/// x, y and z, which may be empty. A spot without a position has NaN.
using Positions = std::array<std::vector<double>, 3>;

/// Cells or spots.
struct Dataset {
  std::string source;  ///< For messages.
  CountMatrix matrix;
  GeneNames genes;  ///< A feature that is no gene has empty names.
  std::function<std::vector<std::string>(Range)> read_names;
  bool segmented = false;  ///< Its rows are known to be single cells of a tissue.
  // It may lack these.
  std::optional<Annotations> obs;
  std::function<Positions(Range)> read_positions;
  std::function<Factor(Range)> read_slides;  ///< Its slices, if obs has no column for them.
  std::function<GeneNames()> read_genes;     ///< In place of the lists of `genes`, to save memory.
  Index spots_outside = 0;                   ///< Of the tissue, once a Tissue has found them. They are read as empty.
};

/// From plain arrays, of which it keeps all but the counts. Its rows are named by their numbers.
[[nodiscard]] Dataset make_dataset(CountMatrix counts, std::vector<std::string> genes, Positions positions = {},
                                   std::map<std::string, Factor> obs = {});

/// An object that is laid out like AnnData, in which the counts and the genes' names are still to be found.
struct AnnotatedData {
  std::string source;
  /// "X", "raw/X" or "layers/NAME", or nothing if it has none of that name.
  std::function<std::optional<CountMatrix>(const std::string& name)> open_matrix;
  /// The index and the columns of the genes of a matrix that it gave.
  std::function<std::pair<std::vector<std::string>, Annotations>(const CountMatrix&)> open_var;
  /// It is told how many rows that matrix has, before any is read.
  std::function<Annotations(Index rows)> open_obs;
  std::function<std::vector<std::string>(Range)> read_names;
  std::function<Positions(Range)> read_positions;  ///< May be empty.
};

/// Takes `layer` if that is there, and otherwise looks for the counts, as docs/inputs.md says.
/// @throws InputError if it seems to hold something else than counts.
[[nodiscard]] Dataset find_counts(const Context& context, const AnnotatedData& data, const std::string& layer = "");

/// The empty level stands for cells without a label.
struct Labels {
  std::string source;  ///< For messages.
  Factor own;          ///< Of this rank's share of the cells, under levels that all ranks have.
  std::vector<Index> totals;
  std::vector<Index> on_lower_ranks;
};

/// Labelled single cells.
struct Reference {
  Dataset cells;
  Labels labels;
  Factor batches{};  ///< Of this rank's share of the cells, like the labels. It has no levels if all are of one.
  TypeOrigin origin = TypeOrigin::cells;  ///< With any other, its cells are simulated.
};

/// Each type's mean counts, CPM or TPM.
struct Profiles {
  GeneNames genes;
  std::vector<std::string> types;
  DoubleTable means;  ///< Genes × types.
};

struct Markers {
  std::string source;                                      ///< For messages.
  std::vector<std::pair<std::string, std::string>> pairs;  ///< A type, and one of its genes.
};

/// What is known of the types where there are no single cells: their profiles, their markers, or only their number.
using TypeGuide = std::variant<Profiles, Markers, Index>;

/// Takes the labels from a column of obs, and the batches from `batch_key` or else from the usual columns.
/// @throws InputError if there is no such column, or if it has under two or too many different labels.
[[nodiscard]] Reference make_reference(const Context& context, Dataset cells, const std::string& cell_type_key,
                                       const std::string& batch_key = "");

/// What a study's sheet says of a sample. Only a study needs more than the name.
struct SampleInfo {
  std::string name;
  std::string condition{};
  std::string replicate{};                       ///< The donor.
  std::map<std::string, std::string> columns{};  ///< Any others, such as its batch.
};

struct Sample {
  SampleInfo info;
  Dataset spots;
};

/// Where a spot lies, in the tissue and in the input.
struct Spot {
  Index input_row = 0;
  double x = 0;
  double y = 0;
  SmallIndex slice = 0;
  Real z = 0;  ///< Finite.

  /// A spot without a position is fitted without neighbours. The bound keeps squared distances finite.
  [[nodiscard]] bool placed() const { return std::abs(x) < 1e100 && std::abs(y) < 1e100; }
  void unplace() { x = y = NAN; }
};

class TissueReader;

/// Samples as one list of spots, of which each rank holds a run. It serves the context that it was made with, and
/// never changes.
class Tissue {
 public:
  /// A sample is a slice, split further by its column `slice_key`, or as docs/inputs.md says if that is empty.
  Tissue(const Context& context, std::vector<Sample> samples, const std::string& slice_key = "");
  Tissue(const Context& context, Dataset spots, const std::string& slice_key = "");

  [[nodiscard]] Index total_spots() const;
  /// In the order of their first spots.
  [[nodiscard]] const std::vector<std::string>& slices() const;
  [[nodiscard]] const std::vector<Spot>& own_spots() const;

  /// For the library itself.
  [[nodiscard]] const TissueReader& spots() const { return *spots_; }

 private:
  std::shared_ptr<const TissueReader> spots_;
  std::shared_ptr<const std::vector<Spot>> own_spots_;
};

/// One of DSection's two tables, of genes or of types × samples.
struct BulkTable {
  std::string source;                   ///< For messages.
  std::vector<std::string> conditions;  ///< Of each sample.
  std::vector<std::string> names;
  DoubleTable values;
  std::vector<std::string> places{};  ///< Of each row, for messages; may be empty.
};

}  // namespace spotwise
