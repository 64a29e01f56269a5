#include "base/parallel/fetch_rows.hpp"

#include <algorithm>
#include <numeric>

namespace spotwise {
namespace {

std::vector<Index> row_lengths(const SparseRows& rows) {
  std::vector<Index> lengths(rows.rows());
  std::transform(rows.offsets.begin() + 1, rows.offsets.end(), rows.offsets.begin(), lengths.begin(), std::minus());
  return lengths;
}

SparseRows assemble(Index num_columns, const std::vector<Index>& lengths, std::vector<SmallIndex> columns,
                    std::vector<Real> values) {
  SparseRows rows(num_columns);
  std::partial_sum(lengths.begin(), lengths.end(), std::back_inserter(rows.offsets));
  rows.columns = std::move(columns);
  rows.values = std::move(values);
  return rows;
}

/// Asks each owner for its part of `wanted`; `answer` turns the requests that arrive here into rows for each asker.
SparseRows ask_owners(const Layout& layout, std::span<const Index> wanted, Path path,
                      const std::function<std::vector<SparseRows>(const Parcels<Index>&)>& answer) {
  const Communicator& comm = layout.comm();
  Parcels<Index> requests(comm.size());
  for (const Index row : wanted) requests[layout.owner(row)].push_back(row);
  std::vector<SparseRows> answers = answer(comm.exchange(std::move(requests), path));
  if (comm.size() == 1) return std::move(answers[0]);

  Parcels<Index> lengths;
  Parcels<SmallIndex> columns;
  Parcels<Real> values;
  for (SparseRows& rows : answers) {
    lengths.push_back(row_lengths(rows));
    columns.push_back(std::move(rows.columns));
    values.push_back(std::move(rows.values));
  }
  lengths = comm.exchange(std::move(lengths), path);
  columns = comm.exchange(std::move(columns), path);
  values = comm.exchange(std::move(values), path);

  SparseRows fetched(answers[0].num_columns);
  std::size_t entries = 0;
  for (int r = 0; r < comm.size(); ++r) {
    entries += values[r].size();
    answers[r] = assemble(fetched.num_columns, lengths[r], std::move(columns[r]), std::move(values[r]));
  }
  fetched.columns.reserve(entries);
  fetched.values.reserve(entries);
  std::vector<Index> taken(comm.size());
  for (const Index row : wanted) {
    const int owner = layout.owner(row);
    fetched.append(answers[owner], {taken[owner], taken[owner] + 1});
    ++taken[owner];
  }
  return fetched;
}

template <class Place>
std::vector<SparseRows> answer_from(const SparseRows& rows, Parcels<Index> requests, const Place& place_of) {
  std::vector<SparseRows> answers;
  for (std::vector<Index>& request : requests) {
    std::ranges::transform(request, request.begin(), place_of);
    answers.push_back(select_rows(rows, request));
  }
  return answers;
}

}  // namespace

SparseRows fetch_rows(const Layout& layout, const RowSource& source, std::span<const Index> wanted) {
  return ask_owners(layout, wanted, Path::relayed, [&](const Parcels<Index>& requests) {
    std::vector<Index> asked;
    for (const auto& request : requests) asked.insert(asked.end(), request.begin(), request.end());
    std::ranges::sort(asked);
    asked.erase(std::unique(asked.begin(), asked.end()), asked.end());
    SparseRows rows;
    layout.comm().together([&] { rows = source(asked); });
    return answer_from(rows, requests, [&](Index row) { return std::ranges::lower_bound(asked, row) - asked.begin(); });
  });
}

SparseRows fetch_rows(const Layout& layout, const SparseRows& own, std::span<const Index> wanted) {
  return ask_owners(layout, wanted, Path::direct, [&](const Parcels<Index>& requests) {
    return answer_from(own, requests, [first = layout.own().begin](Index row) { return row - first; });
  });
}

SparseRows gather_rows(const Communicator& comm, const SparseRows& own) {
  const auto lengths = comm.gather(row_lengths(own));
  auto columns = comm.gather(own.columns);
  return assemble(own.num_columns, lengths, std::move(columns), comm.gather(own.values));
}

Table gather_rows(const Communicator& comm, const Table& own, std::span<const Index> listed) {
  const Index rows = comm.sum(std::ssize(listed));
  Table all(comm.is_root() ? rows : 0, own.columns);
  std::vector<Real> values;
  for (const Index i : listed) values.insert(values.end(), own.row(i).begin(), own.row(i).end());
  all.values = comm.gather(values);
  return all;
}

}  // namespace spotwise
