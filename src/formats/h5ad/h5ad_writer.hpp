#pragma once
#include "base/host_arrays.hpp"
#include "formats/hdf5/hdf5.hpp"

namespace spotwise {

/// Writes an h5ad file in the most conservative encodings, from one thread. Elements are named by their paths, and a
/// group comes before its members. Failures throw std::runtime_error.
class H5adWriter {
 public:
  /// With `in_memory`, only close() touches the disk. HDF5 cannot let go of a file that it has failed to write, and
  /// would crash a program that handles the error when that ends.
  enum class Start : std::uint8_t { empty, in_memory, from_file };

  explicit H5adWriter(std::filesystem::path file, Start start = Start::empty);

  void add_dict(const std::string& path);
  /// A data frame with an index of `rows` names, still to be written to path/_index, and columns still to be added.
  void add_frame(const std::string& path, Index rows, const std::vector<std::string>& columns);
  /// Its codes are still to be written to path/codes.
  void add_categorical(const std::string& path, Index rows, const std::vector<std::string>& categories);
  void replace_categories(const std::string& path, const std::vector<std::string>& categories);
  void remove(const std::string& path);
  void add_text(const std::string& path, Index rows);
  /// An array stored in one piece, by rows, in this machine's byte order.
  template <class T>
  void add_array(const std::string& path, const std::vector<Index>& shape) {
    add_dataset(path, hdf5_type<T>(), shape, "array");
  }
  /// A table in shuffled, deflated chunks of whole rows, none of which is there yet. Returns the address of its header.
  [[nodiscard]] Index add_packed_table(const std::string& path, Index rows, Index columns, Index chunk_rows);
  /// A matrix of that many entries, whose three arrays are stored as those above.
  void add_whole_sparse(const std::string& path, Index rows, Index columns, Index entries);
  /// A matrix to be filled by append_rows(). SciPy needs its indices and its offsets to be of one type, which is
  /// 32-bit if `most_entries` allows.
  void add_sparse(const std::string& path, Index rows, Index columns, Index most_entries);

  void add_number(const std::string& path, double value);
  void add_string(const std::string& path, const std::string& value);
  /// A second name for an element.
  void add_link(const std::string& path, const std::string& element);

  void write_text(const std::string& path, Index first_row, const std::vector<std::string>& text);
  template <class T>
  void write(const std::string& path, Range rows, const T* values) {
    write_rows(open(path), hdf5_type<T>(), rows, values);
  }
  void append_rows(const std::string& path, const SparseRows& rows);

  /// Where in the file an array's first value lies. After close(), any process may write its values there.
  [[nodiscard]] Index offset_of(const std::string& path);

  /// Adds space that HDF5 will leave alone, and says where it starts.
  [[nodiscard]] Index reserve(Index bytes);

  /// Must be called: only it can report that the last writes failed.
  void close();

 private:
  template <class Status>
  Status check(Status status) const;
  [[nodiscard]] Hdf5Id open(const std::string& path) const;
  Hdf5Id add_group(const std::string& path, const char* encoding, const char* version);
  Hdf5Id add_sparse_group(const std::string& path, Index rows, Index columns);
  void add_dataset(const std::string& path, hid_t type, const std::vector<Index>& shape, const char* encoding);
  void set_attribute(hid_t object, const char* name, hid_t type, const std::vector<Index>& shape, const void* values);
  void set_encoding(hid_t object, const char* encoding, const char* version);
  void write_rows(hid_t dataset, hid_t type, Range rows, const void* values);
  /// Returns the length that it had.
  Index append(const std::string& path, hid_t type, Index count, const void* values);

  std::filesystem::path path_;
  bool in_memory_;
  Hdf5Id file_;
  Hdf5Id text_type_;
};

}  // namespace spotwise
