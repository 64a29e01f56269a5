#include "formats/text/line_reader.hpp"

#include <boost/locale/utf.hpp>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include "base/error.hpp"

namespace spotwise {
namespace {

constexpr int piece_bytes = 1 << 18;
constexpr std::size_t longest_line = std::size_t{256} << 20;

bool is_utf8(std::string_view text) {
  namespace utf = boost::locale::utf;
  for (const char* next = text.begin(); next != text.end();) {
    if (!utf::is_valid_codepoint(utf::utf_traits<char>::decode(next, text.end()))) return false;
  }
  return true;
}

}  // namespace

LineReader::LineReader(const std::filesystem::path& file, bool read_once)
    : file_(file.string()), stream_(nullptr, gzclose) {
  if (!read_once) refuse_pipe(file);
  stream_.reset(gzopen(file.c_str(), "rb"));
  if (!stream_) refuse("cannot open {}: {}", file_, std::strerror(errno));
  gzbuffer(stream_.get(), piece_bytes);
  if (read_more() && buffer_.starts_with("\xEF\xBB\xBF")) start_ = 3;
}

bool LineReader::read_more() {
  buffer_.erase(0, std::exchange(start_, 0));
  const std::size_t kept = buffer_.size();
  if (kept > longest_line) refuse("{}, line {} is longer than the limit of 256 MiB", file_, line_number_ + 1);
  buffer_.resize(kept + piece_bytes);
  const int bytes = gzread(stream_.get(), &buffer_[kept], piece_bytes);
  int status = Z_OK;
  gzerror(stream_.get(), &status);
  if (status == Z_ERRNO) refuse("cannot read {}: {}", file_, std::strerror(errno));
  if (status != Z_OK) refuse("{} cannot be read; the file is truncated or damaged", file_);
  buffer_.resize(kept + bytes);
  if (buffer_.find('\0', kept) != std::string::npos) refuse("{} is not UTF-8 text; save it as CSV in UTF-8", file_);
  return bytes > 0;
}

bool LineReader::next(std::string_view& line) {
  std::size_t length = 0;
  // The ending's next byte must be in the buffer too, as it may be the second half of a CRLF.
  do {
    length += std::strcspn(buffer_.c_str() + start_ + length, "\r\n");
  } while (start_ + length + 1 >= buffer_.size() && read_more());
  if (start_ == buffer_.size()) return false;
  line = std::string_view(buffer_).substr(start_, length);
  start_ += length;
  start_ = std::min(buffer_.size(), start_ + (buffer_.compare(start_, 2, "\r\n") == 0 ? 2 : 1));
  ++line_number_;
  for (const char delimiter : {'\t', ';', ',', ' '}) {
    if (std::ssize(line) > most_fields && std::ranges::count(line, delimiter) > most_fields)
      refuse("{}, line {} has more fields than the limit of {}", file_, line_number_, most_fields);
  }
  if (!is_utf8(line)) refuse("{}, line {} is not UTF-8 text; save it as CSV in UTF-8", file_, line_number_);
  return true;
}

}  // namespace spotwise
