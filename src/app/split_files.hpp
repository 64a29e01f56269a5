#pragma once
#include "formats/output/spot_names.hpp"
#include "formats/output/staged_files.hpp"
#include "methods/details/count_splitter.hpp"

namespace spotwise {

/// The files of the counts of the source's own types, or of any unknown ones that may join them. One of its own has its
/// number among them, as its name may be unfit for a file.
[[nodiscard]] std::vector<std::string> name_split_files(TypeSource source, bool of_unknown_types);

/// Reading may have left some of the source's types out of `types`; their files are all zero. Each rank reads its
/// counts twice: to measure its parts, and to write them. Collective.
void write_split_files(const CountSplitter& splitter, const TissueReader& reader, const SpotNames& names,
                       const std::vector<std::string>& types, TypeSource source, StagedFiles& out);

}  // namespace spotwise
