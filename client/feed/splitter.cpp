#include "client/feed/splitter.hpp"

namespace dsms::client::feed {

namespace {
constexpr size_t kMostFields = 16384;
}  // namespace

Splitter::Splitter(Text& text, Dialect dialect)
    : text_(text), dialect_(dialect), field_ends_(std::string{'\r', '\n', dialect.delimiter}) {}

const char* Splitter::split(size_t start, bool may_span_lines) {
  fields_.clear();
  inner_lines_ = 0;
  for (size_t position = start; fields_.size() < kMostFields; ++position) {
    const size_t first = dialect_.is_padded ? after_spaces(position) : position;
    if (dialect_.has_quotes && text_.has(first) && text_.at(first) == '"') {
      position = first;
      if (const char* fault = read_quoted(position, may_span_lines)) return fault;
    } else {
      Field& field = fields_.emplace_back();
      field.begin = position;
      field.end = position = text_.find(position, field_ends_);
    }
    end_ = position;
    if (!text_.has(position) || text_.at(position) != dialect_.delimiter) return nullptr;
  }
  return "the row has more than 16384 fields";
}

const char* Splitter::read_quoted(size_t& position, bool may_span_lines) {
  static constexpr ByteSet kOfNote("\"\r\n");
  Field field{static_cast<uint32_t>(position + 1), 0, true};
  while (true) {
    position = text_.find(position + 1, kOfNote);
    if (!text_.has(position) || (text_.at(position) != '"' && !may_span_lines)) return "a quote is not closed";
    if (text_.at(position) != '"') {
      inner_lines_ += text_.at(position) == '\n' && text_.at(position - 1) == '\r' ? 0 : 1;
      continue;
    }
    if (!text_.has(position + 1) || text_.at(position + 1) != '"') break;
    field.has_doubled_quotes = true;
    ++position;
  }
  field.end = static_cast<uint32_t>(position);
  fields_.push_back(field);
  position = after_spaces(position + 1);
  return !text_.has(position) || field_ends_.has(text_.at(position)) ? nullptr
                                                                     : "a field goes on after its closing quote";
}

size_t Splitter::after_spaces(size_t position) {
  while (dialect_.delimiter != ' ' && text_.has(position) && text_.at(position) == ' ') ++position;
  return position;
}

std::string_view Splitter::undoubled(std::string_view text) {
  undoubled_.clear();
  for (size_t i = 0; i < text.size(); i += text[i] == '"' ? 2 : 1) undoubled_ += text[i];
  return undoubled_;
}

void consume_line(Text& text, size_t end, uint64_t inner_lines) {
  if (!text.has(end)) return text.consume(end, inner_lines);
  const bool is_return = text.at(end) == '\r';
  text.consume(end + 1, inner_lines + 1);
  if (is_return && text.has(0) && text.at(0) == '\n') text.consume(1, 0);
}

}  // namespace dsms::client::feed
