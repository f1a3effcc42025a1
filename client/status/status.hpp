#pragma once

#include <pqxx/result>

#include "client/common/connection.hpp"

namespace dsms::client {

// The status views, in order of name, with times and lengths in seconds. Streams and queries also have the columns
// `gaps` and `rows_lost`, and `taken`, the time at which they were read.
struct Status {
  explicit Status(Connection& connection);

  pqxx::result streams;
  pqxx::result queries;
  pqxx::result sources;
};

}  // namespace dsms::client
