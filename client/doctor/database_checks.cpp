// Checks of a database in which the extension works.
#include <fmt/core.h>

#include "client/doctor/examination.hpp"

namespace dsms::client {

namespace {

using Verdict = Examination::Verdict;

// Parallel workers give their slots back, and PostgreSQL's own processes take none.
constexpr const char* kWorkerSlots = R"(
  SELECT current_setting('max_worker_processes') AS slots, current_setting('dsms.workers') AS each,
         count(*) FILTER (WHERE backend_type = 'stream_dsms launcher') AS launchers,
         count(*) FILTER (WHERE backend_type = 'stream_dsms query worker' AND datname = current_database()) AS here,
         count(*) FILTER (WHERE backend_type = 'stream_dsms query worker' AND datname <> current_database()) AS elsewhere,
         count(*) FILTER (WHERE backend_type NOT LIKE 'stream\_dsms %' AND backend_type NOT IN (
           'archiver', 'autovacuum launcher', 'autovacuum worker', 'background writer', 'checkpointer', 'client backend',
           'io worker', 'parallel worker', 'slotsync worker', 'startup', 'walreceiver', 'walsender', 'walsummarizer',
           'walwriter')) AS others
  FROM pg_stat_activity)";

constexpr const char* kLastingSources = "SELECT count(*) FROM dsms.sources WHERE kind <> 'file'";

constexpr const char* kTroubledQueries = R"(
  SELECT name, quote_literal(name), state, last_error, extract(epoch FROM lag)::int8 AS lag FROM dsms.queries
  WHERE state IN ('failed', 'paused') OR lag > '10 s' ORDER BY state, name)";

bool skips_standby(Examination& exam) {
  if (!exam.holds("pg_is_in_recovery()")) return false;
  exam.find(Verdict::kSkipped, "a standby runs nothing until it is promoted");
  return true;
}

void check_capture_grants(Examination& exam) {
  if (exam.holds("has_function_privilege('dsms.start_capture'::regproc::oid, 'EXECUTE')")) return;
  exam.find(Verdict::kWarning, "this role may not start a capture",
            exam.value("SELECT format('GRANT EXECUTE ON FUNCTION dsms.start_capture TO %I;', current_user)"));
}

}  // namespace

void check_workers(Examination& exam) {
  if (skips_standby(exam)) return;
  if (!exam.holds("pg_has_role('pg_read_all_stats', 'USAGE')"))
    return exam.find(Verdict::kSkipped, "only a superuser or a member of pg_monitor can see the server's processes");
  // The view also gives a worker that is starting its time.
  const bool has_streams = exam.holds("EXISTS (SELECT FROM dsms.streams)");
  const int sources = std::stoi(exam.value(kLastingSources));
  const pqxx::result found = exam.connection().execute(kWorkerSlots);
  const auto count = [&](const char* column) { return found[0][column].as<int>(); };

  const int databases = count("elsewhere") + 1;
  const int needed = 1 + databases * count("each") + sources + count("others");
  const std::string account = fmt::format(
      "{} of {} slots are needed: 1 launcher, {} for queries, {} for this database's sources, {} for others", needed,
      count("slots"), databases * count("each"), sources, count("others"));
  // Room for a replay, and for the parallel queries that take from the same slots.
  const std::string remedy = exam.value(
      "SELECT format(E'ALTER SYSTEM SET max_worker_processes = %s;\\nThen restart the server, and any standby before "
      "it.', "
      "$1::int + 1 + current_setting('max_parallel_workers')::int)",
      needed);
  if (needed > count("slots")) return exam.find(Verdict::kFault, account, remedy);
  if (needed == count("slots")) {
    exam.find(Verdict::kWarning, account + "; none is left for a replay", remedy);
  } else {
    exam.find(Verdict::kOk, account);
  }
  if (count("launchers") == 0 || (has_streams && count("here") == 0)) {
    exam.find(
        Verdict::kFault,
        count("launchers") == 0 ? "the launcher is not running" : "this database's worker is not running",
        "The server's log has the cause. If other databases' sources or parallel queries have the slots:\n" + remedy);
  }
}

void check_capture(Examination& exam) {
  if (exam.holds("has_function_privilege('dsms.capture_problems()', 'EXECUTE')")) {
    const pqxx::result problems = exam.connection().execute("SELECT problem, remedy FROM dsms.capture_problems()");
    // Many servers never capture.
    const bool captures = exam.holds("EXISTS (SELECT FROM dsms.sources WHERE kind = 'device')");
    if (problems.empty()) exam.find(Verdict::kOk, "the server can capture on its devices");
    for (const auto& row : problems) {
      exam.find(captures ? Verdict::kFault : Verdict::kWarning, row[0].c_str(),
                fmt::format("Only live capture needs this. On the server's machine:\n{}", row[1].c_str()));
    }
  } else {
    exam.find(Verdict::kSkipped, "only a superuser or a member of pg_monitor can check the capture program");
  }
  check_capture_grants(exam);
  for (const auto& source : exam.connection().execute("SELECT name, stream, state, last_error FROM dsms.sources WHERE "
                                                      "kind <> 'file' AND state IN ('down', 'failed')")) {
    exam.find(
        Verdict::kFault,
        fmt::format("source \"{}\" of {} is in the state {}", source[0].c_str(), source[1].c_str(), source[2].c_str()),
        source[3].c_str());
  }
}

void check_queries(Examination& exam) {
  if (skips_standby(exam)) return;
  const pqxx::result troubled = exam.connection().execute(kTroubledQueries);
  for (const auto& query : troubled) {
    const std::string_view state = query["state"].c_str();
    const std::string resume = fmt::format("SELECT dsms.resume_query({});", query[1].c_str());
    if (state == "failed") {
      exam.find(Verdict::kFault,
                fmt::format("{} has failed: {}", query[0].c_str(),
                            query["last_error"].as<std::string>("its owner can see why")),
                "Remove the cause, and then: " + resume);
    } else if (state == "paused") {
      exam.find(Verdict::kWarning, fmt::format("{} is paused", query[0].c_str()), resume);
    } else {
      exam.find(Verdict::kWarning, fmt::format("{} is {} seconds behind", query[0].c_str(), query["lag"].c_str()),
                fmt::format("Look for locks on its table, and at: SELECT * FROM dsms.explain({}, live => true);",
                            query[1].c_str()));
    }
  }
  if (troubled.empty())
    exam.find(Verdict::kOk,
              exam.value("SELECT format('%s that this role may see; none has failed', count(*)) FROM dsms.queries"));
}

}  // namespace dsms::client
