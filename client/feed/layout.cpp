#include "client/feed/layout.hpp"

#include <algorithm>

namespace dsms::client::feed {

namespace {

constexpr size_t kMostTitleLines = 50;

// One way to split one line.
struct Reading {
  Dialect dialect;
  std::vector<std::string> fields;
  size_t filled = 0;
  size_t known = 0;  // names of columns
};

struct Line {
  size_t begin = 0;
  size_t end = 0;
  uint64_t number = 0;
};

class LayoutReader {
 public:
  LayoutReader(Text& text, const Target& target, const Options& options, Loader& loader)
      : text_(text), target_(target), options_(options), loader_(loader) {}

  std::optional<Layout> read() {
    for (uint64_t line = 0; line < options_.skip && text_.has(0); ++line) consume_line(text_, text_.find(0, kLineEnds));
    text_.skip_byte_order_mark();
    const bool has_header = !options_.no_header && options_.columns.empty();
    // In COPY's format, a blank line may be a row of empty texts.
    if (has_header || options_.format != "copy") {
      while (text_.has(0) && trimmed(text_of(line_at(0, 0))).empty()) consume_line(text_, line_at(0, 0).end);
    }
    if (!text_.has(0)) return std::nullopt;
    return has_header ? from_header() : from_options();
  }

 private:
  Line line_at(size_t begin, uint64_t number) { return {begin, text_.find(begin, kLineEnds), number}; }
  std::string_view text_of(const Line& line) const { return text_.held().substr(line.begin, line.end - line.begin); }

  std::optional<Line> line_after(const Line& line, bool may_wait) {
    size_t begin = line.end + 1;
    if (!may_wait && text_.held().find_first_of("\r\n", begin + 1) == std::string_view::npos) return std::nullopt;
    if (text_.has(begin) && text_.at(line.end) == '\r' && text_.at(begin) == '\n') ++begin;
    return text_.has(begin) ? std::optional(line_at(begin, line.number + 1)) : std::nullopt;
  }

  // Those to try, of which the first wins a tie.
  std::string delimiters() const {
    if (!options_.delimiter.empty()) return options_.delimiter;
    if (options_.format == "tsv" || options_.format == "copy") return "\t";
    return options_.decimal == "comma" ? ";\t|," : ",\t;|";
  }

  Dialect dialect_with(char delimiter) const { return {delimiter, !options_.no_quotes && options_.format != "copy"}; }

  // It has no fields if its quotes are wrong.
  Reading reading_of(size_t begin, Dialect dialect, bool may_span_lines) {
    Reading reading{dialect, {}};
    Splitter splitter(text_, dialect);
    if (splitter.split(begin, may_span_lines) != nullptr) return reading;
    for (size_t i = 0; i < splitter.size(); ++i) {
      const std::string& field = reading.fields.emplace_back(trimmed(splitter.field(i)));
      reading.filled += field.empty() ? 0 : 1;
      reading.known += target_.find(field) != nullptr ? 1 : 0;
    }
    return reading;
  }

  Reading as_header(const Line& line) {
    std::optional<Reading> best;
    for (const char delimiter : delimiters()) {
      Dialect dialect = dialect_with(delimiter);
      dialect.is_padded = text_of(line).find(std::string{delimiter, ' '}) != std::string_view::npos;
      Reading reading = reading_of(line.begin, dialect, false);
      if (!best || std::pair(reading.known, reading.filled) > std::pair(best->known, best->filled))
        best = std::move(reading);
    }
    return *best;
  }

  // The header is the line that names the most columns. One that names several, and little else, ends the search.
  Layout from_header() {
    std::vector<Line> lines;
    Reading header;
    size_t header_index = 0;
    for (std::optional line = line_at(0, text_.line()); line && lines.size() <= kMostTitleLines;
         line = line_after(*line, header.known == 0)) {
      lines.push_back(*line);
      Reading reading = as_header(*line);
      const bool is_like_a_row = reading.filled >= std::max<size_t>(target_.writable_columns().size(), 3);
      if (reading.known > header.known) {
        header = std::move(reading);
        header_index = lines.size() - 1;
      }
      if ((header.known > 1 && 2 * header.known > header.filled) || (is_like_a_row && !is_comment(*line))) break;
    }
    if (header.known == 0) throw no_header(lines.front());
    const Line line = lines[header_index];
    check_titles(std::span(lines).first(header_index), header, line.number);
    try {
      Layout layout = matched(header.dialect, header.fields);
      consume_line(text_, line.end, header_index);
      return layout;
    } catch (const Error& error) {
      throw at_line(line.number, error);
    }
  }

