#include "app/run_json.hpp"

#include "base/device.hpp"
#include "base/host_tasks.hpp"
#include "spotwise/context.hpp"

namespace spotwise {

Json make_run_json(const Communicator& comm, const Json& facts, RunLog& log) {
  log.end();
  Json record{{"version", version()},
              {"ranks", comm.size()},
              {"back_end", back_end()},
              {"warnings", log.warnings()},
              {"choices", log.choices()}};
  for (const StageRecord& stage : log.stages()) {
    std::array highest{stage.seconds, stage.peak_bytes};
    comm.maximise(highest);
    record["stages"].push_back(
        {{"name", stage.name}, {"seconds", highest[0]}, {"peak_bytes", static_cast<Index>(highest[1])}});
  }
  const Traffic traffic = comm.traffic();
  const auto of_each = [&](const auto& own) { return comm.gather_all(std::vector{own}); };
  record["by_rank"] = {{"device", of_each(device::name())},
                       {"gpu_uuid", of_each(device::identity())},
                       {"threads", of_each(host_threads())},
                       {"peak_bytes", of_each(static_cast<Index>(log.stages().back().peak_bytes))},
                       {"seconds_waiting", of_each(traffic.seconds_waiting)},
                       {"bytes_sent", of_each(traffic.bytes)},
                       {"halo_bytes_sent", of_each(traffic.halo_bytes)}};
  record.update(facts, true);
  return record;
}

}  // namespace spotwise
