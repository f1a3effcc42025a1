#include "client/common/text_table.hpp"

#include <algorithm>
#include <numeric>

#include "client/common/terminal.hpp"

namespace dsms::client {

namespace {

// A wider cell is shown whole, but pushes aside the rest of its own row only.
constexpr size_t kWidestColumn = 80;

}  // namespace

TextTable::TextTable(std::vector<Heading> headings, std::string_view separator)
    : headings_(std::move(headings)), separator_(separator) {
  for (Heading& heading : headings_) {
    heading.title = printable(heading.title);
    widths_.push_back(display_width(heading.title));
  }
}

void TextTable::add_cell(std::string_view text) {
  size_t& width = widths_[cells_.size() % widths_.size()];
  width = std::max(width, std::min(display_width(cells_.emplace_back(printable(text))), kWidestColumn));
}

void TextTable::add_row(const std::vector<std::string>& cells) {
  for (const std::string& cell : cells) add_cell(cell);
}

std::string TextTable::heading() const {
  std::string line;
  for (size_t column = 0; column < headings_.size(); ++column) append_cell(line, column, headings_[column].title);
  return line;
}

std::string TextTable::rule() const {
  std::string line;
  for (size_t column = 0; column < widths_.size(); ++column)
    append_cell(line, column, std::string(widths_[column], '-'));
  std::ranges::replace(line, ' ', '-');
  std::ranges::replace(line, '|', '+');
  return line;
}

std::string TextTable::take_rows() {
  std::string lines;
  for (size_t cell = 0; cell < cells_.size(); ++cell) append_cell(lines, cell % widths_.size(), cells_[cell]);
  cells_.clear();
  return lines;
}

size_t TextTable::width() const {
  return std::accumulate(widths_.begin(), widths_.end(), separator_.size() * (widths_.size() - 1));
}

void TextTable::append_cell(std::string& lines, size_t column, std::string_view text) const {
  const size_t padding = widths_[column] - std::min(widths_[column], display_width(text));
  if (headings_[column].numeric) lines.append(padding, ' ');
  lines += text;
  if (column + 1 == widths_.size()) {
    lines.erase(lines.find_last_not_of(' ') + 1);
    lines += '\n';
    return;
  }
  if (!headings_[column].numeric) lines.append(padding, ' ');
  lines += separator_;
}

}  // namespace dsms::client
