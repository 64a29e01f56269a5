#pragma once
#include "formats/output/staged_files.hpp"
#include "spotwise/spotwise.hpp"

namespace spotwise {

/// The file of each of those sorted types' counts. It has the type's number, as its name may be unfit for a file.
[[nodiscard]] std::vector<std::string> name_split_files(const std::vector<std::string>& types);

/// `listed` are the types that the files were named for, of which reading may have left some out; theirs are all zero.
/// Each rank splits its counts twice: to measure its parts, and to write them. Collective.
void write_split_files(const Context& context, const Deconvolution& done, const Tissue& tissue,
                       const std::vector<std::string>& listed, const StagedFiles& out);

}  // namespace spotwise
