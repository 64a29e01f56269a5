#include "spotwise/pooling.hpp"

#include <algorithm>
#include <numeric>

#include "app/pool_sample.hpp"
#include "base/error.hpp"
#include "base/session.hpp"
#include "data/annotated_data.hpp"
#include "data/factor.hpp"
#include "formats/imaging/transcript_table.hpp"
#include "formats/text/table_columns.hpp"
#include "formats/text/table_reader.hpp"

namespace spotwise {
namespace {

using Names = std::vector<std::string>;
using FactorReader = std::function<Factor(Range)>;

constexpr Index piece_rows = 1 << 18;

/// Keeps a column's codes from piece to piece, whatever levels each piece comes with.
std::vector<SmallIndex> recode(const Factor& piece, LevelCoder& coder) {
  const std::vector<SmallIndex> codes = transformed(piece.levels, std::ref(coder));
  return transformed(piece.codes, [&](SmallIndex code) { return codes[code]; });
}

FactorReader read_or_blank(const Annotations& table, const std::string& column, const char* option) {
  return [=](Range rows) {
    return column.empty() ? Factor{{""}, std::vector<SmallIndex>(rows.size())}
                          : read_column(table, column, option, rows);
  };
}

/// Each slice of each sample, which no square crosses. They are numbered as they are first read.
class Parts {
 public:
  Parts(FactorReader slices, FactorReader samples) : read_{std::move(slices), std::move(samples)} {}
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;
  ~Parts() = default;

  /// Its levels are the names of the parts' slices, and so may repeat.
  Factor read(Range rows) {
    const std::vector<SmallIndex> slices = recode(read_[0](rows), coders_[0]);
    const std::vector<SmallIndex> samples = recode(read_[1](rows), coders_[1]);
    std::vector<SmallIndex> codes(rows.size());
    for (Index i = 0; i < rows.size(); ++i) {
      const auto [entry, added] = numbers_.try_emplace({slices[i], samples[i]}, static_cast<SmallIndex>(names_.size()));
      codes[i] = entry->second;
      if (!added) continue;
      names_.push_back(keys_[0].levels[slices[i]]);
      first_rows_.push_back(rows.begin + i);
    }
    return {names_, std::move(codes)};
  }

  /// Notes what the squares inherit from a table whose rows have all been read. Their slices must be these parts.
  void hand_down(const Annotations& table, Index rows, PooledTissue& pooled) {
    const auto is_constant = [&](const std::string& column) {
      Factor all;
      LevelCoder coder(all);
      std::vector<SmallIndex> firsts(names_.size(), -1);
      // The first rows rule out most.
      for (Range piece{0, std::min<Index>(rows, 1000)}; piece.size() > 0;
           piece = {piece.end, std::min(rows, piece.end + piece_rows)}) {
        const std::vector<SmallIndex> values = recode(table.read(column, piece), coder);
        const std::vector<SmallIndex> parts =
            names_.size() > 1 ? read(piece).codes : std::vector<SmallIndex>(piece.size());
        for (Index i = 0; i < piece.size(); ++i) {
          if (const SmallIndex before = std::exchange(firsts[parts[i]], values[i]); before >= 0 && before != values[i])
            return false;
        }
      }
      return true;
    };
    std::ranges::copy_if(table.columns, std::back_inserter(pooled.columns), is_constant);
    pooled.input_rows = transformed(pooled.slices.codes, [&](SmallIndex part) { return first_rows_[part]; });
  }

