#include "spotwise/wording.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <regex>

namespace spotwise {
namespace {

std::string name_argument(std::string option, Language language) {
  static const std::map<std::pair<Language, std::string>, std::string> others{
      {{Language::python, "positions"}, "obsm[\"spatial\"]"}, {{Language::r, "layer"}, "assay"}};
  if (const auto other = others.find({language, option}); other != others.end()) return other->second;
  std::ranges::replace(option, '-', '_');
  return option;
}

}  // namespace

std::string reword(const std::string& message, Language language) {
  // A quoted text, or an option and its value: a number, a quoted text, or one of the words that the messages advise.
  // The lengths are bounded, as the matcher takes stack for each letter.
  static const std::regex parts(
      R"((^|[ (])(?:'(?:[^']|'\w){0,300}'|--([a-z][-\w]{0,60}))"
      R"((?: (?:(\d{1,9})|'([^']{1,300})'|(cells|manual|metropolis|petsc|sample|slice))(?!\w))?))");
  const char* const equals = language == Language::r ? " = " : "=";
  std::string reworded;
  auto done = message.begin();
  for (std::sregex_iterator part(message.begin(), message.end(), parts), end; part != end; ++part) {
    const auto& [before, option, number] = std::tie((*part)[1], (*part)[2], (*part)[3]);
    if (!option.matched) continue;
    reworded.append(done, before.second).append('`' + name_argument(option, language));
    if (number.matched) reworded += equals + number.str();
    if (const std::string text = part->str(4) + part->str(5); !text.empty())
      reworded += fmt::format("{}\"{}\"", equals, text);
    reworded += '`';
    done = (*part)[0].second;
  }
  return reworded.append(done, message.end());
}

}  // namespace spotwise
