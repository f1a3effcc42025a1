// Finds where each JSON object ends, so that the parser can have one at a time, however large the array round them.
#pragma once

#include <optional>

#include "client/feed/text.hpp"

namespace dsms::client::feed {

class JsonObjects {
 public:
  explicit JsonObjects(Text& text) : text_(text) {}

  // The next object, which starts on the text's current line. It is valid until the next call.
  std::optional<std::string_view> next();

 private:
  bool skip_to_object();
  size_t end_of_string(size_t position);
  bool may_start_value(size_t position) const;
  Error unfinished() const;

  Text& text_;
  bool in_array_ = false;
  size_t size_ = 0;  // of the last object
  uint64_t inner_lines_ = 0;
};

}  // namespace dsms::client::feed
