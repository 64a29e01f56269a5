#include "formats/output/staged_files.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fstream>

#include "base/error.hpp"

namespace spotwise {
namespace {

namespace fs = std::filesystem;

constexpr auto workshop_prefix = ".spotwise-partial-";
constexpr auto advice = "choose another --out, or give --overwrite";

/// A link counts, even if it leads nowhere.
bool is_there(const fs::path& path) { return fs::exists(fs::symlink_status(path)); }

/// The record of 0.1.0 has no list, but it shows which command wrote it. Its files go without a checksum.
Json list_first_release(const Json& record) {
  std::vector<std::string> names{"report.html"};
  const auto add_if = [&](bool wrote, std::initializer_list<const char*> more) {
    if (wrote) names.insert(names.end(), more.begin(), more.end());
  };
  const bool deconvolved = record.contains("empty_spots");
  add_if(deconvolved, {"proportions.csv", "result.h5ad"});
  add_if(deconvolved && record.value("model", Json()).is_null() &&
             record.value(Json::json_pointer("/options/preset"), Json()) == "default",
         {"model.h5ad"});
  add_if(record.contains("conditions"), {"expression.tsv", "tests.tsv"});
  add_if(record.contains("convergence"), {"proportions.tsv"});
  add_if(record.contains("replicates"), {"profiles.tsv", "abundance.tsv", "untested.tsv", "replicates.tsv"});
  Json files = Json::object();
  for (const std::string& name : names) files[name] = nullptr;
  return files;
}

/// Null unless the file is a record of ours.
Json read_listing(const fs::path& file) {
  if (!fs::is_regular_file(file)) return {};
  const Json record = Json::parse(std::ifstream(file), nullptr, false);
  if (!record.is_object() || !record.contains("back_end") || !record.contains("stages")) return {};
  return record.value("files", list_first_release(record));
}

}  // namespace

StagedFiles::StagedFiles(const Communicator& comm, Destination out, std::vector<std::string> names,
                         std::vector<fs::path> inputs, std::vector<std::string> possible)
    : comm_(comm),
      out_(std::move(out)),
      names_(std::move(names)),
      inputs_(std::move(inputs)),
      possible_(std::move(possible)) {
  std::erase_if(possible_, [&](const std::string& name) { return is_input(out_.folder / name); });
  try {
    comm_.on_root([&] { prepare(); });
    const std::string holder = comm_.gather_all(lock_ ? std::vector{lock_->holder()} : std::vector<std::string>())[0];
    workshop_ = workshop_of(holder);
    comm_.together([&] {
      if (FolderLock::holder_of(out_.folder) == holder) return;
      refuse(
          "rank {} does not see the folder {} that rank 0 sees; choose an --out on a file system that all nodes share",
          comm_.rank(), out_.folder.string());
    });
    try_writing_together();
  } catch (...) {
    discard();
    throw;
  }
}

StagedFiles::~StagedFiles() { discard(); }

void StagedFiles::prepare() {
  try {
    made_folder_ = fs::create_directories(out_.folder);
    lock_.emplace(out_.folder);
    for (const std::string& name : join(Parcels<std::string>{names_, possible_})) {
      if (fs::is_directory(out_.folder / name))
        refuse("{} is a folder, where a result must go", (out_.folder / name).string());
    }
    if (!out_.overwrite) refuse_losses();
    for (const fs::path& left : std::vector<fs::path>(fs::directory_iterator(out_.folder), {})) {
      if (std::error_code in_use; left.filename().string().starts_with(workshop_prefix)) fs::remove_all(left, in_use);
    }
    fs::create_directory(workshop_ = workshop_of(lock_->holder()));
    for (const std::string& name : names_) const OutputFile created(path(name));
  } catch (const std::system_error& error) {
    refuse("cannot write to the folder {}: {}", out_.folder.string(), error.code().message());
  }
}

void StagedFiles::try_writing_together() const {
  try {
    if (comm_.size() > 1) open_shared_file(comm_, {path(names_.back())})->close();
  } catch (const std::runtime_error& error) {
    refuse("several ranks cannot write to the folder {} ({}); choose another --out, or use one rank",
           out_.folder.string(), error.what());
  }
}

void StagedFiles::require_lock() const {
  if (!lock_ || lock_->is_held()) return;
  throw std::runtime_error(fmt::format(
      "another run took over {} while this one stood still, so this one has written no results", out_.folder.string()));
}

void StagedFiles::discard() noexcept {
  std::error_code ignored;
  if (lock_ && !workshop_.empty()) fs::remove_all(workshop_, ignored);
  lock_.reset();
  if (made_folder_) fs::remove(out_.folder, ignored);  // only if it is empty
}

bool StagedFiles::add(const std::string& name) {
  if (std::erase(possible_, name) == 0) return false;
  names_.insert(names_.end() - 1, name);
  comm_.on_root([&] { const OutputFile created(path(name)); });
  return true;
}

StagedFile StagedFiles::file(const std::string& name) {
  const std::size_t place = std::ranges::find(names_, name) - names_.begin();
  return {path(name), [this, place](Range bytes, std::uint32_t sum) { written_.push_back({place, bytes, sum}); }};
}

fs::path StagedFiles::workshop_of(const std::string& holder) const {
  return out_.folder / (workshop_prefix + holder.substr(holder.rfind(' ') + 1));
}

fs::path StagedFiles::record_in_transit() const { return out_.folder / ("." + names_.back() + ".changing"); }

bool StagedFiles::is_input(const fs::path& file) const {
  std::error_code absent;
  return std::ranges::any_of(inputs_, [&](const fs::path& input) { return fs::equivalent(input, file, absent); });
}

Json StagedFiles::earlier_results() const {
  const fs::path record = out_.folder / names_.back();
  Json listed = read_listing(is_there(record) ? record : record_in_transit());
  if (!listed.is_object()) return Json::object();
  listed[names_.back()] = nullptr;
  Json present = Json::object();
  for (const auto& [name, checksum] : listed.items()) {
    const fs::file_status status = fs::symlink_status(out_.folder / name);
    if (name.find('/') == std::string::npos && fs::exists(status) && !fs::is_directory(status))
      present[name] = checksum;
  }
  return present;
}

bool StagedFiles::is_edited(const std::string& name, const Json& checksum) const {
  const fs::path file = out_.folder / name;
  const fs::path record = out_.folder / names_.back();
  if (!fs::is_regular_file(file)) return true;
  constexpr Index once_sampled = Index{16} << 20;  // of a large file, in the records of 0.2.0
  if (!checksum.is_null()) {
    if (checksum == checksum_files({}, {file})[0]) return false;
    if (checksum != checksum_file(file, once_sampled)) return true;
  }
  // The record was written last, though a copy of the folder may have it a moment earlier.
  return fs::exists(record) && fs::last_write_time(file) > fs::last_write_time(record) + std::chrono::milliseconds(100);
}

void StagedFiles::refuse_replacing(const std::string& name, const Json& earlier) const {
  const fs::path file = out_.folder / name;
  if (!is_there(file)) return;
  if (is_input(file)) refuse("{} is an input, and a result would replace it; {}", file.string(), advice);
  if (!earlier.contains(name) || !fs::is_regular_file(file))
    refuse("{} was not written by spotwise, and a result would replace it; {}", file.string(), advice);
  if (is_edited(name, earlier[name]))
    refuse("{} has been changed since spotwise wrote it, and a result would replace it; {}", file.string(), advice);
}

void StagedFiles::refuse_losses() const {
  const Json earlier = earlier_results();
  for (const std::string& name : join(Parcels<std::string>{names_, possible_})) refuse_replacing(name, earlier);
  std::vector<std::string> left;
  for (const auto& entry : earlier.items()) {
    if (!has(entry.key()) && std::ranges::count(possible_, entry.key()) == 0 && !is_input(out_.folder / entry.key()))
      left.push_back(entry.key() + (is_edited(entry.key(), entry.value()) ? ", which has been changed since" : ""));
  }
  if (!left.empty()) {
    refuse("{} holds another job's results, which would stay beside the new ones ({}); {} to remove them",
           out_.folder.string(), fmt::join(left, "; "), advice);
  }
}

void StagedFiles::commit(Json record) {
  comm_.on_root([&] { require_lock(); });  // and every rank has closed its files
  is_whole_ = true;
  std::vector<fs::path> files;
  for (const std::string& name : std::span(names_).first(names_.size() - 1)) files.push_back(path(name));
  const std::vector<std::string> checksums = checksum_files(comm_, files, std::move(written_));
  comm_.on_root([&] {
    if (!out_.overwrite) refuse_losses();  // the folder may have changed during a long run
    const std::string& last = names_.back();
    std::vector<fs::path> outdated;
    const Json earlier = earlier_results();
    for (const auto& [name, checksum] : earlier.items()) {
      if (!has(name) && is_input(out_.folder / name)) {
        record["files"][name] = checksum;
      } else {
        outdated.push_back(out_.folder / name);
      }
    }
    for (std::size_t n = 0; n < files.size(); ++n) record["files"][names_[n]] = checksums[n];
    OutputFile(path(last)).write(0, dump_json(record, 2) + '\n');
    for (const std::string& name : names_) OutputFile(path(name)).flush();

    require_lock();
    // Whenever a kill comes, the record in transit lists what the folder holds.
    if (is_there(out_.folder / last)) fs::rename(out_.folder / last, record_in_transit());
    for (const fs::path& file : outdated) fs::remove(file);
    fs::rename(path(last), record_in_transit());
    for (const std::string& name : names_)
      fs::rename(name == last ? record_in_transit() : path(name), out_.folder / name);
  });
}

}  // namespace spotwise
