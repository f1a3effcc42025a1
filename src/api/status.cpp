// The rows of the status views. Anyone may call these functions, so each shows only what its caller may see. Errors
// can quote rows, and so are for owners alone.
#include <map>

#include "api/call.hpp"
#include "api/names.hpp"
#include "api/waiting.hpp"
#include "pg/identity.hpp"
#include "pg/overload.hpp"
#include "pg/sql.hpp"
#include "runtime/worker/launcher.hpp"

extern "C" {
#include <access/xlog.h>
#include <catalog/pg_type_d.h>
#include <utils/lsyscache.h>
}

namespace dsms::api {

namespace {

using pg::AsInterval;
using pg::AsTime;

std::optional<std::string> unless_empty(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

pg::Value owner_value(Oid relation) { return {REGROLEOID, ObjectIdGetDatum(pg::owner_of(relation))}; }

template <typename Entry>
std::map<Oid, Entry> by(Oid Entry::*key, const std::vector<Entry>& entries) {
  std::map<Oid, Entry> found;
  for (const Entry& entry : entries) found[entry.*key] = entry;
  return found;
}

// A node's parts are no relations, so they have no name of their own.
std::string waiting_for(const runtime::QueryStatus& status) {
  if (!status.waiting_for_node.empty()) return status.waiting_for_node;
  return status.waiting_for != InvalidOid && pg::owner_of(status.waiting_for) != InvalidOid
             ? shown_name(status.waiting_for)
             : "";
}

std::vector<std::string> visible_names(const std::vector<Oid>& relations) {
  std::vector<std::string> names;
  for (const Oid relation : relations) {
    if (may_see(relation)) names.push_back(shown_name(relation));
  }
  return names;
}

int64_t table_bytes(Oid table) {
  int64_t bytes = 0;
  // A table that is locked, as by VACUUM FULL, must not hold up the whole view.
  pg::try_without_waiting([&] {
    pg::system_sql("SELECT pg_total_relation_size($1)", {table},
                   [&](const pg::Row& row) { bytes = DatumGetInt64(row[0]); });
  });
  return bytes;
}

}  // namespace

DSMS_FUNCTION(stream_status) {
  call.begin_rows();
  auto statuses = by(&runtime::StreamStatus::relation, current_status().streams);
  for (const pg::StreamEntry& stream : pg::all_streams()) {
    if (!may_see(stream.relation)) continue;
    const runtime::StreamStatus& status = statuses[stream.relation];
    call.add_row({shown_name(stream.relation), pg::name_of(stream.kind), status.finished ? "finished" : "open",
                  AsTime{status.clock}, status.counters.rows, status.counters.late, status.counters.set_aside,
                  stream.time_column_name, AsInterval{stream.lateness}, pg::name_of(stream.on_late),
                  pg::interval_or_null(stream.idle_timeout), AsInterval{stream.max_lead}, stream.durable,
                  pg::interval_or_null(stream.archive), owner_value(stream.relation)});
  }
}

DSMS_FUNCTION(query_status) {
  call.begin_rows();
  auto statuses = by(&runtime::QueryStatus::output, current_status().queries);
  for (const pg::QueryEntry& query : pg::all_queries()) {
    if (!may_see(query.output)) continue;
    runtime::QueryStatus& status = statuses[query.output];
    if (runtime::lacks_worker()) {
      status.state = "failed";
      status.last_error = "the database's worker cannot run; the server's log has the cause";
    }
    const std::string state = query.paused || RecoveryInProgress() ? "paused" : status.state;
    pg::Value process = status.process;
    process.is_null = status.process == 0;
    const pg::Overload overload = pg::Overload::of(query.overload);
    call.add_row({shown_name(query.output),
                  state,
                  unless_empty(owns(query.output) ? status.last_error : ""),
                  AsInterval{status.lag},
                  AsTime{status.position},
                  unless_empty(waiting_for(status)),
                  status.rows_written,
                  status.rows_rejected,
                  status.memory_bytes,
                  status.backlog_bytes,
                  table_bytes(query.output),
                  query.is_stream ? "stream" : "relation",
                  AsInterval{query.tick},
                  pg::interval_or_null(query.keep),
                  query.notify,
                  owner_value(query.output),
                  query.definition,
                  process,
                  pg::interval_or_null(overload.lag_target),
                  overload.shed_by,
                  overload.priority,
                  pg::name_of(overload.at_memory_limit),
                  overload.memory_limit,
                  visible_names(query.inputs)});
  }
}

DSMS_FUNCTION(source_status) {
  call.begin_rows();
  for (const runtime::SourceStatus& source : current_status().sources) {
    if (!may_see(source.stream)) continue;
    pg::Value progress = static_cast<double>(source.bytes_done) / std::max<uint64_t>(source.bytes_total, 1);
    progress.is_null = source.bytes_total == 0;
    call.add_row({shown_name(source.stream), source.kind, source.name, unless_empty(source.filter), source.state,
                  source.packets, source.dropped, progress, unless_empty(source.last_error)});
  }
}

}  // namespace dsms::api
