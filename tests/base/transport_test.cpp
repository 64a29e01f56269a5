#include "base/parallel/transport.hpp"

#include "base/views.hpp"
#include "support.hpp"

namespace spotwise::test {
namespace {

std::vector<std::shared_ptr<Transport>> usable_transports() {
  std::vector all{make_transport(world(), TransportKind::mpi), make_transport(world(), TransportKind::mpi_staged)};
  const bool own_gpus = world().size() == 1 || std::string(world().transport().name()) == "nccl";
  if (has_nccl() && own_gpus) all.push_back(make_transport(world(), TransportKind::nccl));
  return all;
}

/// Two messages go from each rank to each, of which some are empty. With several ranks, the last has none at all.
Index length_of(int from, int to, int message) {
  const int idle = world().size() > 1 ? world().size() - 1 : -1;
  return from == idle || to == idle ? 0 : (from + 2 * to + message + 1) % 3 * 4;
}

TEST(Transport, DeliversEachMessageInOrder) {
  const int me = world().rank();
  const Index messages = 2 * Index{world().size()};
  const auto value = [](int from, int to, Index message, Index j) {
    return static_cast<double>(1000 * from + 100 * to + 10 * message + j);
  };
  for (const auto& transport : usable_transports()) {
    const Matrix outgoing =
        to_device("outgoing", tabulate(messages, 8, [&](Index m, Index j) { return value(me, m / 2, m % 2, j); }));
    const Matrix incoming = zero_matrix("incoming", messages, 8);
    Exchange exchange;
    for (int m = 0; m < messages; ++m) {
      exchange.sends.push_back({m / 2, row_of(outgoing, m), length_of(me, m / 2, m % 2)});
      exchange.receives.push_back({m / 2, row_of(incoming, m), length_of(m / 2, me, m % 2)});
    }
    transport->start(exchange);
    transport->finish();
    const Table expected = tabulate(messages, 8, [&](Index m, Index j) {
      return j < length_of(m / 2, me, m % 2) ? value(m / 2, me, m % 2, j) : 0;
    });
    EXPECT_TRUE(close(to_host(incoming), expected, 0)) << transport->name();
  }
}

TEST(Transport, SharesEachRanksPartExactly) {
  for (const auto& transport : usable_transports()) {
    for (const Index count : {1, 1001}) {
      const std::vector<Real> all = random_table(1, count, 1, -1e6, 1e6).values;
      std::vector<Real> own(count, NAN);
      for (const Index i : indices_of(even_part(count, world().size(), world().rank()))) own[i] = all[i];
      const Vector values = to_device("values", own);
      transport->share(values.data(), count);
      EXPECT_EQ(to_host(values), all) << transport->name();
    }
  }
}

}  // namespace
}  // namespace spotwise::test
