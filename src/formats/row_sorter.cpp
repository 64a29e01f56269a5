#include "formats/row_sorter.hpp"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <numeric>

// An entry is its row within the bucket, with the top bit set if a step to another column follows (zigzag, 7 bits a
// byte); then its value, as one byte or as `escape` and a float.
namespace spotwise {
namespace {

constexpr Index bucket_rows = 128;
constexpr std::size_t longest_entry = 1 + 5 + 1 + sizeof(Real);
constexpr std::size_t least_room = 1 << 14;
constexpr std::uint8_t escape = 255;

}  // namespace

Index SpillFile::append(const std::vector<std::uint8_t>& bytes) {
  if (const std::scoped_lock lock(making_); !file_) {
    file_ = std::make_unique<UnnamedFile>(
        std::filesystem::temp_directory_path(),
        "cannot use a temporary file to sort the counts; set TMPDIR to a folder with room");
  }
  const Index offset = size_.fetch_add(std::ssize(bytes));
  file_->write(offset, std::as_bytes(std::span(bytes)));
  return offset;
}

void SpillFile::read(Index offset, Index bytes, std::uint8_t* out) const {
  file_->read(offset, std::as_writable_bytes(std::span(out, bytes)));
}

RowSorter::RowSorter(Range share, std::shared_ptr<SpillFile> file, Index held_bytes)
    : share_(share),
      file_(std::move(file)),
      chooses_limit_(held_bytes == 0),
      limit_(chooses_limit_ ? 4 << 20 : held_bytes) {}

void RowSorter::pack(Index row, SmallIndex column, Real value) {
  if (row / bucket_rows >= std::ssize(buckets_)) {
    buckets_.resize(row / bucket_rows + 1);
    if (chooses_limit_) limit_ = std::max(limit_, 32 * row);
  }
  Bucket& bucket = buckets_[row / bucket_rows];
  if (bucket.size + longest_entry > bucket.held.size()) bucket.held.resize(bucket.size * 3 / 2 + 64);
  std::uint8_t* const first = &bucket.held[bucket.size];
  std::uint8_t* next = first;
  const Index step = Index{column} - bucket.column;
  *next++ = static_cast<std::uint8_t>(row % bucket_rows + (step != 0 ? 128 : 0));
  for (Index rest = step < 0 ? -2 * step - 1 : 2 * step; rest > 0; rest >>= 7)
    *next++ = static_cast<std::uint8_t>(rest % 128 + (rest >= 128 ? 128 : 0));
  if (value > 0 && value < escape && value == static_cast<Real>(static_cast<int>(value))) {
    *next++ = static_cast<std::uint8_t>(value);
  } else {
    *next++ = escape;
    std::memcpy(next, &value, sizeof(Real));
    next += sizeof(Real);
  }
  bucket.column = column;
  bucket.size += next - first;
  held_ += next - first;
  if (held_ > limit_) spill();
}

void RowSorter::spill() {
  std::vector<std::uint8_t> all;
  all.reserve(held_);
  for (const Bucket& bucket : buckets_) all.insert(all.end(), bucket.held.data(), bucket.held.data() + bucket.size);
  Index offset = file_->append(all);
  for (Bucket& bucket : buckets_) {
    if (bucket.size > 0) bucket.spilled.push_back({offset, static_cast<Index>(bucket.size)});
    offset += static_cast<Index>(bucket.size);
    if (bucket.size == 0 || bucket.held.size() > 4 * static_cast<std::size_t>(limit_) / buckets_.size())
      bucket.held = std::vector<std::uint8_t>();
    bucket.size = 0;
  }
  held_ = 0;
}

/// Keeps the last bucket that it unpacked.
class RowSorter::Reader {
 public:
  Reader(std::shared_ptr<const std::vector<RowSorter>> sorters, Repeats repeats)
      : sorters_(std::move(sorters)), repeats_(repeats) {}

  void operator()(Range rows, SparseRows& out) {
    const Index first = sorters_->front().share_.begin;
    out.clear();
    for (Index row = rows.begin - first; row < rows.end - first;) {
      if (row / bucket_rows != number_) unpack(row / bucket_rows);
      const Index count = std::min(rows.end - first - row, bucket_rows - row % bucket_rows);
      out.append(rows_, {row % bucket_rows, row % bucket_rows + count});
      row += count;
    }
  }

 private:
  struct Entry {
    std::uint8_t row;
    SmallIndex column;
    Real value;
  };

