#include "client/common/terminal.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <clocale>
#include <cmath>
#include <cwchar>
#include <initializer_list>

#include "client/common/error.hpp"

namespace dsms::client {

namespace {

struct Glyph {
  char32_t code;
  size_t bytes;
  int width;  // Negative if it cannot be shown.
};

Glyph first_glyph(std::string_view text) {
  const auto byte = static_cast<unsigned char>(text.front());
  if (byte < 0x80) return {byte, 1, byte >= ' ' && byte != 0x7F ? 1 : -1};
  wchar_t code = 0;
  std::mbstate_t state{};
  const size_t bytes = std::mbrtowc(&code, text.data(), text.size(), &state);
  if (bytes > text.size()) return {byte, 1, -1};
  const bool turns_text = (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return {std::bit_cast<char32_t>(code), bytes, turns_text ? -1 : wcwidth(code)};
}

std::string escape_of(const Glyph& glyph) {
  const auto code = static_cast<unsigned>(glyph.code);
  if (code == '\n') return "\\n";
  if (code == '\r') return "\\r";
  if (code == '\t') return "\\t";
  if (glyph.bytes == 1) return fmt::format("\\x{:02X}", code);
  return code <= 0xFFFF ? fmt::format("\\u{:04X}", code) : fmt::format("\\U{:08X}", code);
}

std::string escaped_except(std::string_view text, std::string_view kept) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const Glyph glyph = first_glyph(text);
    if (glyph.width >= 0 || kept.find(text.front()) != std::string_view::npos) {
      result += text.substr(0, glyph.bytes);
    } else {
      result += escape_of(glyph);
    }
    text.remove_prefix(glyph.bytes);
  }
  return result;
}

std::string in_units(double amount, double step, std::initializer_list<const char*> units) {
  const auto* unit = units.begin();
  for (; std::abs(amount) >= 999.5 && unit + 1 != units.end(); ++unit) amount /= step;
  const bool whole = std::abs(amount) >= 99.95 || (unit == units.begin() && amount == std::floor(amount));
  return fmt::format("{:.{}f}{}", amount, whole ? 0 : 1, *unit);
}

}  // namespace

void use_utf8() { std::setlocale(LC_CTYPE, "C.UTF-8"); }

std::string printable(std::string_view text) { return escaped_except(text, ""); }

std::string printable_lines(std::string_view text) {
  return escaped_except(text, "\n\t") + (text.ends_with('\n') ? "" : "\n");
}

size_t display_width(std::string_view text) {
  size_t width = 0;
  while (!text.empty()) {
    const Glyph glyph = first_glyph(text);
    width += std::max(glyph.width, 0);
    text.remove_prefix(glyph.bytes);
  }
  return width;
}

std::string clipped(std::string_view text, size_t width) {
  if (display_width(text) <= width) return std::string(text);
  if (width == 0) return {};
  size_t end = 0;
  for (size_t used = 0;;) {
    const Glyph glyph = first_glyph(text.substr(end));
    used += std::max(glyph.width, 0);
    if (used >= width) return fmt::format("{}…", text.substr(0, end));
    end += glyph.bytes;
  }
}

std::optional<TerminalSize> terminal_size(int descriptor) {
  winsize size{};
  if (ioctl(descriptor, TIOCGWINSZ, &size) != 0) return std::nullopt;
  // A serial line does not know its size.
  return size.ws_col == 0 || size.ws_row == 0 ? TerminalSize{80, 24} : TerminalSize{size.ws_col, size.ws_row};
}

std::string human_bytes(double bytes) { return in_units(bytes, 1024, {" B", " kB", " MB", " GB", " TB"}); }

std::string human_count(double count) { return in_units(count, 1000, {"", "k", "M", "G", "T"}); }

std::string human_seconds(double seconds) {
  if (seconds < 0.9995) return fmt::format("{:.0f} ms", seconds * 1000);
  if (seconds < 59.95) return fmt::format("{:.1f} s", seconds);
  const long whole = std::lround(seconds);
  if (whole < 3600) return fmt::format("{}m {:02}s", whole / 60, whole % 60);
  if (whole < 86400) return fmt::format("{}h {:02}m", whole / 3600, whole / 60 % 60);
  return fmt::format("{}d {:02}h", whole / 86400, whole / 3600 % 24);
}

void write_output(std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(STDOUT_FILENO, text.data(), text.size());
    if (written >= 0) {
      text.remove_prefix(written);
    } else if (errno == EPIPE) {
      throw OutputClosed{};
    } else if (errno != EINTR) {
      throw file_error("write to", "standard output");
    }
  }
}

void write_lines(std::string_view lines) {
  if (lines.empty()) return;
  if (isatty(STDOUT_FILENO) == 0) return write_output(lines);
  write_output(printable_lines(lines));
}

void check_output_is_read() {
  pollfd output{STDOUT_FILENO, 0, 0};
  if (poll(&output, 1, 0) > 0) throw OutputClosed{};
}

}  // namespace dsms::client
