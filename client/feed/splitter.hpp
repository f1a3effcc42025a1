// Cuts a row of CSV or TSV into fields. It copies nothing, and tells what the usual libraries do not: whether a field
// was quoted, which parts NULL from text, and how many lines the row took.
#pragma once

#include <string>
#include <vector>

#include "client/feed/text.hpp"

namespace dsms::client::feed {

struct Dialect {
  char delimiter = ',';
  bool has_quotes = true;
  bool is_padded = false;  // spaces round a field are not part of it
};

class Splitter {
 public:
  Splitter(Text& text, Dialect dialect);

  // Splits the row that starts at this position, and consumes nothing. Returns what is wrong with it, or null.
  const char* split(size_t start, bool may_span_lines);

  size_t size() const { return fields_.size(); }
  bool is_quoted(size_t index) const { return fields_[index].is_quoted; }
  // Valid until the next call.
  std::string_view field(size_t index) {
    const Field& field = fields_[index];
    const std::string_view text(text_.held().data() + field.begin, field.end - field.begin);
    return field.has_doubled_quotes ? undoubled(text) : dialect_.is_padded && !field.is_quoted ? trimmed(text) : text;
  }

  // Where the row's line end is, and how many others are inside its fields.
  size_t end() const { return end_; }
  uint64_t inner_lines() const { return inner_lines_; }

 private:
  struct Field {
    uint32_t begin;
    uint32_t end;
    bool is_quoted = false;
    bool has_doubled_quotes = false;
  };

  const char* read_quoted(size_t& position, bool may_span_lines);
  size_t after_spaces(size_t position);
  std::string_view undoubled(std::string_view text);

  Text& text_;
  Dialect dialect_;
  ByteSet field_ends_;
  std::vector<Field> fields_;
  size_t end_ = 0;
  uint64_t inner_lines_ = 0;
  std::string undoubled_;
};

// A line ends in LF, CR LF or CR. It is whole at its first such byte, so that a pipe's last line need not wait.
constexpr ByteSet kLineEnds("\r\n");

// Consumes the line end at this position, with all before it.
void consume_line(Text& text, size_t end, uint64_t inner_lines = 0);

}  // namespace dsms::client::feed
