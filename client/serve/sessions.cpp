#include "client/serve/sessions.hpp"

#include <fmt/core.h>

namespace dsms::client {

Session::Session(Server& server) : connection_(server) {
  const auto keep = [](void* notices, const PGresult* notice) {
    static_cast<Json*>(notices)->push_back(json_of(fields_of(notice)));
  };
  PQsetNoticeReceiver(connection_.handle(), keep, &notices_);
  // Such a database may hold any bytes, and cuts text in the middle of a character. It would refuse to send that as
  // UTF-8.
  if (connection_.setting("server_encoding") == "SQL_ASCII") connection_.query("SET client_encoding = SQL_ASCII");
}

Json Session::json(const std::string& statement, const SqlValues& values) {
  // The parser takes only valid UTF-8.
  const Json text = Json::parse(dumped(connection_.value(statement, values)));
  return Json::parse(text.get_ref<const std::string&>());
}

Json Session::rows(const std::string& statement, const SqlValues& values) {
  const RawResult owned = connection_.query(statement, values);
  const PGresult* result = owned.get();
  Json rows = Json::array();
  for (int row = 0; row < PQntuples(result); ++row) {
    Json& cells = rows.emplace_back(Json::array());
    for (int column = 0; column < PQnfields(result); ++column)
      cells.push_back(PQgetisnull(result, row, column) != 0 ? Json() : Json(PQgetvalue(result, row, column)));
  }
  return rows;
}

void Session::execute(const std::string& statements) {
  connection_.checked(PQexec(connection_.handle(), statements.c_str()));
  notices_ = Json::array();
}

Sessions::Sessions(Server& server, double statement_seconds)
    : server_(server), timeout_setting_(fmt::format("statement_timeout = {:.0f}", statement_seconds * 1000)) {
  idle_.push_back(std::make_unique<Session>(server));
}

Json Sessions::run(Mode mode, const std::function<Json(Session&)>& work) {
  std::unique_ptr<Session> session = begin(mode);
  Json result;
  try {
    result = work(*session);
  } catch (const std::exception& error) {
    if (!is_connection_failure(error)) end(std::move(session), "ROLLBACK");
    throw;
  }
  end(std::move(session), "COMMIT");
  return result;
}

// A session that has ended while it was idle, as at a restart, is found out here, before any work is done in it.
std::unique_ptr<Session> Sessions::begin(Mode mode) {
  // Times that are read are sent back as text, and only ISO is sure to be read as it was meant.
  const std::string start =
      fmt::format("{}; SET LOCAL {}; SET LOCAL jit = off; SET LOCAL work_mem = '32MB'",
                  mode == Mode::kRead ? "BEGIN READ ONLY; SET LOCAL DateStyle = ISO" : "BEGIN", timeout_setting_);
  while (std::unique_ptr<Session> session = take_idle()) {
    try {
      session->execute(start);
      return session;
    } catch (const Error& error) {
      if (!is_connection_failure(error)) throw;
    }
  }
  auto session = std::make_unique<Session>(server_);
  session->execute(start);
  return session;
}

std::unique_ptr<Session> Sessions::take_idle() {
  const std::lock_guard lock(mutex_);
  if (idle_.empty()) return nullptr;
  std::unique_ptr<Session> session = std::move(idle_.back());
  idle_.pop_back();
  return session;
}

void Sessions::end(std::unique_ptr<Session> session, const char* statement) {
  session->execute(statement);
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(session));
}

std::string dumped(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

Json json_of(const Error& error) {
  return {{"message", error.what()},    {"detail", error.detail}, {"hint", error.hint},
          {"sqlstate", error.sqlstate}, {"cql", error.cql},       {"position", error.position}};
}

std::string text_of(const Json& value) {
  std::string text = value.get<std::string>();
  if (text.find('\0') != std::string::npos) throw Error("text cannot contain a zero byte");
  return text;
}

}  // namespace dsms::client
