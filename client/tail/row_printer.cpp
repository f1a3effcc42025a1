#include "client/tail/row_printer.hpp"

#include <algorithm>
#include <utility>

#include "client/common/copy_text.hpp"
#include "client/common/terminal.hpp"

namespace dsms::client {

namespace {

constexpr size_t kBytesPerWrite = 256 << 10;

// Spreadsheets skip white space, and then run what starts with one of these.
bool looks_like_formula(std::string_view text) {
  const auto* first = std::ranges::find_if(text, [](char c) { return c != ' ' && (c < '\t' || c > '\r'); });
  return first != text.end() && (*first == '=' || *first == '+' || *first == '-' || *first == '@');
}

// Empty text is quoted, since NULL is nothing. Many spreadsheets also split at a semicolon or a tab, and COPY takes a
// lone \. for the end.
void append_csv_cell(std::string& line, std::string_view text, bool as_text) {
  const bool quoted = text.empty() || text == "\\." || std::ranges::any_of(text, [](char c) {
                        return c == ',' || c == '"' || c == ';' || c == '\n' || c == '\r' || c == '\t';
                      });
  if (quoted) line += '"';
  if (as_text && looks_like_formula(text)) line += '\'';
  if (!quoted) {
    line += text;
    return;
  }
  for (const char c : text) line.append(c == '"' ? 2 : 1, c);
  line += '"';
}

}  // namespace

RowPrinter::RowPrinter(std::string_view format, bool shows_changes, bool has_header)
    : format_(format == "csv"    ? Format::kCsv
              : format == "json" ? Format::kJson
                                 : Format::kTable),
      shows_changes_(shows_changes),
      has_header_(has_header) {}

void RowPrinter::set_columns(const std::vector<OutputColumn>& columns) {
  columns_ = columns;
  std::vector<TextTable::Heading> headings;
  if (shows_changes_) headings.push_back({"change", false});
  for (const OutputColumn& column : columns) headings.push_back({column.name, column.numeric});
  if (format_ == Format::kTable) {
    table_.emplace(headings, " | ");
    headed_width_ = 0;
  } else if (format_ == Format::kCsv && has_header_) {
    for (const TextTable::Heading& heading : headings) add_value(heading.title, false);
    lines_.back() = '\n';
  }
}

void RowPrinter::add_value(std::optional<std::string_view> value, bool numeric) {
  if (table_) return table_->add_cell(value.value_or(""));
  if (value) append_csv_cell(lines_, *value, !numeric);
  lines_ += ',';
}

void RowPrinter::add(std::string_view row, std::string_view change) {
  waiting_bytes_ += row.size() + columns_.size();
  if (format_ == Format::kJson) {
    if (shows_changes_) lines_.append(R"({"change":")").append(change).append(R"(","row":)");
    lines_.append(row).append(shows_changes_ ? "}\n" : "\n");
    return;
  }
  if (shows_changes_) add_value(change, false);
  for (const OutputColumn& column : columns_) {
    const size_t end = row.find('\t');
    const std::string_view value = row.substr(0, end);
    add_value(value == kCopyNull ? std::nullopt : std::optional(unescaped(value, storage_)), column.numeric);
    row = end == std::string_view::npos ? kCopyNull : row.substr(end + 1);
  }
  if (!table_) lines_.back() = '\n';
}

bool RowPrinter::is_full() const { return waiting_bytes_ >= kBytesPerWrite; }

void RowPrinter::flush() {
  if (table_) {
    lines_ = table_->take_rows();
    if (has_header_ && !lines_.empty() && std::exchange(headed_width_, table_->width()) != table_->width())
      lines_.insert(0, table_->heading() + table_->rule());
  }
  write_lines(lines_);
  lines_.clear();
  waiting_bytes_ = 0;
}

}  // namespace dsms::client