  bool is_comment(const Line& line) const { return text_of(line).starts_with('#'); }

  Error no_header(const Line& first) const {
    const char* hint =
        "If the file has no header, pass --no-header or --columns. If its header has other names, pass --skip 1 and "
        "--columns. --delimiter and --encoding say how to read it.";
    if (text_.held().find("\n{") != std::string_view::npos) hint = "In JSON, nothing may come before the first object.";
    return at_line(first.number, Error(fmt::format("no header was found: {} names no column", shown(text_of(first))),
                                       target_.description(), hint));
  }

  // A line that is as wide as the header may be a row, and is not dropped unasked.
  void check_titles(std::span<const Line> titles, const Reading& header, uint64_t header_line) {
    for (const Line& line : titles) {
      if (is_comment(line) || reading_of(line.begin, header.dialect, false).filled < header.filled) continue;
      throw at_line(line.number, Error(fmt::format("{} may be a row, but the header is on line {}",
                                                   shown(text_of(line)), header_line),
                                       {}, fmt::format("Pass --skip {} to start at the header.", header_line - 1)));
    }
    if (!titles.empty())
      loader_.note(fmt::format("the header is on line {}; what is above it is left out", header_line));
  }

  // The delimiter is the one that gives the first row the right number of fields.
  Layout from_options() {
    std::vector<std::string> names = options_.columns;
    if (names.empty()) {
      for (const Column* column : target_.writable_columns()) names.push_back(column->name);
    }
    std::string fitting;
    Reading widest{dialect_with(delimiters().front()), {}};
    for (const char delimiter : delimiters()) {
      Reading reading = reading_of(0, dialect_with(delimiter), true);
      if (reading.fields.size() == names.size()) fitting += delimiter;
      if (reading.fields.size() > widest.fields.size()) widest = std::move(reading);
    }
    if (names.size() == 1) return matched(dialect_with(delimiters().front()), names);
    if (fitting.size() > 1) {
      throw at_line(text_.line(), Error(fmt::format("the delimiter may be any of {}", shown(fitting)), {},
                                        "Say which with --delimiter."));
    }
    return matched(fitting.empty() ? widest.dialect : dialect_with(fitting.front()), names);
  }

  Layout matched(Dialect dialect, const std::vector<std::string>& names) {
    Layout layout{dialect, names, {}};
    const auto is_listed = [&](const Column* column) { return std::ranges::count(layout.columns, column) > 0; };
    for (const std::string& name : names) {
      const bool is_skipped = name.empty() || (name == "-" && !options_.columns.empty());
      const Column* column = is_skipped ? nullptr : target_.column_for(name, options_.ignore_unknown);
      if (column != nullptr && is_listed(column))
        throw Error(fmt::format("column \"{}\" is named twice", column->name));
      layout.columns.push_back(column);
    }
    std::vector<const Column*> missing = target_.writable_columns();
    const size_t listed = std::erase_if(missing, is_listed);
    if (listed == 0) throw Error("no field is for a column of the stream", target_.description());
    if (const auto required = std::ranges::find(missing, true, &Column::is_required); required != missing.end())
      throw Error(fmt::format("column \"{}\" is missing, and has no default", (*required)->name));
    if (!missing.empty()) loader_.note(fmt::format("left to their defaults: {}", names_of(missing)));
    return layout;
  }

  Text& text_;
  const Target& target_;
  const Options& options_;
  Loader& loader_;
};

}  // namespace

std::optional<Layout> read_layout(Text& text, const Target& target, const Options& options, Loader& loader) {
  return LayoutReader(text, target, options, loader).read();
}

}  // namespace dsms::client::feed
