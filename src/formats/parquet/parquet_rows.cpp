#include "formats/parquet/parquet_rows.hpp"

#include <algorithm>
#include <fstream>

#include "base/error.hpp"
#include "formats/codecs.hpp"
#include "formats/input_watch.hpp"
#include "formats/parquet/page_values.hpp"

namespace spotwise {
namespace {

// The numbers here, and those of the fields, are from the format's parquet.thrift.
enum PageKind : std::uint8_t { data_page = 0, dictionary_page = 2, data_page_2 = 3 };
enum Packing : std::uint8_t { unpacked = 0, snappy = 1, gzip = 2, framed_lz4 = 5, zstd = 6, lz4 = 7 };
enum Repetition : std::uint8_t { optional = 1, repeated = 2 };
constexpr int plain_encoding = 0;
constexpr std::size_t most_page_values = 1 << 26;

using Text = std::vector<std::string>;

struct File {
  std::string name;
  std::ifstream stream;
  std::size_t size;

  std::string read(std::size_t offset, std::size_t count) {
    if (offset > size || count > size - offset) throw std::out_of_range("past the end");
    std::string found(count, '\0');
    if (!stream.seekg(static_cast<Index>(offset)).read(found.data(), std::ssize(found)))
      throw std::out_of_range("unread");
    return found;
  }
  [[noreturn]] void refuse_feature(const char* feature) const {
    refuse("{} is a Parquet file with {} that cannot be read; save it as CSV", name, feature);
  }
};

/// One column of one group of rows, a page at a time.
class ColumnCursor {
 public:
  ColumnCursor(File& file, const Json& description, const Json& schema)
      : file_(file),
        type_(schema),
        packing_(description.at("4")),
        has_nulls_(schema.at("3") == optional),
        offset_(description.value("11", Index{0}) > 0 ? description.at("11") : description.at("9")) {}

  std::string next() {
    while (next_ == page_.size()) read_page();
    return std::move(page_[next_++]);
  }

 private:
  [[nodiscard]] std::string unpack_page(std::string_view packed, std::size_t size) const {
    static const std::map<int, Codec> codecs{{snappy, Codec::snappy}, {gzip, Codec::gzip}, {zstd, Codec::zstd}};
    if (packing_ == unpacked || packed.empty()) return std::string(packed);
    if (packing_ == framed_lz4 || packing_ == lz4) return unpack_lz4(packed, size).value();
    if (!codecs.contains(packing_)) file_.refuse_feature("a compression");
    return unpack(codecs.at(packing_), packed).value();
  }

  void read_page() {
    constexpr std::size_t longest_header = 1 << 15;
    const std::string start = file_.read(offset_, std::min(longest_header, file_.size - offset_));
    ByteCursor after(start);
    const Json header = after.take_struct();
    offset_ += start.size() - after.rest().size();
    const std::string packed = file_.read(offset_, header.at("3"));
    offset_ += packed.size();
    const int kind = header.at("1");
    const std::size_t size = header.at("2");
    const Json& details = header.at(kind == data_page ? "5" : kind == dictionary_page ? "7" : "8");
    const std::size_t count = details.at("1");
    if (count > most_page_values) file_.refuse_feature("a size of page");
    if (kind == dictionary_page) {
      dictionary_ = type_.decode(ByteCursor(unpack_page(packed, size)), count, plain_encoding, {});
    } else if (kind == data_page) {
      const std::string whole = unpack_page(packed, size);
      ByteCursor page(whole);
      const std::string_view presence = page.take(has_nulls_ ? page.take<std::uint32_t>() : 0);
      fill_page(presence, page.rest(), count, details.at("2"));
    } else {
      ByteCursor page(packed);
      const std::string_view presence = page.take(details.at("5"));
      fill_page(presence,
                details.value("7", true) ? unpack_page(page.rest(), size - presence.size()) : std::string(page.rest()),
                count, details.at("4"));
    }
  }

  void fill_page(std::string_view presence, std::string_view values, std::size_t count, int encoding) {
    const std::vector<std::uint32_t> present =
        has_nulls_ ? ByteCursor(presence).take_runs(count, 1) : std::vector<std::uint32_t>(count, 1);
    Text found = type_.decode(ByteCursor(values), std::ranges::count(present, 1), encoding, dictionary_);
    page_.assign(count, "");
    for (std::size_t i = 0, taken = 0; i < count; ++i) {
      if (present[i] == 1) page_[i] = std::move(found[taken++]);
    }
    next_ = 0;
  }

