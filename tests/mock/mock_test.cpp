// The mocks catch what they are there to catch, and the NCCL transport survives what they throw at it.
#include "mock.hpp"

#include <csetjmp>
#include <csignal>

#include "base/parallel/for_each.hpp"
#include "base/parallel/transport.hpp"
#include "base/repeated_step.hpp"
#include "support.hpp"

namespace spotwise::test {
namespace {

using device::Stream;
using testing::HasSubstr;
using testing::ThrowsMessage;

sigjmp_buf after_fault;

bool reading_faults(const volatile Real* value) {
  const auto before =
      std::signal(SIGSEGV, [](int /*signal*/) { siglongjmp(after_fault, 1); });  // NOLINT(*-signal-handler)
  const bool faulted = sigsetjmp(after_fault, 1) != 0;
  if (!faulted) std::ignore = Real{*value};
  std::ignore = std::signal(SIGSEGV, before);
  return faulted;
}

TEST(MockGpu, HostCodeCannotReadDeviceData) {
  for (const Index size : {1, 5000}) {
    const Vector vector = to_device("spotwise::test::vector", std::vector<Real>(size, 3));
    const Matrix matrix = zero_matrix("spotwise::test::matrix", size, 3);
    for_each(
        "spotwise::test::fill", size, KOKKOS_LAMBDA(Index i) { matrix(i, 2) = vector(i); });
    EXPECT_EQ(to_host(matrix)(size - 1, 2), 3);
    for (const Real* value : {&vector(0), &vector(size - 1), &matrix(0, 0), &matrix(size - 1, 2)})
      EXPECT_TRUE(reading_faults(value));
    const mock::OnDevice open;
    EXPECT_FALSE(reading_faults(vector.data()));
  }
}

void add_one(const Vector& values) {
  for_each(
      "spotwise::test::add_one", 1, KOKKOS_LAMBDA(Index i) { values(i) += 1; });
}

TEST(MockGpu, AMissingWaitGivesStaleValues) {
  const Vector value = to_device("spotwise::test::value", std::vector<Real>{1});
  add_one(value);
  Real seen = 0;
  device::start_copy(&seen, value.data(), sizeof(Real), Stream::halo);
  EXPECT_EQ(seen, 0);
  device::wait(Stream::halo);
  EXPECT_EQ(seen, 1) << "the copy should overtake the kernel";

  device::follow(Stream::halo, Stream::kernels);
  device::start_copy(&seen, value.data(), sizeof(Real), Stream::halo);
  device::wait(Stream::halo);
  EXPECT_EQ(seen, 2);
}

TEST(MockGpu, ARecordedStepIsOneLaunchAndMayNotWaitOrAllocate) {
  const Vector value = zero_array<Real>("spotwise::test::value", 1);
  int host_runs = 0;
  RepeatedStep step(
      [&] {
        ++host_runs;
        for (int n = 0; n < 3; ++n) add_one(value);
      },
      true);
  const long before = mock::counts.launches;
  for (int n = 0; n < 10; ++n) step();
  EXPECT_EQ(mock::counts.launches - before, 3 + 9);
  EXPECT_EQ(host_runs, 2);
  EXPECT_EQ(to_host(value)[0], 30);
  EXPECT_THROW(std::ignore = device::record([&] { std::ignore = to_host(value); }), std::logic_error);
  EXPECT_THROW(std::ignore = device::record([] { std::ignore = device::allocate_pinned(8); }), std::logic_error);
}

TEST(MockNccl, RefusesUnmatchedAndMisorderedOperations) {
  const Vector values = zero_array<Real>("spotwise::test::values", 20);
  const int next = (world().rank() + 1) % world().size();
  const int previous = (world().rank() + world().size() - 1) % world().size();
  Real* v = values.data();
  for (const Exchange& wrong :
       {Exchange{{{next, v, 4}}, {}}, Exchange{{{next, v, 4}}, {{previous, v + 10, 5}}},
        Exchange{{{next, v, 1}, {next, v, 2}}, {{previous, v + 10, 2}, {previous, v + 15, 1}}}}) {
    const auto transport = make_nccl_transport(world());
    EXPECT_THAT([&] { transport->start(wrong); },
                ThrowsMessage<std::runtime_error>(HasSubstr("unmatched or misordered")));
  }
  if (world().size() == 1) return;
  const auto transport = make_nccl_transport(world());
  EXPECT_THAT([&] { world().is_root() ? transport->share(v, 20) : transport->start({}); },
              ThrowsMessage<std::runtime_error>(HasSubstr("unmatched or misordered")));
}

TEST(MockNccl, RefusesHostMemory) {
  std::vector<Real> values(4);
  const auto transport = make_nccl_transport(world());
  EXPECT_THAT(
      [&] {
        transport->start({{{0, values.data(), 4}}, {}});
      },
      ThrowsMessage<std::runtime_error>(HasSubstr("not device memory")));
}

TEST(NcclTransport, AbortsWhenAnOperationFailsOrNeverEnds) {
  const Vector values = zero_array<Real>("spotwise::test::values", 20);
  for (const auto& [fault, cause] :
       {std::pair(mock::Fault::reported, "network is down"), std::pair(mock::Fault::silent, "no answer")}) {
    const auto transport = make_nccl_transport(world(), std::chrono::milliseconds(20));
    mock::next_fault = fault;
    EXPECT_THAT([&] { transport->share(values.data(), 20); }, ThrowsMessage<std::runtime_error>(HasSubstr(cause)));
    EXPECT_NO_THROW(device::wait(Stream::halo));
  }
  mock::next_fault = mock::Fault::silent;
  EXPECT_THAT([] { std::ignore = make_nccl_transport(world(), std::chrono::milliseconds(20)); },
              ThrowsMessage<std::runtime_error>(HasSubstr("no answer")));
}

}  // namespace
}  // namespace spotwise::test
