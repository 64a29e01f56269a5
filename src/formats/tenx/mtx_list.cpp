#include "formats/tenx/mtx_list.hpp"

#include <boost/algorithm/string/trim.hpp>
#include <boost/tokenizer.hpp>

#include <mutex>
#include <regex>

#include "base/error.hpp"
#include "formats/text/line_reader.hpp"

namespace spotwise {
namespace {

namespace fs = std::filesystem;

fs::path find_list(const fs::path& matrix, const MtxList::Fields& kinds) {
  const std::string name = matrix.filename().string();
  const std::size_t usual = name.rfind("matrix") == std::string::npos ? 0 : name.rfind("matrix");
  for (std::size_t length = name.size(); length-- > 0;) {
    if (length > 0 && length != usual && std::string_view("._-").find(name[length - 1]) == std::string::npos) continue;
    for (const std::string& kind : kinds) {
      for (const char* ending : {".tsv", ".tsv.gz", ".csv", ".csv.gz", ".txt", ".txt.gz"}) {
        if (fs::path list = matrix.parent_path() / fmt::format("{}{}{}", name.substr(0, length), kind, ending);
            exists(list))
          return list;
      }
    }
  }
  refuse("{} needs the list {}{}.tsv beside it, gzipped or not", matrix.string(), name.substr(0, usual), kinds[0]);
}

/// No gene or barcode is named so.
bool is_heading(const std::string& field) {
  static const std::regex words(
      "x|([^a-z0-9]|genes?|features?|barcodes?|bc|wells|cells?|spots?|ids?|names?|symbols?|ensembl|index)*",
      std::regex::icase);
  return field.size() < 40 && std::regex_match(field, words);
}

}  // namespace

/// Where the last long read ended, so that a list that is read in pieces is not read from its start for each.
struct MtxList::Bookmark {
  static constexpr Index long_read = 4096;
  static constexpr Index long_list = 100'000;

  std::mutex mutex;
  std::unique_ptr<LineReader> lines;
  Index count = 0;
};

MtxList::MtxList(const fs::path& matrix, const Fields& kinds)
    : file_(find_list(matrix, kinds)),
      delimiter_(file_.filename().string().find(".csv") == std::string::npos ? '\t' : ','),
      bookmark_(std::make_shared<Bookmark>()) {
  LineReader lines(file_);
  std::string_view line;
  if (!lines.next(line) || line.empty() || !is_heading(split(line)[0])) return;
  header_ = split(line);
  const std::string first = lines.next(line) && !line.empty() ? split(line)[0] : "";
  numbered_ = header_.size() > 1 && header_[0].empty() && (first == "0" || first == "1");
  if (numbered_) header_.erase(header_.begin());
}

MtxList::Fields MtxList::split(std::string_view line) const {
  const boost::escaped_list_separator<char> separator("", std::string(1, delimiter_), "\"");
  const boost::tokenizer<boost::escaped_list_separator<char>, std::string_view::const_iterator> parts(line, separator);
  Fields fields(parts.begin(), parts.end());
  for (std::string& field : fields) boost::trim(field);
  return fields;
}

Index MtxList::read(Range wanted, const std::function<void(const Fields&)>& visit) const {
  const std::scoped_lock lock(bookmark_->mutex);
  std::unique_ptr<LineReader> lines = std::move(bookmark_->lines);
  Index count = bookmark_->count;
  if (!lines || count > wanted.begin) {
    lines = std::make_unique<LineReader>(file_);
    count = header_.empty() ? 0 : -1;
  }
  for (std::string_view line; count < wanted.end && lines->next(line);) {
    if (line.find_first_not_of(" \t") == std::string::npos || count++ < wanted.begin) continue;
    Fields fields = split(line);
    if (numbered_ && fields.size() > 1) fields.erase(fields.begin());
    visit(fields);
  }
  // A study's many small lists must not all stay open.
  if (count == wanted.end && wanted.size() >= Bookmark::long_read && count >= Bookmark::long_list) {
    bookmark_->lines = std::move(lines);
    bookmark_->count = count;
  }
  return count;
}

}  // namespace spotwise
