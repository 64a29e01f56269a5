#pragma once
#include <filesystem>
#include <map>

#include "formats/value_kind.hpp"
#include "formats/zarr/zarr_layout.hpp"

namespace spotwise {

/// The values of a zarr array of one or two dimensions. It keeps the band of chunks that it read last, so each thread
/// needs a copy of its own.
class ZarrArray {
 public:
  /// Zarr leaves out the chunks that are all fill. Where that cannot be, the first column is `never_blank`, and a chunk
  /// that is missing shows that the store was not copied whole.
  ZarrArray(std::filesystem::path folder, std::string where, ZarrLayout layout, bool never_blank);

  [[nodiscard]] const std::vector<Index>& shape() const { return layout_.shape; }
  [[nodiscard]] ValueKind kind() const;

  /// Whole rows, as Real, double, SmallIndex or Index.
  template <class T>
  void read(Range rows, T* out);
  [[nodiscard]] std::vector<std::string> read_text(Range rows);
  /// @throws InputError if a table of counts lacks a chunk that could hardly be all zero.
  void refuse_lost_chunks();

 private:
  /// Its bytes, unpacked; none if it is blank.
  const std::string& chunk_at(Index band, Index across);
  [[nodiscard]] std::optional<std::string> read_packed(const std::vector<Index>& place) const;
  [[nodiscard]] std::vector<std::string> split_text(const std::string& chunk) const;
  template <class From, class To>
  void read_as(Range rows, To* out);
  [[noreturn]] void refuse_as_damaged() const;

  std::filesystem::path folder_;
  std::string where_;
  ZarrLayout layout_;
  bool never_blank_;
  Index band_ = -1;
  std::map<Index, std::string> chunks_;
};

}  // namespace spotwise
