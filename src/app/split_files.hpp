#pragma once
#include "formats/output/staged_files.hpp"
#include "spotwise/spotwise.hpp"

namespace spotwise {

/// The file of a type's counts. It has the type's number among the reference's sorted types, which are `listed`, as its
/// name may be unfit for a file. An unknown type has no number.
[[nodiscard]] std::string name_split_file(const std::vector<std::string>& listed, const std::string& type);

/// `listed` are the types that the files were named for, of which reading may have left some out; theirs are all zero.
/// Each rank splits its counts twice: to measure its parts, and to write them. Collective.
void write_split_files(const Context& context, const Deconvolution& done, const Tissue& tissue,
                       const std::vector<std::string>& listed, StagedFiles& out);

}  // namespace spotwise
