#include "base/parallel/block_sums.hpp"

#include "base/linalg/row_primitives.hpp"
#include "base/parallel/for_each.hpp"
#include "base/parallel/transport.hpp"

namespace spotwise {
namespace {

/// Pushes the rows on a stack in turn, and after row i adds up the top two merges(i) times. What is left is the result.
struct MergeRows {
  static constexpr Index strip = 256;

  Matrix rows;
  Array<SmallIndex> merges;
  Index deepest;
  Matrix results;

  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void operator()(const Lanes& lanes, Index item) const {
    const Range columns = fixed_piece({0, num_columns(rows)}, strip, item);
    Real* stack = lanes.scratch(deepest * strip);
    Index depth = 0;
    for (Index i = 0; i < num_rows(rows); ++i) {
      const Real* sum = row_of(rows, i) + columns.begin;
      Real* top = stack + depth++ * strip;
      if (merges(i) == 0) lanes.each(columns.size(), [&](Index j) { top[j] = sum[j]; });
      for (Index merge = 0; merge < merges(i); ++merge, --depth, sum = top) {
        top -= strip;
        lanes.each(columns.size(), [&](Index j) { top[j] += sum[j]; });
      }
    }
    for (Index i = 0; i < num_rows(results); ++i) {
      Real* result = row_of(results, i) + columns.begin;
      lanes.each(columns.size(), [&](Index j) { result[j] = i < depth ? stack[i * strip + j] : 0; });
    }
  }
};

/// Merges `subtrees`, which are runs of blocks in order, wherever two are siblings. Returns MergeRows' counts.
std::vector<SmallIndex> merge_siblings(std::vector<Range>& subtrees, Index total_blocks) {
  const auto siblings = [&](Range left, Range right) {
    const bool right_is_whole =
        right.size() == left.size() || (right.size() < left.size() && right.end == total_blocks);
    return right_is_whole && left.begin % (2 * left.size()) == 0;
  };
  std::vector<SmallIndex> merges;
  std::vector<Range> stack;
  for (Range next : subtrees) {
    merges.push_back(0);
    for (; !stack.empty() && siblings(stack.back(), next); stack.pop_back(), ++merges.back())
      next.begin = stack.back().begin;
    stack.push_back(next);
  }
  subtrees = stack;
  return merges;
}

}  // namespace

BlockSums::BlockSums(Index own_blocks, Index width)
    : partials_(zero_matrix("spotwise::parallel::partials", own_blocks, width)),
      total_(allocate_array<Real>("spotwise::parallel::total", width)) {}

BlockSums::Merges BlockSums::upload(const std::vector<SmallIndex>& counts) {
  Merges merges{to_device("spotwise::parallel::merges", counts)};
  Index depth = 0;
  for (const SmallIndex count : counts) {
    merges.deepest = std::max(merges.deepest, ++depth);
    depth -= count;
  }
  return merges;
}

void BlockSums::merge_rows(const Matrix& rows, const Merges& merges, const Matrix& results) {
  launch("spotwise::parallel::merge_blocks", divide_up(num_columns(rows), MergeRows::strip),
         merges.deepest * MergeRows::strip, MergeRows{rows, merges.counts, merges.deepest, results});
}

const BlockSums::Plan& BlockSums::plan(const Layout& layout) {
  const Communicator& comm = layout.comm();
  Plan& made = plans_[layout.total_blocks()];
  if (!made.first_subtrees.empty()) return made;
  std::vector<Range> all;
  made.first_subtrees = {0};
  for (int r = 0; r < comm.size(); ++r) {
    std::vector<Range> subtrees;
    for (const Index block : indices_of(layout.blocks_of(r))) subtrees.push_back({block, block + 1});
    const std::vector<SmallIndex> merges = merge_siblings(subtrees, layout.total_blocks());
    if (r == comm.rank()) made.own = upload(merges);
    all.insert(all.end(), subtrees.begin(), subtrees.end());
    made.first_subtrees.push_back(std::ssize(all));
  }
  if (comm.size() == 1) return made;
  const Index width = num_columns(partials_);
  made.subtrees = allocate_matrix("spotwise::parallel::subtrees",
                                  made.first_subtrees[comm.rank() + 1] - made.first_subtrees[comm.rank()], width);
  made.received = allocate_matrix("spotwise::parallel::received", std::ssize(all),
                                  even_part(width, comm.size(), comm.rank()).size());
  made.top = upload(merge_siblings(all, layout.total_blocks()));
  return made;
}

const Vector& BlockSums::total(const Layout& layout) {
  const Communicator& comm = layout.comm();
  const Index width = num_columns(partials_);
  const auto& [own_merges, top_merges, first_subtrees, subtrees, received] = plan(layout);
  const Matrix total(total_.data(), 1, width);
  merge_rows(slice_rows(partials_, {0, layout.own_blocks()}), own_merges, comm.size() == 1 ? total : subtrees);
  if (comm.size() == 1) return total_;

  const auto columns_of = [&](int rank) { return even_part(width, comm.size(), rank); };
  const Range own = columns_of(comm.rank());
  Exchange exchange;
  for (int r = 0; r < comm.size(); ++r) {
    for (Index i = first_subtrees[r]; i < first_subtrees[r + 1]; ++i)
      exchange.receives.push_back({r, row_of(received, i), own.size()});
    for (Index i = 0; i < num_rows(subtrees); ++i) {
      exchange.sends.push_back({r, row_of(subtrees, i) + columns_of(r).begin, columns_of(r).size()});
    }
  }
  comm.transport().start(exchange);
  comm.transport().finish();
  merge_rows(received, top_merges, slice_columns(total, own));
  comm.transport().share(total_.data(), width);
  return total_;
}

void sum_block_columns(const Matrix& rows, Index block_rows, const Matrix& sums) {
  for_each_row(
      "spotwise::parallel::sum_block_columns", divide_up(num_rows(rows), block_rows),
      SPOTWISE_ROW_LAMBDA(lanes, block) {
        const Range part = fixed_piece({0, num_rows(rows)}, block_rows, block);
        combine_rows(lanes, Ones(), part.size(), StridedRows{row_of(rows, part.begin), pitch(rows)}, num_columns(rows),
                     row_of(sums, block));
      });
}

std::vector<Real> sum_columns(const Layout& layout, const Matrix& own_rows) {
  BlockSums sums(layout.own_blocks(), num_columns(own_rows));
  sum_block_columns(own_rows, layout.block_rows(), sums.partials());
  return to_host(sums.total(layout));
}

}  // namespace spotwise
