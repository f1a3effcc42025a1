// The database sessions that the visualiser's threads take turns with.
#pragma once

#include <functional>
#include <mutex>
#include <nlohmann/json.hpp>

#include "client/common/raw_connection.hpp"

namespace dsms::client {

using Json = nlohmann::json;

// It is on libpq, since the editor needs the position of an error.
class Session {
 public:
  explicit Session(Server& server);

  // The one value that the statement gives, which is JSON.
  Json json(const std::string& statement, const SqlValues& values = {});
  // An array for each row, of strings and nulls.
  Json rows(const std::string& statement, const SqlValues& values = {});
  // Those of this transaction so far.
  const Json& notices() const { return notices_; }
  std::string identifier(const std::string& name) { return connection_.identifier(name); }

 private:
  friend class Sessions;

  void execute(const std::string& statements);

  RawConnection connection_;
  Json notices_;
};

class Sessions {
 public:
  enum class Mode { kRead, kWrite };

  // Fails if the database cannot be reached now.
  Sessions(Server& server, double statement_seconds);

  // Does the work in a transaction.
  Json run(Mode mode, const std::function<Json(Session&)>& work);

  // What follows SET to bound the time of a statement.
  const std::string& timeout_setting() const { return timeout_setting_; }

 private:
  std::unique_ptr<Session> begin(Mode mode);
  std::unique_ptr<Session> take_idle();
  void end(std::unique_ptr<Session> session, const char* statement);

  Server& server_;
  std::string timeout_setting_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Session>> idle_;
};

// As JSON text. Bytes that are not UTF-8 become U+FFFD.
std::string dumped(const Json& value);

// An error or a notice.
Json json_of(const Error& error);

// A string of a request. libpq would cut it short at a zero byte, so that is an error.
std::string text_of(const Json& value);

}  // namespace dsms::client
