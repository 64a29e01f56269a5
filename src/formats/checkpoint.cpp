#include "formats/checkpoint.hpp"

#include <fmt/format.h>
#include <libdeflate.h>
#include <sys/uio.h>

#include <fstream>
#include <regex>

#include "base/error.hpp"
#include "formats/json.hpp"

namespace spotwise {
namespace {

namespace fs = std::filesystem;

constexpr int format_version = 1;
constexpr Index page_bytes = 4096;            // which two nodes must not share
constexpr Index file_bytes = Index{4} << 20;  // writers of one file take turns, so there are many

std::uint32_t checksum(std::uint32_t seed, std::span<const std::byte> bytes) {
  return bytes.empty() ? seed : libdeflate_crc32(seed, bytes.data(), bytes.size());
}

std::uint32_t checksum(std::uint32_t seed, const std::string& text) {
  return checksum(seed, std::as_bytes(std::span(text.c_str(), text.size() + 1)));
}

std::uint32_t checksum(const std::string& key, Index number, Checkpoint::Parts parts) {
  std::uint32_t seed = checksum(checksum(0, key), std::as_bytes(std::span(&number, 1)));
  for (const auto& part : parts) seed = checksum(seed, part);
  return seed;
}

/// A record that has not reached the disk fails its checksum, and is made again.
void close_quietly(const OutputFile* file) noexcept {
  try {
    delete file;
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
  }
}

/// Whatever else a user has put there stays, and so does the folder then.
void remove_own_files(const fs::path& folder, std::error_code& error) {
  const std::regex own(R"(job\.partial|model\.h5ad|(spots|replicates)-\d+)");
  if (!fs::is_directory(folder, error)) return error.clear();
  fs::remove(folder / "job.json", error);  // first, so that a kill leaves no checkpoint rather than part of one
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (!error && std::regex_match(entry.path().filename().string(), own)) fs::remove(entry.path(), error);
  }
  fs::remove(folder, ignored);
}

}  // namespace

std::string name_input(std::size_t place) { return fmt::format("input {}", place + 1); }

std::string digest(const Fingerprint& fingerprint) {
  std::uint32_t sum = 0;
  for (const auto& [name, value] : fingerprint) sum = checksum(checksum(sum, name), value);
  return fmt::format("{:08x}", sum);
}

std::pair<fs::path, Index> CheckpointFolder::place_of(const Series& series, Index number) const {
  const Index stride = round_up(series.most_bytes + Index{sizeof(std::uint32_t)}, page_bytes);
  const Index per_file = divide_up(file_bytes, stride);
  return {path(fmt::format("{}-{}", series.name, number / per_file)), number % per_file * stride};
}

std::shared_ptr<const OutputFile> CheckpointFolder::open(const fs::path& file, bool create) const {
  constexpr std::size_t most_open = 8;
  const std::scoped_lock lock(open_files_mutex_);
  for (const auto& [name, opened] : open_files_) {
    if (name == file) return opened;
  }
  if (!create && !fs::is_regular_file(file)) return nullptr;
  ++files_opened_;
  if (open_files_.size() == most_open) {
    if (bytes_saved_ > most_cached_bytes) {
      open_files_[most_open / 2].second->start_flush();
      open_files_.front().second->release_cache();
    }
    open_files_.pop_front();
  }
  return open_files_.emplace_back(file, std::shared_ptr<const OutputFile>(new OutputFile(file), close_quietly)).second;
}

void CheckpointFolder::save(const Series& series, Index number, Parts parts) const {
  const auto [name, offset] = place_of(series, number);
  const std::uint32_t sum = checksum(digest_ + series.name, number, parts);
  std::string record;  // in one write, as each takes the file's lock
  record.reserve(series.most_bytes + sizeof(sum));
  for (const auto& part : parts) record.append(reinterpret_cast<const char*>(part.data()), part.size());
  bytes_saved_ += std::ssize(record);
  open(name, true)->write(offset, record.append(reinterpret_cast<const char*>(&sum), sizeof(sum)));
}

bool CheckpointFolder::load(const Series& series, Index number, Parts parts) const {
  const auto [name, offset] = place_of(series, number);
  std::uint32_t sum = 0;
  std::vector<iovec> pieces;
  Index wanted = sizeof(sum);
  for (const auto& part : parts) {
    pieces.push_back({part.data(), part.size()});
    wanted += std::ssize(part);
  }
  pieces.push_back({&sum, sizeof(sum)});
  const auto file = open(name, false);
  if (!file) return false;
  const Index got = preadv(file->descriptor(), pieces.data(), static_cast<int>(pieces.size()), offset);
  return got == wanted && sum == checksum(digest_ + series.name, number, parts);
}

CheckpointFolder::CheckpointFolder(const Communicator& comm, const fs::path& out, Fingerprint job, bool resume,
                                   const std::vector<fs::path>& inputs)
    : comm_(comm), folder_(out / "spotwise-checkpoint"), job_(std::move(job)), digest_(digest(job_)) {
  comm_.on_root([&] { resumed_ = resume && holds_this_job(inputs); });
  resumed_ = comm_.sum(static_cast<Index>(resumed_)) > 0;
}

bool CheckpointFolder::holds_this_job(const std::vector<fs::path>& inputs) const {
  std::ifstream file(path("job.json"));
  if (!file) return false;
  constexpr auto advice = "run without --resume to start afresh";
  Fingerprint saved;
  try {
    const auto record = nlohmann::json::parse(file);
    if (record.at("format_version") != format_version) {
      refuse("{} has format version {}, and this spotwise reads {}; {}", folder_.string(),
             record.at("format_version").dump(), format_version, advice);
    }
    saved = record.at("job").get<Fingerprint>();
    if (record.at("digest") == job_digest()) return true;
  } catch (const nlohmann::json::exception&) {
    refuse("{} is damaged; {}", path("job.json").string(), advice);
  }
  Fingerprint now = job_;
  for (const auto& entry : saved) now.try_emplace(entry.first, "not given");
  for (const auto& [name, value] : now) {
    if (const std::string& before = saved.try_emplace(name, "not given").first->second; before != value) {
      std::string shown = name;
      for (std::size_t n = 0; n < inputs.size(); ++n) shown = name == name_input(n) ? inputs[n].string() : shown;
      refuse("{} was made from other inputs or options: {} was '{}', and is now '{}'. Restore that, or {}",
             folder_.string(), shown, before, value, advice);
    }
  }
  refuse("{} is damaged; {}", path("job.json").string(), advice);
}

void CheckpointFolder::begin(const std::function<void()>& write) {
  remove();
  begun_ = true;
  comm_.on_root([&] {
    fs::create_directory(folder_);
    write();
    if (fs::exists(path("model.h5ad"))) OutputFile(path("model.h5ad")).flush();
    const Json record{{"format_version", format_version}, {"digest", job_digest()}, {"job", job_}};
    const OutputFile marker(path("job.partial"));
    marker.write(0, dump_json(record, 2) + '\n');
    marker.flush();
    fs::rename(path("job.partial"), path("job.json"));
  });
}

void CheckpointFolder::remove() {
  comm_.together([&] { open_files_.clear(); });  // NFS cannot remove a file that is open
  comm_.on_root([&] {
    std::error_code error;
    remove_own_files(folder_, error);
    if (error) throw fs::filesystem_error("cannot remove the checkpoint", folder_, error);
  });
}

void CheckpointFolder::abandon() {
  open_files_.clear();
  std::error_code ignored;
  if (begun_ && comm_.is_root()) remove_own_files(folder_, ignored);
}

}  // namespace spotwise
