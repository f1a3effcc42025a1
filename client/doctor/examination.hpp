#pragma once

#include <string>
#include <string_view>

#include "client/common/connection.hpp"

namespace dsms::client {

// What the checks share: a session, and the findings, which are printed as they come.
class Examination {
 public:
  enum class Verdict { kOk, kSkipped, kWarning, kFault };

  explicit Examination(Connection& connection) : connection_(connection) {}

  Connection& connection() { return connection_; }

  // The first value of a statement's result. It is empty for NULL, and if there is no row.
  template <typename... Values>
  std::string value(const std::string& statement, const Values&... values) {
    const pqxx::result rows = connection_.query(statement, values...);
    return rows.empty() ? "" : rows[0][0].c_str();
  }
  bool holds(const std::string& condition) { return value("SELECT " + condition) == "t"; }

  // Runs a check. If the server refuses a statement of it, that is a finding too.
  void check(std::string_view subject, void (*examine)(Examination&));
  void find(Verdict verdict, std::string_view finding, std::string_view remedy = {});

  int faults() const { return faults_; }

 private:
  Connection& connection_;
  std::string_view subject_;
  int faults_ = 0;
};

// Of the installation.
void check_files(Examination& exam);
void check_preloading(Examination& exam);
void check_extension(Examination& exam);
// Whether it is preloaded and created, and the library accepts the database's version.
bool extension_works(Examination& exam);

// Of a database whose extension works.
void check_workers(Examination& exam);
void check_capture(Examination& exam);
void check_queries(Examination& exam);

}  // namespace dsms::client
