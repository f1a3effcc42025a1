// Bytes that can be read only once, of which the first can be looked at beforehand. Reading may block, so this is for
// the client and never for the server.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <span>

namespace dsms::capture {

class Pipe {
 public:
  // Waits for at least one byte, and returns 0 from the end on.
  using Reader = std::function<size_t(std::span<uint8_t>)>;
  using Start = std::array<uint8_t, 4>;

  explicit Pipe(Reader reader) : reader_(std::move(reader)) {
    // A line of text may be shorter than a magic number, and must not wait for the next.
    while (held_ < start_.size() && (held_ < 2 || start_[held_ - 1] != '\n')) {
      const size_t count = reader_(std::span(start_).subspan(held_));
      if (count == 0) break;
      held_ += count;
    }
  }

  // Filled up with zeros if there were fewer.
  const Start& start() const { return start_; }

  size_t read(std::span<uint8_t> output) {
    if (given_ == held_) return reader_(output);
    const size_t count = std::min(output.size(), held_ - given_);
    std::copy_n(start_.begin() + given_, count, output.begin());
    given_ += count;
    return count;
  }

 private:
  Reader reader_;
  Start start_{};
  size_t held_ = 0;
  size_t given_ = 0;
};

}  // namespace dsms::capture
