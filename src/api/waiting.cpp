#include "api/waiting.hpp"

#include "api/call.hpp"
#include "api/cluster.hpp"
#include "api/names.hpp"
#include "pg/sql.hpp"
#include "runtime/input/writer.hpp"
#include "runtime/restore_lock.hpp"
#include "runtime/shared/control.hpp"

extern "C" {
#include <access/xact.h>
#include <access/xlog.h>
#include <miscadmin.h>
#include <tcop/utility.h>
}

namespace dsms::api {

namespace {

using runtime::Stage;

constexpr int kPatienceMilliseconds = 2000;

// Rows that the caller has locked matter only where the worker deletes.
constexpr const char* kBlockingLocks = R"(
  SELECT l.relation FROM pg_locks l, dsms.query_catalog q
  WHERE l.pid = pg_backend_pid() AND NOT q.paused
    AND CASE WHEN l.relation = q.output
             THEN l.mode IN ('ShareLock', 'ShareRowExclusiveLock', 'ExclusiveLock', 'AccessExclusiveLock')
                  OR l.mode IN ('RowShareLock', 'RowExclusiveLock') AND (q.keep IS NOT NULL OR NOT q.is_stream)
             ELSE l.mode = 'AccessExclusiveLock' AND l.relation::regclass = ANY (q.inputs || q.definition) END
  LIMIT 1)";

bool has_worker() { return !RecoveryInProgress() && !runtime::is_query_worker() && pg::has_streams(); }

std::optional<Oid> blocking_lock() {
  const std::vector<Oid> locked = pg::system_oids(kBlockingLocks);
  return locked.empty() ? std::nullopt : std::optional(locked.front());
}

runtime::Status published_status() {
  return runtime::board::get<runtime::Status>({runtime::board::Topic::kStatus}).value_or(runtime::Status{});
}

}  // namespace

void check_can_wait(const char* function) {
  const auto refuse = [&](const std::string& cause) {
    return pg::Error(ERRCODE_ACTIVE_SQL_TRANSACTION, fmt::format("dsms.{}() cannot run {}", function, cause));
  };
  if (runtime::is_query_worker()) throw refuse("inside a continuous query");
  if (runtime::has_logged()) {
    throw refuse("in a transaction that has changed streams, continuous queries or their tables").hint("COMMIT first.");
  }
  if (const std::optional<Oid> locked = blocking_lock()) {
    throw refuse(fmt::format("in a transaction that has locked \"{}\"", pg::name_of(*locked))).hint("COMMIT first.");
  }
  runtime::end_restore();
}

void warn_of_held_queries() {
  for (const runtime::QueryStatus& query : published_status().queries) {
    if ((query.state != "paused" && query.state != "failed") || !may_see(query.output)) continue;
    pg::Error warning(ERRCODE_WARNING, fmt::format("continuous query \"{}\" {}", pg::name_of(query.output),
                                                   query.state == "paused" ? "is paused" : "has failed"));
    if (!query.last_error.empty() && owns(query.output)) warning.detail(query.last_error);
    pg::report(WARNING, warning);
  }
}

void wait_for_status() {
  if (has_worker()) runtime::wait_for_stage(Stage::kSealed, kPatienceMilliseconds);
}

runtime::Status current_status() {
  wait_for_status();
  return published_status();
}

void wait_for_results() {
  if (has_worker() && !blocking_lock()) runtime::wait_for_stage(Stage::kWritten, kPatienceMilliseconds);
}

DSMS_FUNCTION(sync) {
  pg::call(PreventCommandDuringRecovery, "dsms.sync()");
  check_can_wait("sync");
  if (!pg::has_streams()) return;
  await_nodes();
  runtime::wait_for_stage(Stage::kSynced);
  warn_of_held_queries();
}

}  // namespace dsms::api
