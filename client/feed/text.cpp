#include "client/feed/text.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

namespace dsms::client::feed {

namespace {

constexpr size_t kReadSize = size_t{128} << 10;
constexpr size_t kLongestRowMegabytes = 16;
constexpr size_t kLongestRow = kLongestRowMegabytes << 20;
constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";

std::span<uint8_t> as_octets(std::span<char> text) { return {reinterpret_cast<uint8_t*>(text.data()), text.size()}; }

}  // namespace

Text::Text(capture::Pipe bytes, std::string encoding) : bytes_(std::move(bytes)), encoding_(std::move(encoding)) {
  const std::string start(bytes_.start().begin(), bytes_.start().end());
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) encoding_ = "UTF-16";
  if (start.starts_with(kUtf8Mark) || encoding_.empty()) return;
  iconv_t converter = iconv_open("UTF-8", encoding_.c_str());
  if (converter == reinterpret_cast<iconv_t>(-1))
    throw Error(fmt::format("encoding {} is not known", shown(encoding_)), {}, "\"iconv -l\" lists those that are.");
  converter_.reset(converter);
}

void Text::consume(size_t count, uint64_t lines) {
  begin_ += count;
  line_ += lines;
}

void Text::skip_byte_order_mark() {
  if (has(0) && at(0) == kUtf8Mark[0] && has(2) && held().starts_with(kUtf8Mark)) consume(kUtf8Mark.size(), 0);
}

bool Text::read_up_to(size_t position) {
  if (position > kLongestRow) {
    throw at_line(line_, Error(fmt::format("the row is longer than {} MB", kLongestRowMegabytes), {},
                               "A quote or a bracket that is never closed takes in the rest of the file."));
  }
  if (begin_ > 0) std::memmove(buffer_.data(), held().data(), held().size());
  end_ -= std::exchange(begin_, 0);
  while (position >= end_) {
    buffer_.resize(std::max(buffer_.size(), end_ + kReadSize + kPadding));
    const std::span<char> room(buffer_.data() + end_, std::min(kReadSize, kLongestRow + 1 - end_));
    const size_t count = converter_ ? convert({room.data(), kReadSize}) : bytes_.read(as_octets(room));
    if (count == 0) return false;
    end_ += count;
  }
  return true;
}

// What comes before a bad byte is given first, so that the error has its line.
size_t Text::convert(std::span<char> output) {
  while (true) {
    char* from = unconverted_.data();
    size_t left = unconverted_.size();
    char* to = output.data();
    size_t room = output.size();
    const bool is_invalid = iconv(converter_.get(), &from, &left, &to, &room) == ~size_t{0} && errno == EILSEQ;
    unconverted_.erase(0, unconverted_.size() - left);
    if (room < output.size()) return output.size() - room;
    const size_t count = is_invalid ? 0 : bytes_.read(as_octets(output));
    if (count == 0 && left == 0) return 0;
    if (count == 0)
      throw at_line(line_ + std::ranges::count(held(), '\n'),
                    Error(fmt::format("the text is not valid {}", encoding_)));
    unconverted_.append(output.data(), count);
  }
}

}  // namespace dsms::client::feed
