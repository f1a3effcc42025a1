// Checks that work without the extension.
#include <fmt/core.h>

#include <pqxx/except>

#include "client/doctor/examination.hpp"

namespace dsms::client {

namespace {

using Verdict = Examination::Verdict;

constexpr const char* kInstalledVersion =
    "SELECT default_version FROM pg_available_extensions WHERE name = 'stream_dsms'";

// What the server would have after a restart.
constexpr const char* kLibrariesInFiles = R"(
  SELECT CASE WHEN source = 'command line' THEN setting ELSE
    (SELECT f.setting FROM pg_file_settings f WHERE lower(f.name) = s.name ORDER BY seqno DESC LIMIT 1) END
  FROM pg_settings s WHERE name = 'shared_preload_libraries')";

// Each library is a literal of its own: ALTER SYSTEM would take a list in one for a single name.
constexpr const char* kLibraryList = R"sql(
  SELECT coalesce(bool_or(library ~ '(^|/)stream_dsms([.]so)?$'), false), string_agg(quote_literal(library) || ', ', '')
  FROM regexp_matches($1, '"((?:[^"]|"")*)"|([^", ][^,]*)', 'g') entry,
       coalesce(replace(entry[1], '""', '"'), rtrim(entry[2])) library)sql";

constexpr const char* kLibraryIsNewer = R"(
  (SELECT (pg_stat_file(setting || '/stream_dsms.so', true)).change > pg_postmaster_start_time()
   FROM pg_config WHERE name = 'PKGLIBDIR'))";

// A setting that no library has defined is not listed. This way any role can tell.
bool is_preloaded(Examination& exam) {
  return exam.holds("EXISTS (SELECT FROM pg_settings WHERE name = 'dsms.workers')");
}

// The loaded library's version shows only in its refusal of a database that has another.
bool library_refuses(Examination& exam) {
  try {
    exam.value("SELECT count(*) FROM dsms.streams");
    return false;
  } catch (const pqxx::sql_error& error) {
    if (interrupted() || is_connection_failure(error)) throw;
    return error.sqlstate() == "55000";
  }
}

}  // namespace

bool extension_works(Examination& exam) {
  return is_preloaded(exam) && !exam.value(kFindExtension).empty() && !library_refuses(exam);
}

void check_files(Examination& exam) {
  const std::string version = exam.value(kInstalledVersion);
  if (version.empty()) {
    return exam.find(Verdict::kFault, "stream_dsms is not installed on the server's machine",
                     fmt::format("Install its package for PostgreSQL {} there, or run in its source:\n"
                                 "make && sudo make install PG_CONFIG=/path/to/that/pg_config",
                                 exam.connection().session().server_version() / 10000));
  }
  exam.find(Verdict::kOk, fmt::format("version {} is installed", version));
  if (version != DSMS_VERSION)
    exam.find(Verdict::kWarning, "this client is of version " DSMS_VERSION,
              "Install the same version on both machines.");
  if (is_preloaded(exam) && exam.holds("current_setting('is_superuser')::boolean") && exam.holds(kLibraryIsNewer))
    exam.find(Verdict::kWarning, "the library has been replaced since the server loaded it", "Restart the server.");
}

void check_preloading(Examination& exam) {
  const bool is_loaded = is_preloaded(exam);
  if (!exam.holds("current_setting('is_superuser')::boolean")) {
    if (is_loaded) return exam.find(Verdict::kOk, "the library is loaded");
    return exam.find(Verdict::kFault, "the library is not loaded",
                     "Have stream_dsms added to shared_preload_libraries, and the server restarted.\n"
                     "For a superuser, \"dsms doctor\" gives the statement.");
  }
  const pqxx::result list = exam.connection().query(kLibraryList, exam.value(kLibrariesInFiles));
  const bool is_listed = list[0][0].as<bool>();
  const std::string statement =
      fmt::format("ALTER SYSTEM SET shared_preload_libraries = {}'stream_dsms';", list[0][1].c_str());
  if (is_loaded && is_listed) {
    exam.find(Verdict::kOk, "the library is loaded");
  } else if (is_loaded) {
    exam.find(Verdict::kFault, "the library is loaded, but would not be after a restart", statement);
  } else if (exam.value(kInstalledVersion).empty()) {
    exam.find(Verdict::kFault, "the library is not loaded",
              "Install it first: a server does not start without a listed library.");
  } else if (is_listed) {
    exam.find(Verdict::kFault, "the library is in shared_preload_libraries, but not loaded yet", "Restart the server.");
  } else {
    exam.find(Verdict::kFault, "the library is not in shared_preload_libraries",
              statement + "\nThen restart the server.");
  }
  const std::string pending = exam.value("SELECT string_agg(name, ', ') FROM pg_settings WHERE pending_restart");
  if (!pending.empty()) exam.find(Verdict::kWarning, "changes wait for a restart: " + pending, "Restart the server.");
}

void check_extension(Examination& exam) {
  const std::string version = exam.value(kFindExtension);
  const std::string installed = exam.value(kInstalledVersion);
  if (version.empty()) {
    exam.find(Verdict::kFault, "it has not been created in this database",
              fmt::format("{} a superuser, or choose another database with -d:\nCREATE EXTENSION stream_dsms;",
                          is_preloaded(exam) ? "Run this as" : "Once the library is loaded, run this as"));
  } else if (!installed.empty() && version != installed) {
    exam.find(Verdict::kFault,
              fmt::format("this database has version {}, but version {} is installed", version, installed),
              "If the server has not been restarted since the installation, do that first. Then run:\n"
              "ALTER EXTENSION stream_dsms UPDATE;");
  } else if (is_preloaded(exam) && library_refuses(exam)) {
    exam.find(Verdict::kFault, fmt::format("this database has version {}, but the server has loaded another", version),
              "Restart the server.");
  } else {
    exam.find(Verdict::kOk, fmt::format("this database has version {}", version));
  }
}

}  // namespace dsms::client
