#include "client/doctor/doctor.hpp"

#include <fmt/core.h>

#include <array>
#include <pqxx/except>
#include <sstream>

#include "client/common/terminal.hpp"
#include "client/doctor/examination.hpp"

namespace dsms::client {

namespace {

void check_connection(Examination& exam) {
  exam.find(Examination::Verdict::kOk, exam.value(R"(
      SELECT format('PostgreSQL %s, database %I, role %I', split_part(current_setting('server_version'), ' ', 1),
                    current_database(), current_user))"));
  if (exam.connection().session().server_version() < 150000)
    exam.find(Examination::Verdict::kFault, "stream_dsms needs PostgreSQL 15 or later", "Upgrade the server.");
}

void skip_check(Examination& exam) {
  exam.find(Examination::Verdict::kSkipped, "this needs the extension to be preloaded, created and up to date");
}

}  // namespace

void Examination::check(std::string_view subject, void (*examine)(Examination&)) {
  subject_ = subject;
  try {
    examine(*this);
  } catch (const pqxx::sql_error& error) {
    if (interrupted() || is_connection_failure(error)) throw;
    find(error.sqlstate() == "42501" ? Verdict::kSkipped : Verdict::kFault, first_line(error.what()));
  }
}

void Examination::find(Verdict verdict, std::string_view finding, std::string_view remedy) {
  constexpr std::array kVerdicts = {"ok", "skipped", "warning", "FAULT"};
  faults_ += verdict == Verdict::kFault ? 1 : 0;
  std::string text =
      fmt::format("{:9}{:12}{}\n", kVerdicts.at(static_cast<size_t>(verdict)), subject_, printable(finding));
  std::istringstream lines{std::string(remedy)};
  for (std::string line; std::getline(lines, line);) text += fmt::format("{:23}{}\n", "", printable(line));
  write_output(text);
}

int run(Server& server, const DoctorOptions& /*options*/) {
  std::optional<Connection> connection;
  try {
    connection.emplace(server, Connection::Needs::kNothing);
  } catch (const pqxx::broken_connection& failure) {
    report(
        Error(failure.what(), {}, "Give -h, -p, -U and -d as for psql, or set PGHOST, PGPORT, PGUSER and PGDATABASE."));
    return kNoConnection;
  }
  // A superuser runs this, in databases where others may have made functions.
  connection->execute("SET search_path = pg_catalog, pg_temp");

  Examination exam(*connection);
  exam.check("connection", check_connection);
  exam.check("files", check_files);
  exam.check("preloading", check_preloading);
  exam.check("extension", check_extension);
  const bool works = extension_works(exam);
  exam.check("workers", works ? check_workers : skip_check);
  exam.check("capture", works ? check_capture : skip_check);
  exam.check("queries", works ? check_queries : skip_check);
  return exam.faults() == 0 ? kSucceeded : kFailed;
}

}  // namespace dsms::client
