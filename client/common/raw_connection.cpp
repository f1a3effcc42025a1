#include "client/common/raw_connection.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <pqxx/except>

#include "client/common/error.hpp"

namespace dsms::client {

Error fields_of(const PGresult* report) {
  const auto field = [&](int code) {
    const char* text = PQresultErrorField(report, code);
    return std::string(text != nullptr ? text : "");
  };
  Error error(field(PG_DIAG_MESSAGE_PRIMARY), field(PG_DIAG_MESSAGE_DETAIL), field(PG_DIAG_MESSAGE_HINT));
  error.context = field(PG_DIAG_CONTEXT);
  error.sqlstate = field(PG_DIAG_SQLSTATE);
  error.cql = field(PG_DIAG_INTERNAL_QUERY);
  error.position = static_cast<int>(std::strtol(field(PG_DIAG_INTERNAL_POSITION).c_str(), nullptr, 10));
  return error;
}

RawConnection::RawConnection(Server& server) {
  server.log_in([&](const std::string& conninfo) {
    session_.reset(PQconnectdb(conninfo.c_str()));
    if (PQstatus(handle()) != CONNECTION_OK) throw pqxx::broken_connection(PQerrorMessage(handle()));
  });
  PQsetNoticeProcessor(
      handle(), [](void*, const char* message) { tell(message); }, nullptr);
  cancel_.emplace(interrupt_token(), [request = std::shared_ptr<PGcancel>(PQgetCancel(handle()), PQfreeCancel)] {
    std::array<char, 256> failure{};
    if (PQcancel(request.get(), failure.data(), failure.size()) == 0) tell(failure.data());
  });
  if (value(kFindExtension).empty()) throw missing_extension(PQdb(handle()));
}

RawResult RawConnection::query(const std::string& statement, const SqlValues& values) {
  std::vector<const char*> texts;
  texts.reserve(values.size());
  for (const auto& value : values) texts.push_back(value ? value->c_str() : nullptr);
  return checked(PQexecParams(handle(), statement.c_str(), static_cast<int>(texts.size()), nullptr, texts.data(),
                              nullptr, nullptr, 0));
}

std::string RawConnection::value(const std::string& statement, const SqlValues& values) {
  const RawResult result = query(statement, values);
  return PQntuples(result.get()) == 0 ? "" : PQgetvalue(result.get(), 0, 0);
}

std::string RawConnection::escaped(char* text) {
  const std::unique_ptr<char, decltype(&PQfreemem)> owned(text, PQfreemem);
  if (!owned) throw Error(PQerrorMessage(handle()));
  return owned.get();
}

std::string_view RawConnection::setting(const char* name) {
  const char* text = PQparameterStatus(handle(), name);
  return text != nullptr ? text : "";
}

RawResult RawConnection::checked(PGresult* result) {
  RawResult owned(result, PQclear);
  if (PQresultStatus(result) != PGRES_FATAL_ERROR) return owned;
  Error error = fields_of(result);
  if (*error.what() == '\0') error = Error(PQerrorMessage(handle()));
  if (PQstatus(handle()) != CONNECTION_OK) error.sqlstate = "08006";
  if (setting("server_encoding") == "SQL_ASCII") {
    // Such a server takes each byte for a character.
    const std::string_view before = std::string_view(error.cql).substr(0, error.position);
    error.position -= static_cast<int>(std::ranges::count_if(before, [](char c) { return (c & 0xC0) == 0x80; }));
  }
  throw std::move(error);
}

}  // namespace dsms::client
