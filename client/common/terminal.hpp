#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace dsms::client {

// Text is taken to be UTF-8. The functions here need this to have been called.
void use_utf8();

// Control characters, those that change the direction of text, and bytes that are not UTF-8 become escapes such as \n,
// \x1B and \u202E, so that the text cannot act on a terminal.
std::string printable(std::string_view text);

// The same, but line ends and tabs stay, and the last line is ended.
std::string printable_lines(std::string_view text);

inline std::string_view first_line(std::string_view text) { return text.substr(0, text.find('\n')); }

// Of printable text, in the terminal's columns.
size_t display_width(std::string_view text);

// Printable text cut to the width, with an ellipsis if it was wider.
std::string clipped(std::string_view text, size_t width);

struct TerminalSize {
  size_t columns;
  size_t rows;

  bool operator==(const TerminalSize&) const = default;
};

// Nothing if the descriptor is not a terminal.
std::optional<TerminalSize> terminal_size(int descriptor);

std::string human_bytes(double bytes);      // 1.5 MB, in units of 1024 as PostgreSQL has them
std::string human_count(double count);      // 12.3k
std::string human_seconds(double seconds);  // 250 ms, 1.5 s, 3m 20s

// Thrown when nobody reads standard output any more. The program then ends quietly.
struct OutputClosed {};

// Writes on standard output, unbuffered.
void write_output(std::string_view text);

// The same for whole lines of data, which are made printable only if they go to a terminal.
void write_lines(std::string_view lines);

// Throws OutputClosed without writing.
void check_output_is_read();

}  // namespace dsms::client
