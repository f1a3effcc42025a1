#pragma once

#include <memory>
#include <optional>
#include <pqxx/connection>
#include <pqxx/nontransaction>
#include <pqxx/result>
#include <string>

#include "client/common/interrupt.hpp"
#include "client/common/server.hpp"

namespace dsms::client {

// A session in UTF-8, whose statement an interrupt cancels. Errors are libpqxx's. Once is_connection_failure() holds
// for one, the session is of no more use: make another.
class Connection {
 public:
  enum class Needs { kExtension, kNothing };

  explicit Connection(Server& server, Needs needs = Needs::kExtension);
  ~Connection();

  // One statement, with values for $1, $2 and so on. It is a transaction of its own, unless a BEGIN came before it.
  template <typename... Values>
  pqxx::result query(const std::string& statement, const Values&... values) {
    return pqxx::nontransaction(*session_).exec_params(statement, values...);
  }

  // Any number of statements. The result is the last one's.
  pqxx::result execute(const std::string& statements) { return pqxx::nontransaction(*session_).exec(statements); }

  // For quoting, notifications and pqxx::work.
  pqxx::connection& session() { return *session_; }

 private:
  class NoticePrinter;

  std::unique_ptr<pqxx::connection> session_;
  std::unique_ptr<NoticePrinter> notices_;
  std::optional<OnInterrupt> cancel_;
};

}  // namespace dsms::client
