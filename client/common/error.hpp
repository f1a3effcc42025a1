#pragma once

#include <exception>
#include <stdexcept>
#include <string>
#include <string_view>

namespace dsms::client {

// Exit statuses.
constexpr int kSucceeded = 0;
constexpr int kFailed = 1;
constexpr int kNoConnection = 2;
constexpr int kBadUsage = 3;
constexpr int kInterrupted = 130;

// What a command throws. libpqxx's exceptions and any others are reported too.
struct Error : std::runtime_error {
  explicit Error(const std::string& message, std::string detail_text = {}, std::string hint_text = {})
      : std::runtime_error(message), detail(std::move(detail_text)), hint(std::move(hint_text)) {}

  std::string detail;
  std::string hint;
  std::string context;  // The rest is set only for an error from a RawConnection.
  std::string sqlstate;
  std::string cql;   // The text that `position` points into, such as a continuous query's.
  int position = 0;  // In characters from 1.
};

// "could not ACTION "NAME": " and the system's words for errno.
Error file_error(std::string_view action, std::string_view name);

// Whether the server could not be reached, or has ended the session.
bool is_connection_failure(const std::exception& error);

// Writes the error on standard error as psql would, and returns the exit status for it.
int report(const std::exception& error);

// Writes "dsms: MESSAGE" on standard error.
void tell(std::string_view message);

}  // namespace dsms::client
