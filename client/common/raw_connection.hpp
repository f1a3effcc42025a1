#pragma once

#include <libpq-fe.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/common/interrupt.hpp"
#include "client/common/server.hpp"

namespace dsms::client {

using RawResult = std::unique_ptr<PGresult, decltype(&PQclear)>;

// The fields of an error or a notice.
Error fields_of(const PGresult* report);

// Like Connection, but on libpq, for what libpqxx lacks: COPY of whole buffers, and the fields of an error.
// It throws Error.
class RawConnection {
 public:
  explicit RawConnection(Server& server);

  // One statement, with values for $1, $2 and so on.
  RawResult query(const std::string& statement, const std::vector<std::optional<std::string>>& values = {});

  // Takes over a result from libpq, and throws if it is null or an error.
  RawResult checked(PGresult* result);

  PGconn* handle() { return session_.get(); }

 private:
  std::unique_ptr<PGconn, decltype(&PQfinish)> session_{nullptr, PQfinish};
  std::optional<OnInterrupt> cancel_;
};

}  // namespace dsms::client
