#pragma once
#include "base/run_log.hpp"
#include "base/workers.hpp"

namespace spotwise {

/// What a Context owns.
struct Session {
  explicit Session(ContextOptions options);

  Communicator comm;
  Workers workers;
  RunLog log;
  int calls = 0;  ///< Under way, one inside another.
};

/// Every public function starts with one. It gives the calling thread the context's workers, and the outermost one ends
/// the log's last stage.
class Call {
 public:
  explicit Call(const Context& context);
  /// The log's listener may throw.
  ~Call() noexcept(false);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  [[nodiscard]] const Communicator& comm() const { return session_.comm; }
  [[nodiscard]] RunLog& log() const { return session_.log; }

 private:
  Session& session_;
  Workers::Lease lease_;
  int errors_under_way_ = std::uncaught_exceptions();
};

}  // namespace spotwise
