#pragma once
#include <cstring>
#include <string_view>

#include "formats/json.hpp"

namespace spotwise {

/// Takes Parquet's encodings from the front of some bytes. What runs past their end throws std::out_of_range.
class ByteCursor {
 public:
  explicit ByteCursor(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] std::string_view rest() const { return rest_; }
  std::string_view take(std::size_t count);
  template <class T>
  T take() {
    T value;
    const std::string_view bytes = take(sizeof(T));
    std::memcpy(&value, bytes.data(), bytes.size());
    return value;
  }

  /// In Thrift's compact protocol, as an object whose keys are the fields' numbers.
  Json take_struct(int depth = 0);
  /// Small numbers, as runs of one value and runs of packed bits.
  std::vector<std::uint32_t> take_runs(std::size_t count, unsigned width);
  std::vector<std::uint32_t> take_bits(std::size_t count, unsigned width);
  /// Whole numbers, as blocks of packed differences. They wrap around, so the low bits are right for any width.
  std::vector<std::uint64_t> take_deltas(std::size_t count);

 private:
  std::uint64_t take_varint();
  std::int64_t take_signed();
  Json take_value(unsigned type, int depth);

  std::string_view rest_;
};

}  // namespace spotwise
