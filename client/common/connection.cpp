#include "client/common/connection.hpp"

#include <pqxx/errorhandler>

#include "client/common/error.hpp"

namespace dsms::client {

class Connection::NoticePrinter : public pqxx::errorhandler {
 public:
  using errorhandler::errorhandler;

  bool operator()(const char* message) noexcept override {
    tell(message);
    return true;
  }
};

Connection::Connection(Server& server, Needs needs) {
  server.log_in([&](const std::string& conninfo) { session_ = std::make_unique<pqxx::connection>(conninfo); });
  notices_ = std::make_unique<NoticePrinter>(*session_);
  cancel_.emplace(interrupt_token(), [this] {
    try {
      session_->cancel_query();
    } catch (const std::exception& error) {
      report(error);
    }
  });
  if (needs == Needs::kExtension && execute(kFindExtension).empty()) throw missing_extension(session_->dbname());
}

Connection::~Connection() = default;

}  // namespace dsms::client
