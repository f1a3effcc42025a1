// The input as UTF-8, in a buffer that starts at the row being read and grows as a reader looks further.
#pragma once

#include <iconv.h>

#include <memory>
#include <string>
#include <vector>

#include "capture_worker/source/pipe.hpp"
#include "client/feed/words.hpp"

namespace dsms::client::feed {

class Text {
 public:
  // So many bytes after the end can be read, as the JSON parser demands.
  static constexpr size_t kPadding = 64;

  // A byte order mark overrides `encoding`.
  Text(capture::Pipe bytes, std::string encoding);

  // Positions count from the start of this. `has` and `find` may move it in memory.
  std::string_view held() const { return {buffer_.data() + begin_, end_ - begin_}; }
  char at(size_t position) const { return buffer_[begin_ + position]; }

  // These two wait for input if they must. `find` gives the end of the input if none of the bytes comes.
  bool has(size_t position) { return position < end_ - begin_ || read_up_to(position); }
  size_t find(size_t position, const ByteSet& bytes) {
    while (has(position)) {
      const std::string_view text = held();
      for (; position < text.size(); ++position) {
        if (bytes.has(text[position])) return position;
      }
    }
    return position;
  }

  // The line on which `held` starts.
  uint64_t line() const { return line_; }
  void consume(size_t count, uint64_t lines);
  // Also those that are left in the middle when files are joined.
  void skip_byte_order_mark();

 private:
  bool read_up_to(size_t position);
  size_t convert(std::span<char> output);

  capture::Pipe bytes_;
  std::string encoding_;
  std::unique_ptr<void, decltype(&iconv_close)> converter_{nullptr, iconv_close};
  std::string unconverted_;
  std::vector<char> buffer_;
  size_t begin_ = 0;
  size_t end_ = 0;
  uint64_t line_ = 1;
};

}  // namespace dsms::client::feed
