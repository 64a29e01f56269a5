#pragma once
#include <array>
#include <bit>
#include <cstring>
#include <functional>

#include "base/parallel/layout.hpp"
#include "data/spot.hpp"

namespace spotwise {

/// A long list of spots in a fraction of their bytes, with no bit lost. Neighbours in a list have like numbers, so each
/// block of them keeps only the bytes in which they differ: about 4 of a bin on a grid, and 14 of a spot anywhere.
class SpotList {
 public:
  class Iterator {
   public:
    using value_type = Spot;                 // NOLINT(readability-identifier-naming): the standard's name
    using difference_type = std::ptrdiff_t;  // NOLINT(readability-identifier-naming)

    Iterator() = default;
    Iterator(const SpotList& list, Index place) : list_(&list), place_(place) {}

    Spot operator*() const { return (*list_)[place_]; }
    Iterator& operator++() { return *this = {*list_, place_ + 1}; }
    Iterator operator++(int) { return {*list_, place_++}; }
    bool operator==(const Iterator&) const = default;

   private:
    const SpotList* list_ = nullptr;
    Index place_ = 0;
  };

  SpotList() = default;
  explicit SpotList(std::span<const Spot> spots) { append(spots); }

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] Iterator begin() const { return {*this, 0}; }
  [[nodiscard]] Iterator end() const { return {*this, size_}; }
  [[nodiscard]] Spot operator[](Index place) const {
    const auto number = [&](int field) { return blocks_[place >> block_bits].read(field, place & (block_spots - 1)); };
    return {static_cast<Index>(number(0)), std::bit_cast<double>(number(1)), std::bit_cast<double>(number(2)),
            static_cast<SmallIndex>(number(3)), std::bit_cast<Real>(static_cast<std::uint32_t>(number(4)))};
  }
  [[nodiscard]] std::vector<Spot> read(Range places) const;
  [[nodiscard]] std::vector<Spot> load() const { return read({0, size_}); }

  /// These call their functions on all threads.
  void append(Index count, const std::function<Spot(Index)>& make);
  void append(std::span<const Spot> spots);
  void change(const std::function<void(Index place, Spot&)>& edit);

 private:
  static constexpr int block_bits = 9;
  static constexpr Index block_spots = Index{1} << block_bits;
  static constexpr int num_fields = 5;

  class Block {
   public:
    Block() = default;
    explicit Block(std::span<const Spot> spots);

    [[nodiscard]] std::uint64_t read(int number, Index place) const {
      static_assert(std::endian::native == std::endian::little);
      const Field& field = fields_[number];
      std::uint64_t word = 0;
      std::memcpy(&word, &bytes_[field.start + place * field.width], sizeof(word));
      return field.least + ((word & field.mask) << field.shift);
    }

   private:
    struct Field {
      std::uint64_t least;
      std::uint64_t mask;
      std::uint32_t start;
      std::uint16_t width;  ///< In bytes.
      std::uint16_t shift;  ///< Round coordinates end in many zeros.
    };

    std::array<Field, num_fields> fields_{};
    std::vector<std::byte> bytes_;  ///< A whole word can be read at any value.
  };

  /// Makes the blocks from place `first` on anew.
  void pack(Index first, const std::function<Spot(Index)>& spot_at);

  std::vector<Block> blocks_;
  Index size_ = 0;
};

/// A tissue's spots in an order in which any run is a compact patch.
struct Curve {
  Layout layout;
  SpotList own;
};

[[nodiscard]] inline Curve as_curve(const Shared<Spot>& spots) { return {spots.layout, SpotList(spots.own)}; }

}  // namespace spotwise
