#include "capture_worker/decode/names.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace dsms::capture {

namespace {

// Reads fields in turn. Past the end, numbers are 0 and `overran` is true.
class Cursor {
 public:
  explicit Cursor(Octets octets) : rest_(octets) {}

  bool overran() const { return overran_; }

  Octets take(size_t count) {
    overran_ |= count > rest_.size();
    const Octets taken = rest_.first(std::min(count, rest_.size()));
    rest_ = rest_.subspan(taken.size());
    return taken;
  }

  size_t number(size_t width) {
    size_t value = 0;
    for (const uint8_t octet : take(width)) value = value << 8 | octet;
    return overran_ ? 0 : value;
  }

  // A field that starts with its own length.
  Octets counted(size_t width) { return take(number(width)); }

 private:
  Octets rest_;
  bool overran_ = false;
};

void append_escaped(std::string& output, Octets text, uint8_t separator = '\\') {
  for (const uint8_t octet : text) {
    if (octet < ' ' || octet > '~' || octet == '\\' || octet == separator) {
      output += fmt::format("\\{:03}", octet);
    } else {
      output += static_cast<char>(octet);
    }
  }
}

std::string host_in_server_name_extension(Octets extension) {
  constexpr size_t kHostName = 0;
  Cursor list(Cursor(extension).counted(2));
  if (list.number(1) != kHostName) return {};
  const Octets name = list.counted(2);
  return list.overran() ? std::string() : printable(name);
}

}  // namespace

std::string printable(Octets text) {
  std::string output;
  append_escaped(output, text);
  return output;
}

std::string dns_question_name(Octets message) {
  constexpr size_t kLongestLabel = 63;
  constexpr size_t kLongestName = 255;
  Cursor cursor(message);
  cursor.take(4);  // id and flags
  if (cursor.number(2) == 0) return {};
  cursor.take(6);  // the counts of the other sections
  std::string name;
  size_t length = 1;
  for (Octets label = cursor.counted(1); !label.empty(); label = cursor.counted(1)) {
    length += 1 + label.size();
    // This also refuses a compression pointer, which has nothing to point at in the first name.
    if (label.size() > kLongestLabel || length > kLongestName) return {};
    if (!name.empty()) name += '.';
    append_escaped(name, label, '.');
  }
  if (cursor.overran()) return {};
  return name.empty() ? "." : name;
}

std::string tls_server_name(Octets segment) {
  constexpr size_t kHandshakeOfVersion3 = 0x1603;
  constexpr size_t kClientHello = 1;
  constexpr size_t kServerName = 0;
  Cursor record(segment);
  if (record.number(2) != kHandshakeOfVersion3) return {};
  record.take(1);  // minor version
  Cursor handshake(record.counted(2));
  if (handshake.number(1) != kClientHello) return {};
  Cursor hello(handshake.counted(3));
  hello.take(34);    // version and random
  hello.counted(1);  // session id
  hello.counted(2);  // cipher suites
  hello.counted(1);  // compression methods
  for (Cursor extensions(hello.counted(2)); !extensions.overran();) {
    const size_t type = extensions.number(2);
    const Octets body = extensions.counted(2);
    if (type == kServerName) return host_in_server_name_extension(body);
  }
  return {};
}

}  // namespace dsms::capture
