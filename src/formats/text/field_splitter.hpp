#pragma once
#include <deque>
#include <vector>

#include "formats/text/line_reader.hpp"
#include "formats/text/row_splitter.hpp"

namespace spotwise {

/// Cuts a text file into rows of fields, quoted as in RFC 4180, at whichever delimiter its first lines show.
class FieldSplitter : public RowSplitter {
 public:
  static constexpr std::size_t sample_lines = 30;

  FieldSplitter(const std::filesystem::path& file, bool comments, bool read_once);

  [[nodiscard]] const std::string& file() const override { return lines_.file(); }
  [[nodiscard]] char delimiter() const override { return delimiter_; }
  bool next(Index& line, std::vector<std::string>& fields) override;

 private:
  bool read_line(std::pair<Index, std::string>& line);
  void restart(char delimiter);
  /// Returns whether the line ends a row, as it does unless a quote is open.
  bool add_line(std::string_view rest, std::vector<std::string>& fields);
  [[nodiscard]] double evenness(char delimiter);

  LineReader lines_;
  bool comments_;
  std::deque<std::pair<Index, std::string>> sample_;
  std::pair<Index, std::string> line_;  ///< The latest, whose memory serves the next.
  char delimiter_ = ',';
  bool in_quotes_ = false;
};

}  // namespace spotwise
