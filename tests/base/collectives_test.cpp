#include "base/host_tasks.hpp"
#include "base/parallel/block_sums.hpp"
#include "base/parallel/fetch_rows.hpp"
#include "base/parallel/halo.hpp"
#include "base/random.hpp"
#include "spotwise/types.hpp"
#include "support.hpp"

namespace spotwise::test {
namespace {

using testing::StrEq;
using testing::ThrowsMessage;

TEST(Layout, EveryRowHasTheOwnerThatListsIt) {
  for (const Index rows : {0, 1, 7, 8, 9, 100}) {
    for (const Range owners : {Range{0, world().size()}, Range{0, 1}, Range{world().size() / 2, world().size()}}) {
      const Layout layout(world(), owners, rows, 4);
      EXPECT_EQ(world().sum(owners.contains(world().rank()) ? layout.own_rows() : 0), rows);
      EXPECT_EQ(world().sum(layout.own_rows()), rows);
      EXPECT_LE(layout.own_rows(), layout.most_rows());
      for (Index row = 0; row < rows; ++row) EXPECT_TRUE(layout.rows_of(layout.owner(row)).contains(row));
    }
  }
}

TEST(Communicator, AFailureOnOneRankIsThrownOnAll) {
  const auto last_fails = [] {
    if (world().rank() == world().size() - 1) throw InputError("bad row");
  };
  EXPECT_THAT([&] { world().together(last_fails); }, ThrowsMessage<InputError>(StrEq("bad row")));
  if (world().size() == 1) return;
  EXPECT_THAT([] { world().on_root([] { throw std::bad_alloc(); }); },
              ThrowsMessage<std::runtime_error>(StrEq("out of memory")));
}

TEST(Communicator, ParcelsArriveByEitherPath) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const auto parcel = [&](int from, int to) {  // a third of them empty
      Random random(seed, Purpose::report, 100 * from + to);
      std::vector<std::uint64_t> values(random.below(3) * random.below(1000));
      for (std::uint64_t& value : values) value = random.bits();
      return values;
    };
    Parcels<std::uint64_t> outgoing;
    Parcels<std::uint64_t> expected;
    for (int r = 0; r < world().size(); ++r) {
      outgoing.push_back(parcel(world().rank(), r));
      expected.push_back(parcel(r, world().rank()));
    }
    for (const Path path : {Path::direct, Path::relayed, Path::automatic})
      EXPECT_EQ(world().exchange(outgoing, path), expected);
  }
}

TEST(HostTasks, ThrowTheFirstTasksError) {
  const auto later_ones_fail = [](Index task) {
    if (task >= 3) throw InputError("task " + std::to_string(task));
  };
  EXPECT_THAT([&] { run_host_tasks(9, later_ones_fail); }, ThrowsMessage<InputError>(StrEq("task 3")));
}

TEST(BlockSums, HaveTheBitsOfASerialSumInPairs) {
  for (Index rows = 3; rows < 200; rows += 7) {
    const Table all = random_table(rows, 333, 1, -1e6, 1e6);
    const Index blocks = divide_up(rows, 8);
    Table sums = tabulate(blocks, all.columns, [&](Index block, Index j) {
      Real sum = 0;
      for (const Index i : indices_of(fixed_piece({0, rows}, 8, block))) sum += all(i, j);
      return sum;
    });
    for (Index step = 1; step < blocks; step *= 2) {
      for (Index left = 0; left + step < blocks; left += 2 * step) {
        for (Index j = 0; j < all.columns; ++j) sums(left, j) += sums(left + step, j);
      }
    }
    const Layout layout(world(), rows, 8);
    for_each_simd_width([&] {
      EXPECT_EQ(sum_columns(layout, to_device("own", rows_in(all, layout.own()))), rows_in(sums, {0, 1}).values);
    });
  }
}

TEST(PushRows, PutsEachRowWhereItWasSent) {
  const Table all = random_table(41, 19, 2);
  const Layout from(world(), 41, 4);
  const Layout to(world(), 41, 32);
  std::vector<RowMove> moves;
  for (const Index row : indices_of(from.own())) moves.push_back({row - from.own().begin, row * 7 % 41});
  const Matrix target("target", to.own_rows(), 19);
  push_rows(to_device("own", rows_in(all, from.own())), moves, to, target);
  const Table expected = tabulate(41, 19, [&](Index i, Index j) { return all(i * 6 % 41, j); });  // 6 × 7 = 1 mod 41
  EXPECT_TRUE(close(to_host(target), rows_in(expected, to.own()), 0));
}

TEST(DealRows, ShiftsAndPadsWithZeros) {
  const Table all = random_table(30, 3, 3);
  const Layout from(world(), 30, 4);
  const Layout to(world(), 25, 2);
  const Table expected = tabulate(25, 3, [&](Index i, Index j) { return i + 10 < 30 ? all(i + 10, j) : 0; });
  EXPECT_TRUE(close(to_host(deal_rows(from, to_device("own", rows_in(all, from.own())), 10, to)),
                    rows_in(expected, to.own()), 0));
}

TEST(FetchRows, GivesRowsInTheOrderAsked) {
  const Table all = random_counts(40, 9, 4);
  const Layout layout(world(), 40, 4);
  const SparseRows own = to_sparse(rows_in(all, layout.own()));
  const std::vector<Index> wanted = world().rank() == 1 ? std::vector<Index>{} : std::vector<Index>{39, 0, 17, 39, 5};
  const Table expected = tabulate(std::ssize(wanted), 9, [&](Index i, Index j) { return all(wanted[i], j); });
  EXPECT_TRUE(close(to_dense(fetch_rows(layout, own, wanted)), expected, 0));
  const RowSource read = [&](std::span<const Index> rows) { return select_rows(to_sparse(all), rows); };
  EXPECT_TRUE(close(to_dense(fetch_rows(layout, read, wanted)), expected, 0));
  EXPECT_TRUE(close(to_dense(gather_rows(world(), own)), rows_in(all, {0, world().is_root() ? 40 : 0}), 0));
}

TEST(Halo, SwapsRowsAroundAnEmptyRank) {
  if (world().size() != 3) GTEST_SKIP() << "needs three ranks";
  const int rank = world().rank();
  const int peer = 2 - rank;
  const HaloPlan plan = rank == 1 ? HaloPlan{} : HaloPlan{{{peer, {3, 0}}}, {{peer, {0, 2}}}, 2};
  Halo halo(world(), plan);
  for (const Index width : {5, 16}) {
    const auto value = [](int owner, Index row, Index j) { return 1000 * Index{owner} + 100 * row + j; };
    halo.start(
        to_device("own", tabulate(rank == 1 ? 0 : 4, width, [&](Index i, Index j) { return value(rank, i, j); })));
    const Table expected =
        tabulate(plan.num_ghosts, width, [&](Index i, Index j) { return value(peer, 3 - 3 * i, j); });
    EXPECT_TRUE(close(to_host(halo.finish()), expected, 0));
  }
}

}  // namespace
}  // namespace spotwise::test
