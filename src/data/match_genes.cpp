#include "data/match_genes.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <optional>
#include <regex>
#include <set>

#include "base/error.hpp"
#include "data/names.hpp"

namespace spotwise {
namespace {

using Names = std::vector<std::string>;
using Places = std::vector<SmallIndex>;

std::string exact_key(const std::string& name) {
  const std::size_t dot = name.find_last_not_of("0123456789");
  const bool versioned =
      caseless_key(name.substr(0, 3)) == "ens" && name[dot] == '.' && std::isdigit(name[dot - 1]) != 0;
  return name_key(versioned ? name.substr(0, dot) : name);
}

/// With its case, a mouse's gene is still told from the human one beside it.
std::array<std::string, 3> loose_keys(const std::string& exact) {
  const std::size_t id = exact.rfind("_ENS");  // which CELLxGENE adds to a symbol that several genes have
  const bool has_id = id != std::string::npos && id > 0 && std::isdigit(static_cast<unsigned char>(exact.back())) != 0;
  std::string bare = r_key(without_genome(has_id ? exact.substr(0, id) : exact));
  std::ranges::replace(bare, '_', '.');  // Seurat makes it a dash
  return {caseless_key(exact), bare, caseless_key(bare)};
}

Index count_distinct(Places places) {
  std::erase(places, -1);
  std::ranges::sort(places);
  return std::ranges::unique(places).begin() - places.begin();
}

/// The places of the genes of whichever of the file's lists has most names of `index`.
Places find_best(const GeneIndex& index, const GeneNames& file) {
  Places best;
  Index most = -1;
  for (const Names& list : file.lists) {
    Places places = are_row_numbers(list) ? Places(list.size(), -1) : index.find(list);
    if (const Index count = count_distinct(places); count > most) std::tie(most, best) = std::pair(count, places);
  }
  return best;
}

/// The list of `one` that shares most with `other`, and how many.
std::pair<std::size_t, Index> best_list(const GeneNames& one, const GeneNames& other) {
  std::pair<std::size_t, Index> best{0, 0};
  for (std::size_t list = 0; list < one.lists.size(); ++list) {
    if (are_row_numbers(one.lists[list])) continue;
    const Index count = count_distinct(find_best(GeneIndex(one.lists[list]), other));
    if (count > best.second) best = {list, count};
  }
  return best;
}

std::string examples(const GeneNames& genes) {
  const Names& names = genes.lists[0];
  return fmt::format("{} has {}{}", genes.source, are_row_numbers(names) ? "only row numbers, such as " : "",
                     fmt::join(names.begin(), names.begin() + std::min<Index>(3, std::ssize(names)), ", "));
}

}  // namespace

std::string without_genome(const std::string& name) {
  static const std::regex genome(
      R"(^((mm|hg|GRC[a-z]|rn|mRatBN|dm|danRer|galGal|Mmul_|Sscrofa|BDGP|WBcel)\d+(\.\d+)?(-\d+-A)?|human|mouse)[._-]+)");
  const bool may_have_one = name.find_first_of("._-") != std::string::npos;
  return may_have_one ? std::regex_replace(name, genome, "") : name;
}

SharedGenes SharedGenes::among(std::span<const SmallIndex> kept) const {
  const auto narrow = [&](const GeneMap& all) {
    GeneMap map = all.narrowed(kept);
    std::ranges::replace(map.columns, GeneMap::counted, GeneMap::ignored);
    return map;
  };
  SharedGenes fewer{std::vector<Names>(names.size()), narrow(reference), tissue};
  fewer.tissue.from_reference_ = narrow(tissue.from_reference_);
  for (std::size_t list = 0; list < names.size(); ++list) {
    for (const SmallIndex gene : kept) fewer.names[list].push_back(names[list][gene]);
  }
  return fewer;
}

GeneMap GeneMaps::of_file(std::size_t file) const {
  GeneMap map{*to_reference_[file], num_columns()};
  for (SmallIndex& column : map.columns) column = column < 0 ? GeneMap::ignored : from_reference_.columns[column];
  return map;
}

GeneMaps GeneMaps::narrowed(std::span<const SmallIndex> chosen) const {
  GeneMaps maps = *this;
  maps.from_reference_ = from_reference_.narrowed(chosen);
  return maps;
}

double GeneMaps::bytes() const {
  double total = 0;
  for (const auto& places : std::set(to_reference_.begin(), to_reference_.end()))
    total += static_cast<double>(places->size() * sizeof(SmallIndex));
  return total;
}

GeneIndex::GeneIndex(const Names& names) {
  for (SmallIndex g = 0; g < std::ssize(names); ++g) {
    const std::string key = exact_key(names[g]);
    if (key.empty() || !exact_.try_emplace(key, g).second) continue;
    const auto keys = loose_keys(key);
    for (std::size_t kind = 0; kind < keys.size(); ++kind) {
      if (const auto [entry, added] = loose_[kind].try_emplace(keys[kind], g); !added) entry->second = -1;
    }
  }
}

Places GeneIndex::find(const Names& names) const {
  Places places(names.size(), -1);
  std::optional<GeneIndex> own;
  for (std::size_t g = 0; g < names.size(); ++g) {
    const std::string key = exact_key(names[g]);
    if (const auto exact = exact_.find(key); exact != exact_.end()) {
      places[g] = exact->second;
      continue;
    }
    const auto keys = loose_keys(key);
    for (std::size_t kind = 0; kind < keys.size() && !key.empty(); ++kind) {
      const auto loose = loose_[kind].find(keys[kind]);
      if (loose == loose_[kind].end()) continue;
      if (!own) own.emplace(names);
      if (own->loose_[kind].at(keys[kind]) >= 0) places[g] = loose->second;
      break;
    }
  }
  return places;
}

GeneNames genes_of(const Dataset& data) { return data.genes.lists.empty() ? data.read_genes() : data.genes; }

Index count_shared(const GeneNames& one, const GeneNames& other) { return best_list(one, other).second; }

GeneMatcher::GeneMatcher(GeneNames reference, const GeneNames& first_file)
    : reference_(std::move(reference)),
      best_list_(best_list(reference_, first_file).first),
      index_(reference_.lists[best_list_]),
      in_all_(reference_.lists[best_list_].size(), 1) {}

const Places& GeneMatcher::add(const GeneNames& file) {
  auto& known = maps_.to_reference_;
  if (!known.empty() && file.lists == last_lists_) return *known.emplace_back(known.back());
  last_lists_ = file.lists;
  const auto places = std::make_shared<const Places>(find_best(index_, file));
  std::vector<char> here(in_all_.size());
  for (const SmallIndex place : *places) {
    if (place >= 0) here[place] = in_all_[place];
  }
  in_all_ = std::move(here);
  if (std::ranges::count(in_all_, 1) == 0 || are_row_numbers(reference_.lists[best_list_])) {
    refuse("no shared genes: {}, but {}. Name the genes alike, or give both a column of var with symbols or ids",
           examples(reference_), examples(file));
  }
  const auto same = std::ranges::find_if(known, [&](const auto& other) { return *other == *places; });
  return *known.emplace_back(same != known.end() ? *same : places);
}

SharedGenes GeneMatcher::shared() const {
  SharedGenes shared{std::vector<Names>(reference_.lists.size()), {}, maps_};
  GeneMap& map = shared.reference;
  const Places firsts = index_.find(reference_.lists[best_list_]);
  for (SmallIndex g = 0; g < std::ssize(firsts); ++g) {
    if (firsts[g] != g || in_all_[g] == 0) {
      map.columns.push_back(firsts[g] >= 0 && firsts[g] < g ? map.columns[firsts[g]] : GeneMap::ignored);
      continue;
    }
    map.columns.push_back(static_cast<SmallIndex>(map.num_columns++));
    for (std::size_t list = 0; list < shared.names.size(); ++list)
      shared.names[list].push_back(reference_.lists[list][g]);
  }
  std::swap(shared.names[0], shared.names[best_list_]);
  shared.tissue.from_reference_ = map;
  return shared;
}

}  // namespace spotwise
