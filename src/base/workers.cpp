#include "base/workers.hpp"

#include <omp.h>

#include <mutex>
#include <utility>

#include "base/linalg/simd_width.hpp"
#include "base/views.hpp"

namespace spotwise {
namespace {

thread_local Workers* leased = nullptr;

#if KOKKOS_VERSION >= 40000
void initialize_kokkos(int device) {
  Kokkos::initialize(Kokkos::InitializationSettings().set_device_id(device).set_disable_warnings(true));
}
Kokkos::OpenMP make_space(int threads) { return Kokkos::OpenMP(threads); }
int resize_pool(int /*threads*/) { return 0; }
#else
void initialize_kokkos(int device) { Kokkos::initialize(Kokkos::InitArguments(-1, -1, device, true)); }
Kokkos::OpenMP make_space(int /*threads*/) { return {}; }

/// Kokkos 3 has no instances of a chosen size, but a pool for each thread that starts one. Returns the size before.
int resize_pool(int threads) {
  const int before = Kokkos::OpenMP::impl_is_initialized() ? Kokkos::OpenMP::impl_thread_pool_size() : 0;
  if (before == threads) return before;
  static std::mutex shared_settings;
  const std::scoped_lock lock(shared_settings);
  if (before > 0) Kokkos::OpenMP::impl_finalize();
  if (threads > 0) Kokkos::OpenMP::impl_initialize(threads);
  return before;
}
#endif

class KokkosSession {
 public:
  KokkosSession(int threads, int device) {
    if (!ours_) return;
    const int before = omp_get_max_threads();
    omp_set_num_threads(threads);
    initialize_kokkos(device);
    omp_set_num_threads(before);
  }
  ~KokkosSession() {
    if (ours_) Kokkos::finalize();
  }
  KokkosSession(const KokkosSession&) = delete;
  KokkosSession& operator=(const KokkosSession&) = delete;

  [[nodiscard]] bool is_ours() const { return ours_; }

 private:
  bool ours_ = !Kokkos::is_initialized();
};

/// All contexts share the GPU's streams, so they take turns.
std::unique_lock<std::recursive_mutex> take_gpu() {
  static std::recursive_mutex turn;
  if (!device::is_separate()) return {};
  std::unique_lock lock(turn);
  device::attach();
  return lock;
}

int widest_simd() { return device::is_separate() ? 1 : processor_simd_width(); }

}  // namespace

struct Workers::Resources {
  Kokkos::OpenMP space;
  std::vector<Vector> scratch;  ///< The last is in use. On a GPU, recorded steps may still point to the others.
  bool started_kokkos;
};

Workers::Workers(Index threads, int device) : threads_(threads), simd_width_(widest_simd()) {
  static const KokkosSession kokkos(static_cast<int>(threads), device);
  resources_ = std::make_unique<Resources>(Resources{make_space(static_cast<int>(threads)), {}, kokkos.is_ours()});
}

// A forked child, as R's mclapply makes, would wait for ever for the idle threads that OpenMP keeps.
Workers::~Workers() {
  if (resources_->started_kokkos && leased == nullptr) omp_pause_resource_all(omp_pause_soft);
}

void Workers::limit_simd_width(int width) { simd_width_ = std::min(widest_simd(), width); }

Real* Workers::scratch(Index floats) {
  std::vector<Vector>& pools = resources_->scratch;
  if (pools.empty() || std::ssize(pools.back()) < floats) {
    if (!device::is_separate()) pools.clear();
    pools.push_back(allocate_array<Real>("spotwise::base::scratch", floats));
  }
  return pools.back().data();
}

void Workers::run(const char* label, Index count, const std::function<void(Index)>& task) {
  Kokkos::parallel_for(label, Kokkos::RangePolicy<Kokkos::OpenMP>(resources_->space, 0, count), [&](Index worker) {
    Workers* const before = std::exchange(leased, this);
    task(worker);
    leased = before;
  });
}

Workers& Workers::current() {
  if (leased == nullptr) throw std::logic_error("this work needs a Context");
  return *leased;
}

Workers::Lease::Lease(Workers& workers)
    : gpu_(take_gpu()),
      before_(std::exchange(leased, &workers)),
      openmp_threads_before_(omp_get_max_threads()),
      pool_before_(resize_pool(static_cast<int>(workers.threads_))) {
  omp_set_num_threads(static_cast<int>(workers.threads_));  // or oneDNN would start more beside a lone worker
}

Workers::Lease::~Lease() {
  resize_pool(pool_before_);
  omp_set_num_threads(openmp_threads_before_);
  leased = before_;
}

Index host_threads() { return leased != nullptr ? leased->threads() : 1; }

std::string back_end() { return ExecSpace::name(); }

std::vector<int> cores_of_openmp_places() {
  std::vector<int> cores;
  for (int place = 0; place < omp_get_num_places(); ++place) {
    const std::size_t known = cores.size();
    cores.resize(known + omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, cores.data() + known);
  }
  return cores;
}

}  // namespace spotwise
