#include "client/common/raw_connection.hpp"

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
  if (PQntuples(query(kFindExtension).get()) == 0) throw missing_extension(PQdb(handle()));
}

RawResult RawConnection::query(const std::string& statement, const std::vector<std::optional<std::string>>& values) {
  std::vector<const char*> texts;
  texts.reserve(values.size());
  for (const auto& value : values) texts.push_back(value ? value->c_str() : nullptr);
  return checked(PQexecParams(handle(), statement.c_str(), static_cast<int>(texts.size()), nullptr, texts.data(),
                              nullptr, nullptr, 0));
}

RawResult RawConnection::checked(PGresult* result) {
  RawResult owned(result, PQclear);
  if (PQresultStatus(result) != PGRES_FATAL_ERROR) return owned;
  Error error = fields_of(result);
  if (*error.what() == '\0') error = Error(PQerrorMessage(handle()));
  if (PQstatus(handle()) != CONNECTION_OK) error.sqlstate = "08006";
  throw std::move(error);
}

}  // namespace dsms::client
