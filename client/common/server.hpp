#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <string_view>

#include "client/common/error.hpp"

namespace dsms::client {

// psql's. libpq takes what is empty from its environment variables and service files.
struct ConnectionOptions {
  std::string host;
  std::string port;
  std::string user;
  std::string database;  // A name, a connection string or a URI.
  bool never_prompt = false;
  bool always_prompt = false;
};

// Where and as whom to connect. Any thread may make a Connection or a RawConnection from it.
class Server {
 public:
  Server(ConnectionOptions options, std::string_view command);

  // Calls `connect`, which throws pqxx::broken_connection if it fails. At the first call, a missing password
  // is asked for.
  void log_in(const std::function<void(const std::string& conninfo)>& connect);

 private:
  void ask_for_password();

  ConnectionOptions options_;
  std::mutex mutex_;
  std::string conninfo_;
};

constexpr const char* kFindExtension = "SELECT extversion FROM pg_catalog.pg_extension WHERE extname = 'stream_dsms'";
Error missing_extension(std::string_view database);

}  // namespace dsms::client