  File& file_;
  ColumnType type_;
  int packing_;
  bool has_nulls_;
  std::size_t offset_;
  Text dictionary_;
  Text page_;
  std::size_t next_ = 0;
};

class ParquetRows : public RowSplitter {
 public:
  explicit ParquetRows(const std::filesystem::path& path)
      : file_{path.string(), std::ifstream(path, std::ios::binary), file_size(path)} {}

  [[nodiscard]] const std::string& file() const override { return file_.name; }
  [[nodiscard]] char delimiter() const override { return ','; }

  bool next(Index& line, Text& fields) override {
    line = ++line_;
    fields.clear();
    try {
      if (!(line == 1 ? read_header(fields) : read_row(fields))) return false;
      if (index_last_) std::rotate(fields.begin(), fields.end() - 1, fields.end());  // as pandas shows it
      return true;
    } catch (const InputError&) {
      throw;
    } catch (const std::exception&) {
      refuse("{} cannot be read as Parquet; the file is truncated or damaged", file_.name);
    }
  }

 private:
  bool read_header(Text& fields) {
    const std::string end = file_.read(file_.size - 8, 8);
    if (!end.ends_with("PAR1")) throw std::out_of_range("no footer");
    const std::size_t length = ByteCursor(end).take<std::uint32_t>();
    const Json footer = ByteCursor(file_.read(file_.size - 8 - length, length)).take_struct();
    groups_ = footer.at("4");
    const Json& schema = footer.at("2");
    for (std::size_t next = 1, leaves = 0; next < schema.size();) {
      const Json& column = schema.at(next);
      const bool readable = column.value("5", 0) == 0 && column.at("3") != repeated && ColumnType(column).is_readable();
      fields.push_back(column.at("4").get<std::string>() + (readable ? "" : " (neither numbers nor text)"));
      sources_.push_back({readable ? column : Json(), leaves});
      for (Index unseen = 1; unseen > 0; --unseen) {  // a nested column is a tree, of which only the leaves are stored
        const int children = schema.at(next++).value("5", 0);
        unseen += std::max(children, 0);
        leaves += children == 0 ? 1 : 0;
      }
    }
    for (const Json& entry : footer.value("5", Json())) {
      if (entry.at("1") != "pandas" || fields.empty()) continue;
      const Json pandas = Json::parse(entry.value("2", ""), nullptr, false);
      index_last_ = pandas.is_object() && pandas.value("index_columns", Json()) == Json::array({fields.back()});
    }
    return std::ranges::any_of(sources_, [](const Source& source) { return !source.schema.is_null(); });
  }

  bool read_row(Text& fields) {
    for (; rows_left_ <= 0; ++next_group_) {
      if (next_group_ == groups_.size()) return false;
      const Json& group = groups_.at(next_group_);
      rows_left_ = group.at("3");
      columns_.clear();
      for (const auto& [schema, leaf] : sources_) {
        std::optional<ColumnCursor>& column = columns_.emplace_back();
        if (!schema.is_null()) column.emplace(file_, group.at("1").at(leaf).at("3"), schema);
      }
    }
    --rows_left_;
    for (std::optional<ColumnCursor>& column : columns_) fields.push_back(column ? column->next() : "?");
    return true;
  }

  struct Source {
    Json schema;  ///< Null if it cannot be read.
    std::size_t leaf;
  };

  File file_;
  Json groups_;
  std::vector<Source> sources_;
  bool index_last_ = false;
  std::vector<std::optional<ColumnCursor>> columns_;
  std::size_t next_group_ = 0;
  Index rows_left_ = 0;
  Index line_ = 0;
};

}  // namespace

bool is_parquet(const std::filesystem::path& file) {
  std::string start(5, ' ');
  if (std::error_code absent; is_regular_file(file, absent)) std::ifstream(file).read(start.data(), std::ssize(start));
  return start == "PAR1\x15";  // and the first field of a page's header, which no text has
}

std::unique_ptr<RowSplitter> open_parquet(const std::filesystem::path& file) {
  note_input(file);
  return std::make_unique<ParquetRows>(file);
}

}  // namespace spotwise
