#pragma once

#include <libpq-fe.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/common/interrupt.hpp"
#include "client/common/server.hpp"

namespace dsms::client {

using RawResult = std::unique_ptr<PGresult, decltype(&PQclear)>;
using SqlValues = std::vector<std::optional<std::string>>;

// The fields of an error or a notice.
Error fields_of(const PGresult* report);

// Like Connection, but on libpq, for what libpqxx lacks: COPY of whole buffers, and the fields of an error.
// It throws Error.
class RawConnection {
 public:
  explicit RawConnection(Server& server);

  // One statement, with values for $1, $2 and so on.
  RawResult query(const std::string& statement, const SqlValues& values = {});
  // The first value of its result. It is empty for NULL, and if there is no row.
  std::string value(const std::string& statement, const SqlValues& values = {});

  // For SQL that takes no parameter.
  std::string literal(const std::string& text) { return escaped(PQescapeLiteral(handle(), text.data(), text.size())); }
  std::string identifier(const std::string& name) {
    return escaped(PQescapeIdentifier(handle(), name.data(), name.size()));
  }

  // Of the settings that the server reports unasked, such as TimeZone. It is empty for any other.
  std::string_view setting(const char* name);
  bool is_standby() { return setting("in_hot_standby") == "on"; }

  // Takes over a result from libpq, and throws if it is null or an error.
  RawResult checked(PGresult* result);

  PGconn* handle() { return session_.get(); }

 private:
  std::string escaped(char* text);

  std::unique_ptr<PGconn, decltype(&PQfinish)> session_{nullptr, PQfinish};
  std::optional<OnInterrupt> cancel_;
};

}  // namespace dsms::client
