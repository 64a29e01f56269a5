#pragma once
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>

#include "spotwise/types.hpp"

namespace spotwise {

[[nodiscard]] std::string version();

/// Something that the user may want to be told.
struct Event {
  enum class Kind { stage_begins, progress, stage_ends, note, warning };

  Kind kind;
  std::string text;   ///< The stage's name, or the message.
  double amount = 0;  ///< The share of a stage that is done, or the seconds that it took.
};

using Log = std::function<void(const Event&)>;

/// The commands' log, on standard error: a bar that redraws itself on a terminal, and plain lines elsewhere.
[[nodiscard]] Log terminal_log();

/// What carries the kernels' data between ranks.
enum class TransportKind {
  automatic,  ///< NCCL if there are several ranks and each has a GPU of its own; else MPI, staged on a GPU.
  nccl,
  mpi,         ///< Direct if it is CUDA-aware or there is no GPU; else staged.
  mpi_staged,  ///< Through pinned host memory.
};

struct ContextOptions {
  /// Zero stands for OMP_NUM_THREADS, or else this rank's share of the cores that it may run on.
  Index threads = 0;
  /// MPI_Comm_c2f() of the ranks that share the work. The caller starts MPI, and stops it after the Context and every
  /// Tissue have ended. Without one, the process works alone and needs no MPI.
  std::optional<int> communicator{};
  TransportKind transport = TransportKind::automatic;
  /// Called on the first rank, from the calling thread. On several ranks, neither this nor the next may throw.
  Log log{};
  /// Asked now and then, from the calling thread. Once it says yes on any rank, all throw Cancelled: a lone process at
  /// once, and several ranks as the next stage begins. Set it on every rank or on none.
  std::function<bool()> cancelled{};
};

struct Session;

/// Where work runs, and who hears of it. One call at a time may use it, from any thread; on CPUs, other
/// contexts may work meanwhile, and on a GPU they wait. Its construction, and every function that takes it, is
/// collective: all its ranks must call it alike, and on bad input all throw the same error. On CPUs, results have the
/// same bits on any number of ranks and threads.
class Context {
 public:
  /// Starts Kokkos, unless that is running.
  /// @throws std::runtime_error if a CUDA build finds no GPU.
  explicit Context(ContextOptions options = {});
  ~Context();
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  [[nodiscard]] int rank() const;
  [[nodiscard]] int ranks() const;
  [[nodiscard]] Index threads() const;

  /// All so far, on the first rank.
  [[nodiscard]] const std::vector<std::string>& warnings() const;
  /// What was chosen, dropped or merged for the user.
  [[nodiscard]] const std::vector<std::string>& choices() const;

  /// For the library itself.
  [[nodiscard]] Session& session() const { return *session_; }

 private:
  std::unique_ptr<Session> session_;
};

/// Where a long call keeps its finished pieces, so that the same call can go on after a kill, on any number of ranks.
/// Any rank or thread may save or load at any time.
class Checkpoint {
 public:
  /// Numbered pieces of one kind, none of them larger than `most_bytes`.
  struct Series {
    std::string name;
    Index most_bytes;
  };
  /// A piece is the bytes of its parts, end to end.
  using Parts = std::initializer_list<std::span<std::byte>>;

  virtual ~Checkpoint() = default;
  /// Whether it may hold pieces of an earlier run.
  [[nodiscard]] virtual bool resumed() const = 0;
  virtual void save(const Series& series, Index number, Parts parts) const = 0;
  /// Fills `parts`, which have the sizes that were saved. If the piece is not there whole, it returns false.
  [[nodiscard]] virtual bool load(const Series& series, Index number, Parts parts) const = 0;
};

}  // namespace spotwise
