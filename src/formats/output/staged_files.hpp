#pragma once
#include <algorithm>
#include <optional>
#include <vector>

#include "base/parallel/communicator.hpp"
#include "formats/input_files.hpp"
#include "formats/json.hpp"
#include "formats/output/folder_lock.hpp"
#include "formats/output/output_files.hpp"
#include "spotwise/jobs.hpp"

namespace spotwise {

/// Files that take their final names in a folder only once all are whole. Without commit(), they are removed and what
/// the folder held stays. The last is a JSON record, which is absent while the others change, and so marks the set as
/// whole. It lists them with their checksums, by which a later run knows what it may replace. Construction and commit()
/// are collective.
class StagedFiles {
 public:
  /// Creates the folder, and the files empty.
  /// @throws InputError if it cannot be written, another run is writing there, or the ranks see different folders; and
  /// unless `out` allows it, if one of `inputs` or a user's file would be replaced, or another job's results would
  /// stay. The `possible` files are checked like the others, and written only if add() is called.
  StagedFiles(const Communicator& comm, Destination out, std::vector<std::string> names,
              std::vector<std::filesystem::path> inputs, std::vector<std::string> possible = {});
  ~StagedFiles();
  StagedFiles(const StagedFiles&) = delete;
  StagedFiles& operator=(const StagedFiles&) = delete;

  [[nodiscard]] bool has(const std::string& name) const { return std::ranges::count(names_, name) > 0; }
  /// Adds one of the possible files, on every rank. Returns false, and adds nothing, if it is an input.
  bool add(const std::string& name);
  /// Where to write `name` for now.
  [[nodiscard]] std::filesystem::path path(const std::string& name) const { return workshop_ / name; }
  /// Likewise, for a SharedFile.
  [[nodiscard]] StagedFile file(const std::string& name);
  /// Writes the root's `record` as the last file, and gives all their names.
  void commit(Json record);
  /// Whether all were written, even if commit() then refused to replace something.
  [[nodiscard]] bool is_whole() const { return is_whole_; }
  /// @throws std::runtime_error on the root if another run has taken the folder, as it may while this one is suspended.
  void require_lock() const;

 private:
  [[nodiscard]] std::filesystem::path record_in_transit() const;
  [[nodiscard]] bool is_input(const std::filesystem::path& file) const;
  /// Each file that the folder's record lists, with its checksum.
  [[nodiscard]] Json earlier_results() const;
  [[nodiscard]] bool is_edited(const std::string& name, const Json& checksum) const;
  void refuse_replacing(const std::string& name, const Json& earlier) const;
  void refuse_losses() const;
  [[nodiscard]] std::filesystem::path workshop_of(const std::string& holder) const;
  void prepare();
  void try_writing_together() const;
  void discard() noexcept;

  Communicator comm_;
  Destination out_;
  std::vector<std::string> names_;
  std::vector<std::filesystem::path> inputs_;
  std::vector<std::string> possible_;
  std::optional<FolderLock> lock_;
  /// The files lie here for now. It is this run's alone, so no other can write to them, and it takes MPI's lock files
  /// too.
  std::filesystem::path workshop_;
  std::vector<SummedBytes> written_;
  bool made_folder_ = false;
  bool is_whole_ = false;
};

}  // namespace spotwise
