#include "methods/details/spot_sharer.hpp"

#include <bit>

#include "base/linalg/pack.hpp"

namespace spotwise {
namespace {

constexpr int pack = SpotSharer::pack;
using Reals = Pack<pack>;
using Wholes = Pack<pack, std::int32_t>;
using Bits = Pack<pack, std::uint32_t>;

constexpr Index word_types = 32;
/// Smaller shares of a count go to the other types, which keeps the parts sparse.
constexpr Real least_kept_share = 0.02F;
/// Of so few types, one is sure to have that share.
constexpr Index few_types = 48;

/// Calls `work(types)`, with a constant if they are few enough for their weights to stay in registers.
template <Index Most = word_types, class Work>
void with_types(Index types, const Work& work) {
  if constexpr (Most == 0) {
    work(types);
  } else {
    types == Most ? work(std::integral_constant<Index, Most>()) : with_types<Most - pack>(types, work);
  }
}

/// The types' claims on one count.
template <class Count>
struct Weights {
  const Real* rna;
  const Real* rates;
  Count types;

  [[nodiscard]] Reals::Value from(Index k) const { return Reals::load(rna + k) * Reals::load(rates + k); }

  [[nodiscard]] Real total() const {
    Reals::Value sums = from(0);
    for (Index k = pack; k < types; k += pack) sums += from(k);
    return Reals::sum(sums);
  }

  [[nodiscard]] Real least_kept() const {
    const Real least = least_kept_share * total();
    if (types <= few_types) return least;
    Reals::Value most{};
    for (Index k = 0; k < types; k += pack) most = from(k) > most ? from(k) : most;
    return std::min(least, std::max({most[0], most[1], most[2], most[3]}));
  }
};

}  // namespace

void SpotSharer::set_spot(std::span<const Real> rna, const SparseRows& counts, Range entries) {
  std::ranges::copy(rna, rna_.begin());
  genes_ = std::span(counts.columns).subspan(entries.begin, entries.size());
  counts_ = std::span(counts.values).subspan(entries.begin, entries.size());
}

void SpotSharer::add_shares(const std::vector<Real>& units, std::vector<std::int32_t>& sums) const {
  with_types(rates_.columns, [&](auto types) {
    for (std::size_t e = 0; e < genes_.size(); ++e) {
      const Weights weights{rna_.data(), rates_.row(genes_[e]).data(), types};
      const Real scale = counts_[e] * units[genes_[e]] / weights.total();
      std::int32_t* taken = &sums[genes_[e] * types];
      for (Index k = 0; k < types; k += pack) {
        const auto shares = __builtin_convertvector(scale * weights.from(k) + 0.5F, Wholes::Value);
        Wholes::store(Wholes::load(taken + k) + shares, taken + k);
      }
    }
  });
}

void SpotSharer::count_parts(std::vector<std::int32_t>& entries) const {
  std::int32_t* __restrict counted = entries.data();
  with_types(rates_.columns, [&](auto types) {
    for (const SmallIndex gene : genes_) {
      const Weights weights{rna_.data(), rates_.row(gene).data(), types};
      const Real least = weights.least_kept();
      for (Index k = 0; k < types; k += pack)  // true is -1
        Wholes::store(Wholes::load(counted + k) - (weights.from(k) >= least), counted + k);
    }
  });
}

// Apart from the loop that follows the bits, as its branches cannot be foreseen, and would each wait for these sums.
void SpotSharer::mark_takers(Range types) {
  const Index entries = std::ssize(genes_);
  takers_.resize(divide_up(rates_.columns, word_types) * entries);
  kept_.resize(entries);
  with_types(rates_.columns, [&](auto padded) {
    for (Index e = 0; e < entries; ++e) {
      const Weights weights{rna_.data(), rates_.row(genes_[e]).data(), padded};
      const Real least = weights.least_kept();
      Reals::Value kept{};
      for (Index first = 0; first < padded; first += word_types) {
        Bits::Value bit{1, 2, 4, 8};
        Bits::Value taken{};
        for (Index k = first; k < std::min<Index>(first + word_types, padded); k += pack, bit <<= pack) {
          const Reals::Value weight = weights.from(k);
          kept += weight >= least ? weight : 0;
          taken |= weight >= least ? bit : 0;
        }
        takers_[first / word_types * entries + e] = Bits::sum(taken);
      }
      kept_[e] = Reals::sum(kept);
    }
  });
  for (Index first = 0; first < rates_.columns; first += word_types) {
    const auto below = [&](Index k) { return (std::uint64_t{1} << std::clamp<Index>(k - first, 0, word_types)) - 1; };
    const auto wanted = static_cast<std::uint32_t>(below(types.end) - below(types.begin));
    for (Index e = 0; e < entries; ++e) takers_[first / word_types * entries + e] &= wanted;
  }
}

void SpotSharer::add_parts(Range types, std::vector<SparseRows>& parts) {
  mark_takers(types);
  const Index entries = std::ssize(genes_);
  cursors_.clear();
  for (SparseRows& part : parts) {
    const Index used = part.offsets.back();
    if (std::ssize(part.values) < used + entries) {
      part.columns.resize(used + entries);
      part.values.resize(used + entries);
    }
    cursors_.push_back({part.columns.data() + used, part.values.data() + used});
  }
  for (Index word = types.begin / word_types; word * word_types < types.end; ++word) {
    for (Index e = 0; e < entries; ++e) {
      const SmallIndex gene = genes_[e];
      const Real* rates = rates_.row(gene).data();
      const Real count = counts_[e];
      const Real kept = kept_[e];
      for (std::uint32_t bits = takers_[word * entries + e]; bits != 0; bits &= bits - 1) {
        const Index k = word * word_types + std::countr_zero(bits);
        Cursor& cursor = cursors_[k - types.begin];
        *cursor.gene++ = gene;
        *cursor.value++ = count * (rna_[k] * rates[k] / kept);
      }
    }
  }
  for (std::size_t n = 0; n < parts.size(); ++n) parts[n].offsets.push_back(cursors_[n].value - parts[n].values.data());
}

}  // namespace spotwise
