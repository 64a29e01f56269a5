#include "formats/h5ad/h5ad_writer.hpp"

#include <array>
#include <cerrno>
#include <system_error>

#include "formats/output/output_files.hpp"

namespace spotwise {
namespace {

std::vector<const char*> c_strings(const std::vector<std::string>& text) {
  std::vector<const char*> pointers;
  pointers.reserve(text.size());
  for (const std::string& value : text) pointers.push_back(value.c_str());
  return pointers;
}

/// No extents give a scalar.
Hdf5Id space_of(const std::vector<Index>& shape) {
  const std::vector<hsize_t> extents(shape.begin(), shape.end());
  return Hdf5Id(H5Screate_simple(static_cast<int>(extents.size()), extents.data(), nullptr));
}

/// HDF5 would store the time of writing, and two runs' files would differ.
Hdf5Id timeless(hid_t kind) {
  Hdf5Id creation(H5Pcreate(kind));
  H5Pset_obj_track_times(creation, false);
  return creation;
}

/// HDF5 2 would otherwise write headers with checksums, to which no chunks could be added behind its back.
Hdf5Id oldest_formats(bool in_memory = false) {
  Hdf5Id access = hdf5_file_access();
  if (in_memory) H5Pset_fapl_core(access, 1 << 20, false);
  H5Pset_libver_bounds(access, H5F_LIBVER_EARLIEST, H5F_LIBVER_LATEST);
  return access;
}

Index address_of(hid_t object) {
#if H5_VERSION_GE(1, 12, 0)
  H5O_info2_t info{};
  haddr_t address = HADDR_UNDEF;
  H5Oget_info3(object, &info, H5O_INFO_BASIC);
  H5VLnative_token_to_addr(object, info.token, &address);
  return static_cast<Index>(address);
#else
  H5O_info_t info{};
  return H5Oget_info2(object, &info, H5O_INFO_BASIC) < 0 ? -1 : static_cast<Index>(info.addr);
#endif
}

hid_t index_type_for(Index entries) { return entries <= INT32_MAX ? hdf5_type<SmallIndex>() : hdf5_type<Index>(); }

}  // namespace

template <class Status>
Status H5adWriter::check(Status status) const {
  if (status < 0) throw std::system_error(errno, std::generic_category(), "cannot write " + path_.string());
  return status;
}

H5adWriter::H5adWriter(std::filesystem::path file, Start start)
    : path_(std::move(file)),
      in_memory_(start == Start::in_memory),
      file_(check(start != Start::from_file
                      ? H5Fcreate(path_.c_str(), H5F_ACC_TRUNC, timeless(H5P_FILE_CREATE), oldest_formats(in_memory_))
                      : H5Fopen(path_.c_str(), H5F_ACC_RDWR, oldest_formats()))),
      text_type_(H5Tcopy(H5T_C_S1)) {
  H5Tset_size(text_type_, H5T_VARIABLE);
  H5Tset_cset(text_type_, H5T_CSET_UTF8);
  if (start != Start::from_file) set_encoding(open("/"), "anndata", "0.1.0");
}

Hdf5Id H5adWriter::open(const std::string& path) const {
  return Hdf5Id(check(H5Oopen(file_, path.c_str(), H5P_DEFAULT)));
}

void H5adWriter::set_attribute(hid_t object, const char* name, hid_t type, const std::vector<Index>& shape,
                               const void* values) {
  const Hdf5Id attribute(check(H5Acreate2(object, name, type, space_of(shape), H5P_DEFAULT, H5P_DEFAULT)));
  if (values != nullptr) check(H5Awrite(attribute, type, values));
}

void H5adWriter::set_encoding(hid_t object, const char* encoding, const char* version) {
  set_attribute(object, "encoding-type", text_type_, {}, &encoding);
  set_attribute(object, "encoding-version", text_type_, {}, &version);
}

Hdf5Id H5adWriter::add_group(const std::string& path, const char* encoding, const char* version) {
  Hdf5Id group(check(H5Gcreate2(file_, path.c_str(), H5P_DEFAULT, timeless(H5P_GROUP_CREATE), H5P_DEFAULT)));
  set_encoding(group, encoding, version);
  return group;
}

void H5adWriter::add_dataset(const std::string& path, hid_t type, const std::vector<Index>& shape,
                             const char* encoding) {
  const Hdf5Id creation = timeless(H5P_DATASET_CREATE);
  H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
  const Hdf5Id dataset(
      check(H5Dcreate2(file_, path.c_str(), type, space_of(shape), H5P_DEFAULT, creation, H5P_DEFAULT)));
  set_encoding(dataset, encoding, "0.2.0");
}

Index H5adWriter::add_packed_table(const std::string& path, Index rows, Index columns, Index chunk_rows) {
  const Hdf5Id creation = timeless(H5P_DATASET_CREATE);
  const std::array chunk{static_cast<hsize_t>(chunk_rows), static_cast<hsize_t>(columns)};
  H5Pset_chunk(creation, 2, chunk.data());
  H5Pset_shuffle(creation);
  H5Pset_deflate(creation, 1);
  const Hdf5Id dataset(check(H5Dcreate2(file_, path.c_str(), hdf5_type<Real>(), space_of({rows, columns}), H5P_DEFAULT,
                                        creation, H5P_DEFAULT)));
  set_encoding(dataset, "array", "0.2.0");
  return check(address_of(dataset));
}

void H5adWriter::add_dict(const std::string& path) { add_group(path, "dict", "0.1.0"); }

void H5adWriter::add_text(const std::string& path, Index rows) {
  add_dataset(path, text_type_, {rows}, "string-array");
}

void H5adWriter::add_frame(const std::string& path, Index rows, const std::vector<std::string>& columns) {
  const Hdf5Id frame = add_group(path, "dataframe", "0.2.0");
  const char* index = "_index";
  set_attribute(frame, "_index", text_type_, {}, &index);
  set_attribute(frame, "column-order", text_type_, {std::ssize(columns)},
                columns.empty() ? nullptr : c_strings(columns).data());
  add_text(path + "/_index", rows);
}

void H5adWriter::add_categorical(const std::string& path, Index rows, const std::vector<std::string>& categories) {
  const Hdf5Id boolean(H5Tenum_create(H5T_NATIVE_INT8));
  const std::int8_t no = 0;
  const std::int8_t yes = 1;
  H5Tenum_insert(boolean, "FALSE", &no);
  H5Tenum_insert(boolean, "TRUE", &yes);
  set_attribute(add_group(path, "categorical", "0.2.0"), "ordered", boolean, {}, &no);
  add_array<SmallIndex>(path + "/codes", {rows});
  add_text(path + "/categories", std::ssize(categories));
  write_text(path + "/categories", 0, categories);
}

void H5adWriter::replace_categories(const std::string& path, const std::vector<std::string>& categories) {
  remove(path + "/categories");
  add_text(path + "/categories", std::ssize(categories));
  write_text(path + "/categories", 0, categories);
}

void H5adWriter::remove(const std::string& path) { check(H5Ldelete(file_, path.c_str(), H5P_DEFAULT)); }

void H5adWriter::add_number(const std::string& path, double value) {
  add_dataset(path, hdf5_type<double>(), {}, "numeric-scalar");
  check(H5Dwrite(open(path), hdf5_type<double>(), H5S_ALL, H5S_ALL, H5P_DEFAULT, &value));
}

void H5adWriter::add_string(const std::string& path, const std::string& value) {
  add_dataset(path, text_type_, {}, "string");
  check(H5Dwrite(open(path), text_type_, H5S_ALL, H5S_ALL, H5P_DEFAULT, c_strings({value}).data()));
}

void H5adWriter::add_link(const std::string& path, const std::string& element) {
  check(H5Lcreate_hard(file_, element.c_str(), file_, path.c_str(), H5P_DEFAULT, H5P_DEFAULT));
}

Hdf5Id H5adWriter::add_sparse_group(const std::string& path, Index rows, Index columns) {
  Hdf5Id matrix = add_group(path, "csr_matrix", "0.1.0");
  const std::vector shape{rows, columns};
  set_attribute(matrix, "shape", hdf5_type<Index>(), {2}, shape.data());
  return matrix;
}

void H5adWriter::add_whole_sparse(const std::string& path, Index rows, Index columns, Index entries) {
  add_sparse_group(path, rows, columns);
  add_array<Real>(path + "/data", {entries});
  add_dataset(path + "/indices", index_type_for(entries), {entries}, "array");
  add_dataset(path + "/indptr", index_type_for(entries), {rows + 1}, "array");
}

void H5adWriter::add_sparse(const std::string& path, Index rows, Index columns, Index most_entries) {
  const hid_t index_type = index_type_for(most_entries);
  const Hdf5Id matrix = add_sparse_group(path, rows, columns);
  const hsize_t empty = 0;
  const hsize_t unlimited = H5S_UNLIMITED;
  const hsize_t chunk = 1 << 16;
  const Hdf5Id space(H5Screate_simple(1, &empty, &unlimited));
  const Hdf5Id creation = timeless(H5P_DATASET_CREATE);
  H5Pset_chunk(creation, 1, &chunk);
  for (const auto& [name, type] :
       {std::pair("data", hdf5_type<Real>()), std::pair("indices", index_type), std::pair("indptr", index_type)}) {
    const Hdf5Id created(check(H5Dcreate2(matrix, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT)));
  }
  const Index start = 0;
  append(path + "/indptr", hdf5_type<Index>(), 1, &start);
}

void H5adWriter::write_rows(hid_t dataset, hid_t type, Range rows, const void* values) {
  if (rows.size() == 0) return;
  const auto [in_memory, in_file] = select_hdf5_rows(dataset, rows);
  check(H5Dwrite(dataset, type, in_memory, in_file, H5P_DEFAULT, values));
  check(H5Dflush(dataset));  // closing it would lose the error
}

void H5adWriter::write_text(const std::string& path, Index first_row, const std::vector<std::string>& text) {
  write_rows(open(path), text_type_, {first_row, first_row + std::ssize(text)}, c_strings(text).data());
}

Index H5adWriter::append(const std::string& path, hid_t type, Index count, const void* values) {
  const Hdf5Id dataset = open(path);
  const Index length = H5Sget_simple_extent_npoints(Hdf5Id(H5Dget_space(dataset)));
  const hsize_t extent = length + count;
  check(H5Dset_extent(dataset, &extent));
  write_rows(dataset, type, {length, length + count}, values);
  return length;
}

void H5adWriter::append_rows(const std::string& path, const SparseRows& rows) {
  append(path + "/data", hdf5_type<Real>(), std::ssize(rows.values), rows.values.data());
  const Index earlier =
      append(path + "/indices", hdf5_type<SmallIndex>(), std::ssize(rows.columns), rows.columns.data());
  std::vector<Index> ends(rows.offsets.begin() + 1, rows.offsets.end());
  for (Index& end : ends) end += earlier;
  append(path + "/indptr", hdf5_type<Index>(), rows.rows(), ends.data());
}

Index H5adWriter::offset_of(const std::string& path) { return check(static_cast<Index>(H5Dget_offset(open(path)))); }

Index H5adWriter::reserve(Index bytes) {
  haddr_t end = 0;
  check(H5Fincrement_filesize(file_, bytes));
  check(H5Fget_eoa(file_, &end));
  return static_cast<Index>(end) - bytes;
}

void H5adWriter::close() {
  check(H5Fflush(file_, H5F_SCOPE_LOCAL));
  std::string image(in_memory_ ? check(H5Fget_file_image(file_, nullptr, 0)) : 0, '\0');
  if (in_memory_) check(H5Fget_file_image(file_, image.data(), image.size()));
  check(H5Fclose(file_));
  file_ = Hdf5Id(H5I_INVALID_HID);
  if (!in_memory_) return;
  OutputFile(path_).write(0, image);
  resize_file(path_, image.size());
}

}  // namespace spotwise
