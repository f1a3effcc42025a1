// Prepares values for the server, which parses them. What it would read in one of two ways is settled by an option,
// or refused.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "client/common/copy_text.hpp"
#include "client/feed/feed.hpp"
#include "client/feed/loader.hpp"

namespace dsms::client::feed {

// Appends text as a field of COPY's text format.
void append_escaped(std::string& row, std::string_view text);

// Programs that hold all numbers as floats write 12 as 12.0.
std::string_view without_zero_fraction(std::string_view number);

// Sets the session's DateStyle and TimeZone as the options say.
void configure_session(RawConnection& connection, const Options& options);

class Values {
 public:
  // In a file with semicolons, a point is as likely to group thousands as to start a fraction.
  Values(const Options& options, Loader& loader, bool has_semicolons = false);

  // Valid until the next call. Throws an error that names the value and the option that it needs.
  std::string_view prepared(Kind kind, std::string_view text);
  // An empty value is NULL, unless the column holds text.
  void append(std::string& row, const Column& column, std::string_view text);

 private:
  std::string_view number(std::string_view text);
  std::string_view time(std::string_view text, bool is_zoned);
  std::string_view with_bare_offset(std::string_view time);
  void note_zone(bool is_zoned);

  const Options& options_;
  Loader& loader_;
  bool has_semicolons_;
  std::array<bool, 2> has_noted_zone_{};  // for columns without and with zones
  std::string rewritten_;
};

Error at_column(uint64_t line, const Column& column, const Error& error);

}  // namespace dsms::client::feed