 private:
  std::array<FactorReader, 2> read_;
  std::array<Factor, 2> keys_;
  std::array<LevelCoder, 2> coders_{LevelCoder(keys_[0]), LevelCoder(keys_[1])};
  std::map<std::pair<SmallIndex, SmallIndex>, SmallIndex> numbers_;
  Names names_;
  std::vector<Index> first_rows_;
};

/// Gene j becomes column columns[j].
PooledTissue read_squares(const Dataset& squares, std::vector<SmallIndex> columns, RunLog& log) {
  const Range all{0, squares.matrix.rows};
  const GeneMap genes{std::move(columns), squares.matrix.columns};
  CountReader reader(squares.matrix, all);
  Counts counts;
  counts.rows.num_columns = genes.num_columns;
  const Progress progress = log.progress();
  for_each_piece(all, 8192, [&](Range rows) {
    reader.read(indices_of(rows), genes, counts);
    progress(rows.end, all.end);
  });
  if (!reader.mended_rows().empty())
    log.warn(fmt::format("{}: {} squares had an absurd count, which is left out", squares.source,
                         reader.mended_rows().size()));
  PooledTissue pooled;
  pooled.counts = std::move(counts.rows);
  pooled.names = squares.read_names(all);
  pooled.positions = squares.read_positions(all);
  if (std::ranges::count(pooled.positions[2], 0) == all.end) pooled.positions[2].clear();
  pooled.slices = squares.read_slides(all);
  return pooled;
}

PooledTissue pool_transcripts(const std::string& source, const ColumnReader& read, const TranscriptColumns& columns,
                              double size, RunLog& log) {
  Input squares = open_transcript_table(source, read, columns, {.layer = "", .bin_size = size, .alone = true}, log);
  squares.source = source;
  std::vector<Names>& lists = squares.genes.lists;
  std::vector<Index> order = indices_of({0, squares.matrix.columns});
  std::ranges::stable_sort(order, {}, [&](Index gene) -> const std::string& { return lists[0][gene]; });
  std::vector<SmallIndex> places(order.size());
  for (SmallIndex j = 0; j < std::ssize(order); ++j) places[order[j]] = j;
  PooledTissue pooled = read_squares(squares, std::move(places), log);
  for (Names& list : lists) reorder(list, order);
  pooled.genes = std::move(lists);
  return pooled;
}

PooledTissue pool_input(const std::filesystem::path& file, const PoolOptions& options, RunLog& log) {
  if (!options.sample_key.empty())
    refuse("{} is a file, which takes no sample_key; name that column as slice_key", file.string());
  const std::optional<TranscriptColumns> columns = find_transcript_columns(file, options.slice_key);
  if (!columns) refuse("{} is no table of transcripts; read it into an object, and pool that", file.string());
  const Progress progress = log.progress();
  const auto read = [&](const ColumnChoice& choice, const RunVisitor& visit) {
    read_table_columns(file, choice, [&](const ColumnRun& run) {
      visit(run);
      progress(0, 1);  // its length is not known, but it can be cancelled
    });
  };
  return pool_transcripts(file.string(), read, *columns, options.bin_size, log);
}

PooledTissue pool_input(const TranscriptFrame& frame, const PoolOptions& options, RunLog& log) {
  const Annotations& table = frame.table;
  TranscriptColumns columns = choose_transcript_columns(table.where, table.columns, options.slice_key);
  Parts parts(read_or_blank(table, columns.slice, "slice_key"), read_or_blank(table, options.sample_key, "sample_key"));
  if (columns.slice.empty()) columns.slice = options.sample_key;
  const Progress progress = log.progress();
  const auto read = [&](const ColumnChoice& choice, const RunVisitor& visit) {
    ColumnRun run(choice);
    std::vector<LevelCoder> coders(run.texts.begin(), run.texts.end());
    for_each_piece({0, frame.rows}, piece_rows, [&](Range rows) {
      run.rows = rows.size();
      Factor own_parts = parts.read(rows);
      for (std::size_t j = 0; j < choice.texts.size(); ++j) {
        if (choice.texts[j] == columns.slice) {
          run.texts[j] = own_parts;
        } else {
          run.texts[j].codes = recode(table.read(choice.texts[j], rows), coders[j]);
        }
      }
      run.numbers =
          transformed(choice.numbers, [&](const std::string& name) { return frame.read_numbers(name, rows); });
      visit(run);
      progress(rows.end, frame.rows);
    });
  };
  PooledTissue pooled = pool_transcripts(table.where, read, columns, options.bin_size, log);
  parts.hand_down(table, frame.rows, pooled);
  return pooled;
}

PooledTissue pool_input(const AnnotatedData& object, const PoolOptions& options, RunLog& log) {
  const Dataset found = find_counts(object, options.layer, log);
  require_layer(options.layer, {found.matrix.name});
  const TissueReader whole = join_samples(Communicator(), {Sample{{""}, found}}, {options.slice_key}, log);
  const Range all{0, found.matrix.rows};
  std::vector<Spot> spots = whole.own_spots().load();
  const auto read_slices = [&](Range rows) {
    return Factor{whole.slices(), transformed(indices_of(rows), [&](Index i) { return whole.own_spots()[i].slice; })};
  };
  Parts parts(read_slices, read_or_blank(*found.obs, options.sample_key, "sample_key"));
  const Factor own_parts = parts.read(all);
  for (Index i = 0; i < all.end; ++i) spots[i].slice = own_parts.codes[i];
  const Dataset squares = pool_spots(whole.samples()[0].spots, spots, own_parts.levels, options.bin_size,
                                     std::make_shared<SpillFile>(), log);
  std::vector<SmallIndex> genes(found.matrix.columns);
  std::iota(genes.begin(), genes.end(), 0);
  PooledTissue pooled = read_squares(squares, std::move(genes), log);
  pooled.matrix = found.matrix.name;
  parts.hand_down(*found.obs, all.end, pooled);
  return pooled;
}

}  // namespace

PooledTissue pool(const Context& context, const Poolable& input, const PoolOptions& options) {
  const Call call(context);
  if (context.ranks() > 1) throw std::logic_error("objects in memory belong to one process");
  check_bin_size(options.bin_size);
  call.log().begin("pool");
  PooledTissue pooled = std::visit([&](const auto& some) { return pool_input(some, options, call.log()); }, input);
  if (const auto& parts = pooled.slices.codes; std::ranges::count(parts, parts[0]) < std::ssize(parts)) {
    std::map<SmallIndex, std::size_t> numbers;
    for (std::size_t i = 0; i < parts.size(); ++i)
      pooled.names[i] += fmt::format("-{}", numbers.try_emplace(parts[i], numbers.size() + 1).first->second);
  }
  pooled.slices = share_levels(Communicator(), pooled.slices);
  if (pooled.slices.levels == Names{""}) pooled.slices = {};
  return pooled;
}

}  // namespace spotwise