  void decode(const Bucket& bucket, const SpillFile& file) {
    Index column = 0;
    for (const auto& [offset, bytes] : bucket.spilled) {
      bytes_.resize(bytes);
      file.read(offset, bytes, bytes_.data());
      column = decode(bytes_, column);
    }
    decode({bucket.held.data(), bucket.size}, column);
  }

  /// Appends the entries to those up to `count_`. It takes the column of the one before, and returns that of the last.
  Index decode(std::span<const std::uint8_t> bytes, Index column) {
    for (const std::uint8_t *next = bytes.data(), *end = next + bytes.size(); next < end;) {
      if (count_ == entries_.size()) {
        if (repeats_ == Repeats::added) add_repeats();
        entries_.resize(std::max({entries_.size(), (repeats_ == Repeats::added ? 4 : 2) * count_, least_room}));
      }
      Entry* entry = entries_.data() + count_;
      for (const Entry* full = entries_.data() + entries_.size(); next < end && entry < full; ++entry) {
        entry->row = *next % 128;
        Index zigzag = 0;
        for (int shift = 0; *next++ >= 128; shift += 7) zigzag |= Index{*next % 128} << shift;
        entry->column = static_cast<SmallIndex>(column += zigzag % 2 == 0 ? zigzag / 2 : -zigzag / 2 - 1);
        entry->value = *next;
        if (*next++ != escape) continue;
        std::memcpy(&entry->value, next, sizeof(Real));
        next += sizeof(Real);
      }
      count_ = entry - entries_.data();
    }
    return column;
  }

  /// In the order in which they came, so that no sum depends on when this is done.
  void add_repeats() {
    sort_into_rows();
    count_ = 0;
    for (std::uint8_t row = 0; row < bucket_rows; ++row) {
      const std::size_t first = count_;
      for (Index e = rows_.offsets[row]; e < rows_.offsets[row + 1]; ++e) {
        const SmallIndex column = rows_.columns[e];
        if (column >= std::ssize(places_)) places_.resize(column + 1);
        if (std::size_t& place = places_[column];
            place >= first && place < count_ && entries_[place].column == column) {
          entries_[place].value += rows_.values[e];
        } else {
          place = count_++;
          entries_[place] = {row, column, rows_.values[e]};
        }
      }
    }
  }

  void unpack(Index number) {
    number_ = number;
    count_ = 0;
    for (const RowSorter& sorter : *sorters_) {
      if (number < std::ssize(sorter.buckets_)) decode(sorter.buckets_[number], *sorter.file_);
    }
    if (repeats_ == Repeats::added) add_repeats();
    sort_into_rows();
  }

  void sort_into_rows() {
    const std::span entries(entries_.data(), count_);
    rows_.offsets.assign(bucket_rows + 1, 0);
    for (const Entry& entry : entries) ++rows_.offsets[entry.row + 1];
    std::partial_sum(rows_.offsets.begin(), rows_.offsets.end(), rows_.offsets.begin());
    rows_.columns.resize(count_);
    rows_.values.resize(count_);
    std::vector<Index> next = rows_.offsets;
    for (const auto& [row, column, value] : entries) {
      rows_.columns[next[row]] = column;
      rows_.values[next[row]++] = value;
    }
  }

  std::shared_ptr<const std::vector<RowSorter>> sorters_;
  Repeats repeats_;
  Index number_ = -1;
  std::vector<std::uint8_t> bytes_;
  std::vector<Entry> entries_;
  std::size_t count_ = 0;
  std::vector<std::size_t> places_;  ///< Among the entries, of each column's latest. Any may be stale.
  SparseRows rows_;
};

std::vector<RowReader> RowSorter::readers(std::vector<RowSorter> sorters, Index count, Repeats repeats) {
  for (RowSorter& sorter : sorters) {
    if (sorter.held_ > 1 << 12) sorter.spill();  // a study may have thousands of files
    for (Bucket& bucket : sorter.buckets_)
      bucket.held = std::vector(bucket.held.data(), bucket.held.data() + bucket.size);
  }
  return std::vector<RowReader>(count,
                                Reader(std::make_shared<const std::vector<RowSorter>>(std::move(sorters)), repeats));
}

decltype(CountMatrix::readers) sorted_readers(std::shared_ptr<SpillFile> file,
                                              std::function<void(Range share, RowSorter&)> fill, Repeats repeats) {
  return [file = std::move(file), fill = std::move(fill), repeats](Range share, Index count) {
    std::vector sorters{RowSorter(share, file)};
    fill(share, sorters[0]);
    return RowSorter::readers(std::move(sorters), count, repeats);
  };
}

}  // namespace spotwise
