#include "spotwise/parallel/block_sums.hpp"

#include "spotwise/parallel/for_each.hpp"

namespace spotwise {
namespace {

/// Writes the sums of `columns` over `rows` of `source`, 64 columns at a time so that the sums stay in registers.
KOKKOS_INLINE_FUNCTION void add_rows(const Matrix& source, Range rows, Range columns, Real* sums) {
  constexpr Index strip = 64;
  Index first = columns.begin;
  for (; first + strip <= columns.end; first += strip) {
    double sum[strip] = {};
    for (Index i = rows.begin; i < rows.end; ++i) {
      const Real* row = row_of(source, i) + first;
      for (Index j = 0; j < strip; ++j) sum[j] += row[j];
    }
    for (Index j = 0; j < strip; ++j) sums[first + j] = static_cast<Real>(sum[j]);
  }
  for (; first < columns.end; ++first) {
    double sum = 0;
    for (Index i = rows.begin; i < rows.end; ++i) sum += source(i, first);
    sums[first] = static_cast<Real>(sum);
  }
}

void add_all_rows(const Matrix& source, const Vector& total, Index first_column) {
  constexpr Index columns_per_item = 256;
  for_each(
      "spotwise::parallel::add_blocks", divide_up(num_columns(source), columns_per_item), KOKKOS_LAMBDA(Index item) {
        add_rows(source, {0, num_rows(source)}, fixed_piece({0, num_columns(source)}, columns_per_item, item),
                 total.data() + first_column);
      });
}

}  // namespace

BlockSums::BlockSums(Index own_blocks, Index width)
    : partials_("spotwise::parallel::partials", own_blocks, width), total_("spotwise::parallel::total", width) {}

const Vector& BlockSums::total(const Layout& layout) {
  const Communicator& comm = layout.comm();
  if (comm.size() == 1) {
    add_all_rows(slice_rows(partials_, {0, layout.own_blocks()}), total_, 0);
    return total_;
  }
  const auto columns_of = [&](int rank) { return even_part(num_columns(partials_), comm.size(), rank); };
  const Range own = columns_of(comm.rank());
  if (num_rows(received_) != layout.total_blocks()) {
    received_ = allocate_matrix("spotwise::parallel::received", layout.total_blocks(), own.size());
  }

  Transfers transfers(comm);
  const auto outgoing = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), partials_);
  const auto incoming = Kokkos::create_mirror_view(received_);
  for (int r = 0; r < comm.size(); ++r) {
    for (Index b = layout.blocks_of(r).begin; b < layout.blocks_of(r).end; ++b) {
      transfers.receive(r, incoming.data() + b * own.size(), own.size() * sizeof(Real));
    }
    for (Index b = 0; b < layout.own_blocks(); ++b) {
      transfers.send(r, outgoing.data() + b * num_columns(partials_) + columns_of(r).begin,
                     columns_of(r).size() * sizeof(Real));
    }
  }
  transfers.wait();
  Kokkos::deep_copy(received_, incoming);
  add_all_rows(received_, total_, own.begin);

  const auto total = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), total_);
  for (int r = 0; r < comm.size(); ++r) {
    if (r == comm.rank()) continue;
    transfers.receive(r, total.data() + columns_of(r).begin, columns_of(r).size() * sizeof(Real));
    transfers.send(r, total.data() + own.begin, own.size() * sizeof(Real));
  }
  transfers.wait();
  Kokkos::deep_copy(total_, total);
  return total_;
}

void sum_block_columns(const Matrix& rows, Index block_rows, const Matrix& sums) {
  for_each(
      "spotwise::parallel::sum_block_columns", divide_up(num_rows(rows), block_rows), KOKKOS_LAMBDA(Index block) {
        add_rows(rows, fixed_piece({0, num_rows(rows)}, block_rows, block), {0, num_columns(rows)},
                 row_of(sums, block));
      });
}

std::vector<Real> sum_columns(const Layout& layout, const Matrix& own_rows) {
  BlockSums sums(layout.own_blocks(), num_columns(own_rows));
  sum_block_columns(own_rows, layout.block_rows(), sums.partials());
  return to_host(sums.total(layout));
}

}  // namespace spotwise
