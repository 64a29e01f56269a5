#include "app/link_watch.hpp"

#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <regex>

#include "data/names.hpp"

namespace spotwise {
namespace {

using namespace std::chrono_literals;

constexpr auto look_interval = 10ms;

double patience_in_seconds() {
  const char* given = std::getenv("SPOTWISE_LINK_TIMEOUT");
  const double seconds = given != nullptr ? to_number(given) : 0;
  return seconds > 0 ? seconds : 120;
}

/// Open MPI's launcher would wait for its lost daemon until TCP gives up, unless it is told twice to stop.
void stop_own_launcher() {
  const pid_t parent = getppid();
  std::string name;
  std::ifstream(fmt::format("/proc/{}/comm", parent)) >> name;
  if (!std::regex_match(name, std::regex("(mpirun|mpiexec|orterun|orted|prterun|prted).*"))) return;
  std::signal(SIGTERM, SIG_IGN);
  // The launcher may kill this rank and its group at any moment, so a process outside that group sends the signals.
  if (const pid_t sender = fork(); sender > 0) {
    waitpid(sender, nullptr, 0);
    return;
  }
  setsid();
  for (const auto pause : {500ms, 100ms}) {  // the first lets it pass the message on
    std::this_thread::sleep_for(pause);
    kill(parent, SIGTERM);
  }
  std::this_thread::sleep_for(300ms);
  kill(parent, SIGKILL);  // on a busy host it may have taken the two for one
}

/// Returns whether all hosts have ended their work. Looks are counted rather than time, so that a job may be suspended.
bool call_roll(MPI_Comm hosts, bool ended) {
  int all_ended = ended ? 1 : 0;
  MPI_Request call = MPI_REQUEST_NULL;
  MPI_Iallreduce(MPI_IN_PLACE, &all_ended, 1, MPI_INT, MPI_MIN, hosts, &call);
  const double seconds = patience_in_seconds();
  for (auto waited = 0ms; waited < seconds * 1s; waited += look_interval) {
    int answered = 0;
    MPI_Test(&call, &answered, MPI_STATUS_IGNORE);
    if (answered != 0) return all_ended != 0;
    std::this_thread::sleep_for(look_interval);
  }
  std::array<char, MPI_MAX_PROCESSOR_NAME> name{};
  int length = 0;
  MPI_Get_processor_name(name.data(), &length);
  fmt::print(stderr,
             "spotwise: {} has not heard from all the job's hosts for {} s, so a link or a host is down. Give the same "
             "command with --resume to go on\n",
             name.data(), seconds);
  stop_own_launcher();
  std::_Exit(1);  // MPI_Abort would need the network
}

}  // namespace

LinkWatch::LinkWatch() {
  MPI_Comm host = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  int place = 0;
  MPI_Comm_rank(host, &place);
  MPI_Comm_free(&host);
  MPI_Comm_split(MPI_COMM_WORLD, place == 0 ? 0 : MPI_UNDEFINED, 0, &hosts_);
  if (hosts_ == MPI_COMM_NULL) return;
  caller_ = std::jthread([hosts = hosts_](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any never;
    while (!call_roll(hosts, stop.stop_requested())) never.wait_for(lock, stop, 1s, [] { return false; });
  });
}

LinkWatch::~LinkWatch() {
  caller_ = {};
  if (hosts_ != MPI_COMM_NULL) MPI_Comm_free(&hosts_);
}

}  // namespace spotwise
