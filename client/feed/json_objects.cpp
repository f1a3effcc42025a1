#include "client/feed/json_objects.hpp"

#include <utility>

namespace dsms::client::feed {

std::optional<std::string_view> JsonObjects::next() {
  static constexpr ByteSet kStructure("{}[]\"\n");
  text_.consume(std::exchange(size_, 0), std::exchange(inner_lines_, 0));
  if (!skip_to_object()) return std::nullopt;
  size_t position = 0;
  for (size_t depth = 1; depth > 0;) {
    position = text_.find(position + 1, kStructure);
    if (!text_.has(position)) throw unfinished();
    const char c = text_.at(position);
    if (c == '"') position = end_of_string(position);
    if (c == '\n') ++inner_lines_;
    // A line that was cut short must not take in all that follow.
    if (c == '{' && !may_start_value(position)) throw unfinished();
    if (c == '{' || c == '[') ++depth;
    if (c == '}' || c == ']') --depth;
  }
  size_ = position + 1;
  return text_.held().substr(0, size_);
}

bool JsonObjects::skip_to_object() {
  static constexpr ByteSet kBetween(" \t\r\n,");
  for (text_.skip_byte_order_mark(); text_.has(0); text_.skip_byte_order_mark()) {
    const char c = text_.at(0);
    if (c == '{') return true;
    if (c == (in_array_ ? ']' : '[')) {
      in_array_ = !in_array_;
    } else if (!kBetween.has(c)) {
      const std::string_view line = text_.held().substr(0, text_.held().find_first_of("\r\n"));
      throw at_line(text_.line(), Error(fmt::format("{} is not a JSON object", shown(line)), {},
                                        "Each row is an object, whose keys are the names of columns."));
    }
    text_.consume(1, c == '\n' ? 1 : 0);
  }
  if (in_array_) throw at_line(text_.line(), Error("the input ends before its JSON array does"));
  return false;
}

size_t JsonObjects::end_of_string(size_t position) {
  static constexpr ByteSet kInString("\"\\\n");
  while (true) {
    position = text_.find(position + 1, kInString);
    if (!text_.has(position) || text_.at(position) == '\n')
      throw at_line(text_.line() + inner_lines_, Error("a JSON string is not closed"));
    if (text_.at(position) == '"') return position;
    ++position;
  }
}

bool JsonObjects::may_start_value(size_t position) const {
  const char before = text_.at(text_.held().find_last_not_of(" \t\r\n", position - 1));
  return before == ':' || before == ',' || before == '[';
}

Error JsonObjects::unfinished() const { return at_line(text_.line(), Error("the JSON object is not closed")); }

}  // namespace dsms::client::feed
