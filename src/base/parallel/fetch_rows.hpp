#pragma once
#include <functional>
#include <span>

#include "base/host_arrays.hpp"
#include "base/parallel/layout.hpp"

namespace spotwise {

/// Gives the rows, by ascending global number, that this rank owns. It must not communicate.
using RowSource = std::function<SparseRows(std::span<const Index> rows)>;

/// The `wanted` rows of a distributed matrix, in the order asked, from whichever ranks own them. They are relayed,
/// as a few ranks may ask all. Collective.
[[nodiscard]] SparseRows fetch_rows(const Layout& layout, const RowSource& source, std::span<const Index> wanted);

/// Likewise but directly, where each rank has its `own` rows in memory.
[[nodiscard]] SparseRows fetch_rows(const Layout& layout, const SparseRows& own, std::span<const Index> wanted);
[[nodiscard]] SparseRows fetch_rows(const Layout& layout, SparseRows&& own, std::span<const Index> wanted);

/// Every rank's rows, joined in rank order, on the root. Collective.
[[nodiscard]] SparseRows gather_rows(const Communicator& comm, SparseRows own);

/// Likewise, for the `listed` rows of each rank's table, which may have no columns.
[[nodiscard]] Table gather_rows(const Communicator& comm, const Table& own, std::span<const Index> listed);

}  // namespace spotwise
