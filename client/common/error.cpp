#include "client/common/error.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <pqxx/except>

#include "client/common/terminal.hpp"

namespace dsms::client {

namespace {

std::string_view sqlstate_of(const std::exception& error) {
  if (const auto* own = dynamic_cast<const Error*>(&error)) return own->sqlstate;
  if (const auto* server = dynamic_cast<const pqxx::sql_error*>(&error)) return server->sqlstate();
  return {};
}

void print_lines(std::string_view label, std::string_view text) {
  if (text.empty()) return;
  const char* erase_progress_bar = isatty(STDERR_FILENO) != 0 ? "\r\x1B[K" : "";
  std::fputs(fmt::format("{}{}{}", erase_progress_bar, label, printable_lines(text)).c_str(), stderr);
}

}  // namespace

Error file_error(std::string_view action, std::string_view name) {
  return Error(fmt::format("could not {} \"{}\": {}", action, name, std::strerror(errno)));
}

bool is_connection_failure(const std::exception& error) {
  const std::string_view state = sqlstate_of(error);
  return dynamic_cast<const pqxx::broken_connection*>(&error) != nullptr || state.starts_with("08") ||
         state.starts_with("57P");
}

int report(const std::exception& error) {
  // libpq has already put the severity, the detail and the hint into the text of a server's error.
  print_lines(dynamic_cast<const pqxx::sql_error*>(&error) != nullptr ? "dsms: " : "dsms: error: ", error.what());
  if (const auto* own = dynamic_cast<const Error*>(&error)) {
    print_lines("DETAIL:  ", own->detail);
    print_lines("HINT:  ", own->hint);
    print_lines("CONTEXT:  ", own->context);
  }
  return is_connection_failure(error) ? kNoConnection : kFailed;
}

void tell(std::string_view message) { print_lines("dsms: ", message); }

}  // namespace dsms::client
