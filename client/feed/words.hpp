// Small things that the readers and their messages share.
#pragma once

#include <fmt/core.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "client/common/error.hpp"
#include "client/common/terminal.hpp"

namespace dsms::client::feed {

constexpr const char* kEncodingHint = "If the file is not UTF-8, name its encoding, as in --encoding windows-1252.";

class ByteSet {
 public:
  constexpr explicit ByteSet(std::string_view bytes) {
    for (const char byte : bytes) members_[static_cast<uint8_t>(byte)] = true;
  }
  constexpr bool has(char byte) const { return members_[static_cast<uint8_t>(byte)]; }

 private:
  std::array<bool, 256> members_{};
};

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

constexpr size_t leading_digits(std::string_view text) {
  size_t count = 0;
  while (count < text.size() && is_digit(text[count])) ++count;
  return count;
}

constexpr std::string_view trimmed(std::string_view text) {
  while (text.starts_with(' ') || text.starts_with('\t')) text.remove_prefix(1);
  while (text.ends_with(' ') || text.ends_with('\t')) text.remove_suffix(1);
  return text;
}

inline std::string in_lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

// The user's text in a message.
inline std::string shown(std::string_view text) {
  constexpr size_t kWidth = 60;
  return fmt::format("\"{}\"", clipped(printable(text.substr(0, 8 * kWidth)), kWidth));
}

inline std::string counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

inline Error at_place(std::string_view place, const Error& error) {
  Error placed(fmt::format("{}: {}", place, error.what()), error.detail, error.hint);
  placed.sqlstate = error.sqlstate;
  return placed;
}

inline Error at_line(uint64_t line, const Error& error) { return at_place(fmt::format("line {}", line), error); }

}  // namespace dsms::client::feed
