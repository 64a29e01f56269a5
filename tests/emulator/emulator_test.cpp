// The emulator catches what it is there to catch, and the device layer and the NCCL transport hold up under it.
#include "emulator.hpp"

#include "base/parallel/for_each.hpp"
#include "base/parallel/transport.hpp"
#include "base/repeated_step.hpp"
#include "support.hpp"

namespace spotwise::test {
namespace {

using device::Stream;
using testing::HasSubstr;
using testing::ThrowsMessage;

Vector zeros(Index size) { return zero_array<Real>("spotwise::test::values", size); }

void add(const Real* from, Real* to, Index count) {
  for_each(
      "spotwise::test::add", count, KOKKOS_LAMBDA(Index i) { to[i] += from[i] + 1; });
}

struct SumOnLanes {
  Vector values;
  int lanes_that_sum;

  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void operator()(const Lanes& lanes, Index row) const {
    if constexpr (std::is_same_v<Lanes, TeamLanes>) {
      if (lanes.lane() >= lanes_that_sum) return;
    }
    const Real total = lanes.sum(64, [&](Index j) { return values(j); });
    lanes.once([&] { values(row) = total; });
  }
};

void sum_on_lanes(const Vector& values, int lanes) { launch("spotwise::test::sum", 1, 0, SumOnLanes{values, lanes}); }

/// Each item fills `used` floats of scratch, and sums them.
void sum_scratch(const Vector& sums, Scratch scratch, Index asked, Index used) {
  launch(
      "spotwise::test::sum_scratch", std::ssize(sums), scratch, SPOTWISE_ROW_LAMBDA(lanes, row) {
        Real* values = lanes.scratch(asked);
        lanes.each(used, [&](Index j) { values[j] = static_cast<Real>(row); });
        const Real total = lanes.sum(used, [&](Index j) { return values[j]; });
        lanes.once([&] { sums(row) = total; });
      });
}

void expect_fault(const std::function<void()>& work, const char* message) {
  EXPECT_EXIT((work(), device::wait()), testing::ExitedWithCode(70), message);
}

TEST(PlantedFault, AHostPointerInAKernel) {
  const Vector values = zeros(64);
  const std::vector<Real> on_heap(64);
  const std::array<Real, 64> on_stack{};
  expect_fault([&] { add(on_heap.data(), values.data(), 64); }, "not the device's.*spotwise::test.*add");
  expect_fault([&] { add(on_stack.data(), values.data(), 64); }, "not the device's");
  add(values.data(), values.data(), 64);
  EXPECT_EQ(to_host(values), std::vector<Real>(64, 1));
}

TEST(PlantedFault, AnAddressPastTheEndOrFreed) {
  const Vector values = zeros(64);
  const Real* freed = zeros(64).data();
  expect_fault([&] { add(values.data(), values.data(), 65); }, "outside every allocation");
  expect_fault([&] { add(freed, values.data(), 64); }, "outside every allocation");
  expect_fault([&] { sum_scratch(values, 16, 16, 400); }, "not the device's");
  expect_fault([&] { device::start_copy(values.data(), values.data() + 1, 64 * sizeof(Real)); }, "runs out of");
}

TEST(PlantedFault, TheHostReadsDeviceMemory) {
  const Vector values = zeros(1);
  expect_fault([&] { std::ignore = Real{*static_cast<volatile Real*>(values.data())}; }, "the host touches");
}

TEST(PlantedFault, LanesThatPart) {
  const Vector values = to_device("spotwise::test::values", std::vector<Real>(64, 2));
  expect_fault([&] { sum_on_lanes(values, 9); }, "have parted");
  sum_on_lanes(values, 32);
  EXPECT_EQ(to_host(values)[0], 128);
}

TEST(PlantedFault, ARecordedStepThatAllocatesOrWaits) {
  expect_fault([] { std::ignore = device::record([] { zeros(1); }); }, "cudaMalloc in a step that is being recorded");
  EXPECT_THAT([] { std::ignore = device::record([] { device::wait(); }); },
              ThrowsMessage<std::runtime_error>(HasSubstr("capturing")));
  std::ignore = cudaGetLastError();
}

TEST(PlantedFault, AMissingWaitGivesStaleValues) {
  const Vector value = to_device("spotwise::test::value", std::vector<Real>{1});
  add(value.data(), value.data(), 1);
  Real seen = 0;
  device::start_copy(&seen, value.data(), sizeof(Real), Stream::halo);
  EXPECT_EQ(seen, 0);
  device::wait(Stream::halo);
  EXPECT_EQ(seen, 1) << "the copy should overtake the kernel";

  device::follow(Stream::halo, Stream::kernels);
  device::start_copy(&seen, value.data(), sizeof(Real), Stream::halo);
  device::wait(Stream::halo);
  EXPECT_EQ(seen, 3);
}

TEST(Gpu, ARecordedStepIsOneLaunch) {
  const Vector zero = zeros(1);
  const Vector value = zeros(1);
  int host_runs = 0;
  RepeatedStep step(
      [&] {
        ++host_runs;
        for (int n = 0; n < 3; ++n) add(zero.data(), value.data(), 1);
      },
      true);
  const long before = emulator::counts.launches;
  for (int n = 0; n < 10; ++n) step();
  EXPECT_EQ(emulator::counts.launches - before, 3 + 9);
  EXPECT_EQ(host_runs, 2);
  EXPECT_EQ(to_host(value)[0], 30);
}

TEST(Gpu, ScratchThatMayNotFitOnTheChipCrowdsNoWarpsOut) {
  // An H100's multiprocessor has 228 kB, and takes 1 kB of that for each block.
  const auto warps_at_once = [] {
    return (228 << 10) / (emulator::counts.shared_bytes + 1024) * detail::warps_per_team;
  };
  const Vector sums = zeros(6);
  for (const Index used : {700, 800, 2800, 5000}) {
    const auto expected = [&](Index row, Index) { return row * used; };
    sum_scratch(sums, 5000, used, used);
    EXPECT_GE(warps_at_once(), 64);
    EXPECT_TRUE(close(to_host(sums), tabulate(6, 1, expected), 0));
    sum_scratch(sums, Scratch::mostly_on_chip(5000), used, used);
    EXPECT_EQ(warps_at_once(), 20);
    EXPECT_TRUE(close(to_host(sums), tabulate(6, 1, expected), 0));
  }
}

TEST(EmulatedNccl, RefusesUnmatchedAndMisorderedOperations) {
  const Vector values = zeros(20);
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

TEST(EmulatedNccl, RefusesHostMemory) {
  std::vector<Real> values(4);
  const auto transport = make_nccl_transport(world());
  EXPECT_THAT(
      [&] {
        transport->start({{{0, values.data(), 4}}, {}});
      },
      ThrowsMessage<std::runtime_error>(HasSubstr("not device memory")));
}

constexpr std::chrono::seconds short_patience{1};

TEST(NcclTransport, AbortsWhenAnOperationFailsOrNeverEnds) {
  const Vector values = zeros(20);
  for (const auto& [fate, cause] : {std::pair(emulator::NcclFault::reported, "network is down"),
                                    std::pair(emulator::NcclFault::silent, "no answer")}) {
    const auto transport = make_nccl_transport(world(), short_patience);
    emulator::next_nccl_fault = fate;
    EXPECT_THAT(
        [&] { transport->share(values.data(), 20); },
        ThrowsMessage<std::runtime_error>(testing::AllOf(HasSubstr(cause), HasSubstr("--transport mpi-staged"))));
    device::wait(Stream::halo);
  }
}

TEST(NcclTransport, IsUnusableOnAllRanksIfOneCannotSend) {
  if (world().is_root()) emulator::next_nccl_fault = emulator::NcclFault::reported;
  EXPECT_THAT([] { std::ignore = make_nccl_transport(world(), short_patience); },
              ThrowsMessage<NcclUnusable>(HasSubstr("network is down")));
  device::wait(Stream::halo);
}

}  // namespace
}  // namespace spotwise::test
