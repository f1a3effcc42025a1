#include "client/common/server.hpp"

#include <fmt/core.h>
#include <libpq-fe.h>
#include <unistd.h>

#include <memory>
#include <pqxx/except>

namespace dsms::client {

namespace {

// A later setting overrides an earlier one.
void add_setting(std::string& conninfo, std::string_view keyword, std::string_view value) {
  if (value.empty()) return;
  conninfo += fmt::format(" {}='", keyword);
  for (const char c : value) {
    if (c == '\'' || c == '\\') conninfo += '\\';
    conninfo += c;
  }
  conninfo += '\'';
}

void add_database(std::string& conninfo, const std::string& database) {
  if (database.find('=') == std::string::npos && !database.starts_with("postgresql://") &&
      !database.starts_with("postgres://")) {
    add_setting(conninfo, "dbname", database);
    return;
  }
  char* failure = nullptr;
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> settings(
      PQconninfoParse(database.c_str(), &failure), PQconninfoFree);
  const std::unique_ptr<char, decltype(&PQfreemem)> message(failure, PQfreemem);
  if (!settings) throw pqxx::broken_connection(message ? message.get() : "out of memory");
  for (const PQconninfoOption* setting = settings.get(); setting->keyword != nullptr; ++setting) {
    if (setting->val != nullptr) add_setting(conninfo, setting->keyword, setting->val);
  }
}

}  // namespace

Server::Server(ConnectionOptions options, std::string_view command) : options_(std::move(options)) {
  add_setting(conninfo_, "fallback_application_name", fmt::format("dsms {}", command));
  add_setting(conninfo_, "host", options_.host);
  add_setting(conninfo_, "port", options_.port);
  add_setting(conninfo_, "user", options_.user);
  add_database(conninfo_, options_.database);
  add_setting(conninfo_, "client_encoding", "UTF8");
  if (options_.always_prompt) ask_for_password();
}

void Server::log_in(const std::function<void(const std::string&)>& connect) {
  const std::unique_lock lock(mutex_);
  const bool may_prompt = !options_.never_prompt && !options_.always_prompt;
  options_.never_prompt = true;
  try {
    connect(conninfo_);
  } catch (const pqxx::broken_connection& failure) {
    if (!may_prompt || std::string_view(failure.what()).find(PQnoPasswordSupplied) == std::string_view::npos) throw;
    ask_for_password();
    connect(conninfo_);
  }
}

void Server::ask_for_password() {
  const char* password = getpass("Password: ");
  if (password != nullptr) add_setting(conninfo_, "password", password);
}

Error missing_extension(std::string_view database) {
  return Error(fmt::format("extension \"stream_dsms\" has not been created in database \"{}\"", database), {},
               "Choose another database with -d, or run \"dsms doctor\" to see what is missing.");
}

}  // namespace dsms::client
