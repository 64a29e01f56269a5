#include "pipeline/memory_plan.hpp"

#include "base/device.hpp"
#include "base/error.hpp"
#include "base/parallel/memory_allowance.hpp"
#include "methods/details/count_splitter.hpp"
#include "methods/verdict/reviewed_spots.hpp"
#include "pipeline/study_tables.hpp"
#include "pipeline/surroundings.hpp"

namespace spotwise {
namespace {

constexpr double library_bytes = 70e6;  // MPI, PETSc, HDF5 and oneDNN at rest

double number(Index value) { return static_cast<double>(value); }

std::string describe_shortfall(const std::function<double(Index)>& bytes_on, Index ranks,
                               const MemoryAllowance& allowed, const char* kind) {
  if (bytes_on(ranks) <= allowed.bytes) return "";
  const std::string need =
      fmt::format("this job needs about {} of {} on each of {} rank(s), but a rank may use {} ({})",
                  format_bytes(bytes_on(ranks)), kind, ranks, format_bytes(allowed.bytes), allowed.source);
  constexpr Index most_ranks = 100'000;
  constexpr double headroom = 1.1;  // the advice must hold although the plan is rough
  // Fewer ranks may need less each, as more of them learn.
  double least = HUGE_VAL;
  for (Index count = 1; count <= most_ranks; ++count) {
    least = std::min(least, headroom * bytes_on(count));
    if (least <= allowed.bytes) return fmt::format("{}. {} ranks with that much each would do", need, count);
  }
  return fmt::format(
      "{}. No number of ranks would do, as each needs {}; give it more, or lower --cells-per-type, --sample-spots and "
      "--pseudo-spots",
      need, format_bytes(least));
}

JobSize measure(const Request& request, const std::vector<Sample>& samples) {
  JobSize size{.spots = number(count_spots(samples)), .shared_genes = number(request.genes.reference.num_columns)};
  for (const Sample& sample : samples) size.spot_entries += sample.spots.matrix.entries;
  size.spot_entries = std::min(size.spot_entries / size.spots, size.shared_genes);
  if (const Model* model = request.model()) {
    size.types = number(std::ssize(model->types));
    size.genes = number(std::ssize(model->genes));
    return size;
  }
  const Settings& settings = request.settings;
  const double top = std::min(1.0, number(settings.genes.top_genes) / size.shared_genes);
  const double markers = std::min(1.0, number(settings.genes.marker_genes) / size.shared_genes);
  size.genes = size.shared_genes * (top + markers - top * markers);
  const auto& [cells, labels, batches, origin] = *std::get<const Reference*>(request.types);
  size.types = number(std::ssize(labels.totals));
  const double per_cell = std::min(cells.matrix.entries / number(cells.matrix.rows), size.shared_genes);
  for (const Index total : labels.totals)
    size.cell_entries += number(std::min(total, settings.cells_per_type)) * per_cell;
  return size;
}

}  // namespace

MemoryPlan::MemoryPlan(const Request& request, const std::vector<Sample>& samples, std::optional<Design> design,
                       Index niches)
    : request_(request),
      design_(std::move(design)),
      niches_(niches),
      first_genes_(samples[0].spots.matrix.columns),
      size_(measure(request, samples)) {
  constexpr double per_sample = 4e3;  // its names, notes and readers
  constexpr double per_name = 100;    // in the lists and the indices of the reference and the first sample
  sample_bytes_ = number(std::ssize(samples)) * (per_sample + real_bytes * size_.genes) + request.genes.tissue.bytes() +
                  per_name * number(first_genes_);
}

JobSize MemoryPlan::size_on(Index ranks) const {
  JobSize size = size_;
  const auto spots = static_cast<Index>(size.spots);
  size.ranks = number(ranks);
  size.learners = number(request_.estimator().count_learners(request_.settings, spots, ranks));
  size.own_spots = std::ceil(size.spots / number(ranks - request_.count_spare_ranks(spots, ranks)));
  const double tiles = std::ceil(size.own_spots / number(request_.space.tile_rows(static_cast<Index>(size.types))));
  size.tile_spots = size.own_spots / tiles * (tiles > 1 ? 1.2 : 1);
  size.held_bytes = request_.space.stash->spills() ? number(request_.space.held_bytes()) : HUGE_VAL;
  return size;
}

double MemoryPlan::gpu_bytes(Index ranks) const {
  const JobSize size = size_on(ranks);
  const Estimator::Memory estimator = request_.estimator().memory(size, request_.settings);
  const bool learns = request_.model() == nullptr;

  // These stay to the end. Scratch that has been outgrown is kept too, for the recorded steps that point to it.
  constexpr double cublas_bytes = 32 << 20;
  constexpr double most_scratch_bytes = 512 << 20;
  constexpr double most_warps = 132 * 64;  // an H100's
  const double warps =
      std::min(most_warps, std::max(size.own_spots, learns ? number(request_.settings.pseudo.spots) : 0));
  const double warp_bytes = std::max(11e3, real_bytes * 2 * (size.shared_genes + 16 * size.types));
  const double kept =
      (cublas_bytes + 2 * std::min(most_scratch_bytes, warps * warp_bytes)) / 0.9;  // a round takes a tenth

  double chains = 0;
  if (design_) {
    constexpr double side_by_side = 32;
    constexpr double genes = 256;
    constexpr double longest_trace = 1500;
    const SamplingOptions& sampling = request_.study->sampling;
    const double tiles = number(request_.study->tiles);
    const double joint = std::min(size.types, number(sampling.moves.joint_types));
    const double trace = std::min(longest_trace, number(sampling.draw_limit())) * tiles * size.types;
    const double state = genes * (3 * tiles + 5 * size.types) + (genes + 2 * tiles) * joint * (joint + 4);
    const Index count = sampling.chains * std::ssize(design_->replicates) * std::max<Index>(1, niches_);
    chains = std::min(side_by_side, number(count)) * (trace + state) * sizeof(double);
  }
  return kept + std::max({estimator.applying_on_gpu, learns ? estimator.learning : 0, chains});
}

double MemoryPlan::peak_bytes(Index ranks) const {
  const JobSize size = size_on(ranks);
  const Estimator::Memory estimator = request_.estimator().memory(size, request_.settings);
  const double spots = size.own_spots * spot_bytes;
  const double estimates = size.stored_bytes(2) + (spot_bytes + 12) * size.own_spots;
  return library_bytes + spots + sample_bytes_ +
         std::max({request_.model() != nullptr ? 0 : spots + estimator.learning,  // they are on the curve too
                   estimator.applying, estimates + diagnosis_bytes(size),
                   request_.details.niches > 0 || request_.details.mode != Mode::spots ? surroundings_bytes(size) : 0,
                   request_.split_counts
                       ? estimates + 2 * size.table_bytes() + 1.3 * reviewed_bytes(size) + CountSplitter::bytes(size)
                       : 0,
                   design_
                       ? 2 * size.table_bytes() + study_bytes(size, first_genes_, *design_, *request_.study, niches_)
                       : 0,
                   request_.sink_bytes(size)});
}

void MemoryPlan::require(const Communicator& comm) const {
  if (const std::string lack = shortfall(comm, comm.size(), request_.memory_limit); !lack.empty()) refuse("{}", lack);
}

std::string MemoryPlan::shortfall(const Communicator& comm, Index ranks, Index limit) const {
  const MemoryAllowance allowed =
      limit > 0 ? MemoryAllowance{number(limit), "--memory-limit"} : find_memory_allowance(comm);
  std::string lack = describe_shortfall([&](Index count) { return peak_bytes(count); }, ranks, allowed, "memory");
  if (!lack.empty() || !device::is_separate()) return lack;
  const std::vector<std::string> gpus = comm.gather_all(std::vector{device::identity()});
  std::array negated{-device::free_bytes() / number(std::ranges::count(gpus, device::identity()))};
  comm.maximise(negated);
  return describe_shortfall([&](Index count) { return gpu_bytes(count); }, ranks,
                            {-negated[0], "its share of what is free there"}, "GPU memory");
}

std::string format_bytes(double bytes) {
  return bytes < 1e9 ? fmt::format("{:.0f} MB", bytes / 1e6) : fmt::format("{:.2f} GB", bytes / 1e9);
}

}  // namespace spotwise
