#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace dsms::client {

// Lines up cells in columns. Rows can be added and taken again and again: columns widen as needed, and never narrow.
class TextTable {
 public:
  struct Heading {
    std::string title;
    bool numeric = false;  // Numbers stand to the right.
  };

  explicit TextTable(std::vector<Heading> headings, std::string_view separator = "  ");

  // Cells are given row by row. They are made printable here.
  void add_cell(std::string_view text);
  void add_row(const std::vector<std::string>& cells);

  // Each of these gives whole lines.
  std::string heading() const;
  std::string rule() const;
  std::string take_rows();

  size_t width() const;

 private:
  void append_cell(std::string& lines, size_t column, std::string_view text) const;

  std::vector<Heading> headings_;
  std::string separator_;
  std::vector<size_t> widths_;
  std::vector<std::string> cells_;
};

}  // namespace dsms::client
