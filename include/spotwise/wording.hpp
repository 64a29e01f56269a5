#pragma once
#include <string>

namespace spotwise {

enum class Language { python, r };

/// Errors and warnings name options as the command spells them. This gives one with that language's arguments in their
/// place: --bin-size 50 becomes `bin_size=50`. Whatever the message quotes stays as it is.
[[nodiscard]] std::string reword(const std::string& message, Language language);

}  // namespace spotwise
