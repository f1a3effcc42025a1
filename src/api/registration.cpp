#include "api/registration.hpp"

#include "api/call.hpp"
#include "api/names.hpp"
#include "api/output_tables.hpp"
#include "pg/identity.hpp"
#include "pg/overload.hpp"
#include "pg/sql.hpp"
#include "runtime/input/following.hpp"
#include "runtime/input/writer.hpp"
#include "runtime/restore_lock.hpp"
#include "runtime/shared/control.hpp"

extern "C" {
#include <access/xact.h>
#include <catalog/dependency.h>
#include <catalog/namespace.h>
#include <catalog/pg_class_d.h>
#include <commands/tablecmds.h>
#include <commands/trigger.h>
#include <miscadmin.h>
#include <utils/lsyscache.h>
#include <utils/rel.h>
}

namespace dsms::api {

namespace {

constexpr const char* kRegisteredTables = R"(
  SELECT refobjid FROM pg_trigger t JOIN pg_depend ON classid = t.tableoid AND objid = t.oid
  WHERE tgrelid = $1 AND tgfoid = 'dsms.registration'::regproc
    AND refclassid = 'pg_class'::regclass AND refobjid <> tgrelid)";

constexpr const char* kUnderView = R"(
  WITH RECURSIVE under (relation) AS (
    SELECT $1::oid
    UNION
    SELECT refobjid FROM under
      JOIN pg_class c ON c.oid = relation AND relkind = 'v'
      JOIN pg_rewrite r ON ev_class = relation AND ev_type = '1'
      JOIN pg_depend ON classid = r.tableoid AND objid = r.oid AND refclassid = c.tableoid)
  SELECT relation FROM under JOIN pg_class c ON c.oid = relation)";

constexpr const char* kForget = R"(
  DELETE FROM dsms.query_catalog
  WHERE NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = definition AND tgfoid = 'dsms.registration'::regproc)
  RETURNING output, definition)";

// Ids are never used again, since the worker may still hold a query that is gone.
constexpr const char* kEnrol = R"(
  INSERT INTO dsms.query_catalog
  VALUES (greatest($1, (SELECT max(id) + 1 FROM dsms.query_catalog)), $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
  ON CONFLICT (output) DO UPDATE SET (definition, is_stream, tick, settings, inputs, keep, notify, paused, overload) =
    ($3, $4, $5, $6, $7, $8, $9, $10, $11))";

// The streams, queries and tables under a view.
std::vector<Oid> inputs_of(Oid view) {
  return pg::system_oids(fmt::format("{} WHERE relkind IN ('r', 'p', 'f') ORDER BY 1", kUnderView), {view});
}

// It may have been renamed.
std::string trigger_name(Oid definition) {
  std::string name = "registration";
  pg::system_sql(
      "SELECT quote_ident(tgname) FROM pg_trigger WHERE tgrelid = $1 AND tgfoid = 'dsms.registration'::regproc",
      {definition}, [&](const pg::Row& row) { name = pg::text_of(row[0]); });
  return name;
}

void set_option(pg::QueryEntry& query, const std::string& option) {
  const std::string name = option.substr(0, option.find('='));
  const std::string value = option.substr(std::min(name.size() + 1, option.size()));
  if (name == "stream") {
    query.is_stream = true;
  } else if (name == "notify") {
    query.notify = true;
  } else if (name == "paused") {
    query.paused = true;
  } else if (name == "tick") {
    query.tick = pg::parse_duration(value, name);
  } else if (name == "keep") {
    query.keep = pg::parse_duration(value, name);
  } else if (name != option && pg::Overload::has_option(name)) {
    query.overload.push_back(option);
  } else if (name != option && pg::is_fixed_setting(name)) {
    query.settings.push_back(option);
  } else {
    throw pg::Error(ERRCODE_INVALID_PARAMETER_VALUE, fmt::format("continuous queries have no option \"{}\"", name));
  }
}

void check_registration(const pg::QueryEntry& query) {
  pg::Overload::of(query.overload);
  if (query.output == InvalidOid || query.tick == 0 || pg::call(get_rel_relkind, query.definition) != RELKIND_VIEW ||
      pg::call(get_rel_relkind, query.output) != RELKIND_RELATION ||
      pg::call(get_rel_persistence, query.output) == RELPERSISTENCE_TEMP ||
      pg::call(get_rel_persistence, query.definition) == RELPERSISTENCE_TEMP) {
    throw pg::Error(ERRCODE_INVALID_OBJECT_DEFINITION, "the trigger is not that of a continuous query")
        .hint("Use dsms.register_query().");
  }
  if (!owns(query.output) || pg::owner_of(query.output) != pg::owner_of(query.definition)) {
    throw pg::Error(ERRCODE_INSUFFICIENT_PRIVILEGE,
                    "must be owner of both the table and the view of a continuous query");
  }
}

void check_no_cycle(const pg::QueryEntry& query) {
  const uint64_t cycles = pg::system_sql(R"(
      WITH RECURSIVE under (relation) AS (
        SELECT unnest($2) UNION SELECT unnest(inputs) FROM under JOIN dsms.query_catalog ON output = relation)
      SELECT FROM under WHERE relation = $1)",
                                         {query.output, query.inputs});
  if (cycles == 0) return;
  throw pg::Error(ERRCODE_INVALID_RECURSION,
                  fmt::format("continuous query \"{}\" would read its own results", pg::name_of(query.output)));
}

// So that DROP TABLE takes the view too.
void tie_view_to_table(const pg::QueryEntry& query) {
  const ObjectAddress view{RelationRelationId, query.definition, 0};
  const ObjectAddress table{RelationRelationId, query.output, 0};
  pg::call(recordDependencyOn, &view, &table, DEPENDENCY_AUTO);
}

void drop_reader(const pg::QueryEntry& reader, Oid input, bool may_cascade) {
  if (!may_cascade) {
    throw pg::Error(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
                    fmt::format("cannot unregister query \"{}\" because query \"{}\" reads it", pg::name_of(input),
                                pg::name_of(reader.output)))
        .hint("Unregister that one first.");
  }
  pg::report(NOTICE,
             pg::Error(ERRCODE_SUCCESSFUL_COMPLETION, "drop cascades to view " + shown_name(reader.definition)));
  const ObjectAddress view{RelationRelationId, reader.definition, 0};
  pg::call(performDeletion, &view, DROP_CASCADE, 0);
  pg::call(CommandCounterIncrement);
}

}  // namespace

void write_registration(const pg::QueryEntry& query) {
  std::vector<std::string> options = query.settings;
  options.insert(options.end(), query.overload.begin(), query.overload.end());
  if (query.is_stream) options.emplace_back("stream");
  if (query.notify) options.emplace_back("notify");
  if (query.paused) options.emplace_back("paused");
  if (query.keep) options.push_back("keep=" + pg::duration_text(*query.keep));
  std::string arguments = pg::literal("tick=" + pg::duration_text(query.tick));
  for (const std::string& option : options) arguments += ", " + pg::literal(option);
  pg::user_sql(
      fmt::format("CREATE OR REPLACE TRIGGER {} AFTER DELETE ON {} "
                  "WHEN ({}::pg_catalog.regclass IS NULL) EXECUTE FUNCTION dsms.registration({})",
                  trigger_name(query.definition), pg::qualified_name(query.definition),
                  pg::literal(pg::qualified_name(query.output)), arguments));
}

void read_registration(const CreateTrigStmt& trigger, bool is_restore) {
  pg::QueryEntry query;
  query.definition = relation_of(trigger.relation);
  const std::vector<Oid> outputs = pg::system_oids(kRegisteredTables, {query.definition});
  if (outputs.size() == 1) query.output = outputs.front();
  // pg_upgrade brings the catalog's row along.
  if (IsBinaryUpgrade) return tie_view_to_table(query);
  for (const String* option : pg::Elements<String>(trigger.args)) set_option(query, option->sval);
  query.inputs = inputs_of(query.definition);
  check_registration(query);
  check_no_cycle(query);

  const std::optional<pg::QueryEntry> before = pg::find_query(query.output);
  pg::system_sql(kEnrol, {runtime::next_stamp(), query.output, query.definition, query.is_stream,
                          pg::AsInterval{query.tick}, query.settings, query.inputs, pg::interval_or_null(query.keep),
                          query.notify, query.paused, query.overload});
  if (before && before->definition == query.definition) return runtime::log_event(runtime::RecordKind::kCatalog);

  tie_view_to_table(query);
  if (!is_restore) return;
  check_output_table(query);
  runtime::begin_restore(query.output);
  runtime::log_event(runtime::RecordKind::kRegister, query.output);
}

void forget_dropped_queries(bool may_cascade) {
  std::vector<std::pair<Oid, Oid>> dropped;
  pg::system_sql(kForget, {},
                 [&](const pg::Row& row) { dropped.emplace_back(DatumGetObjectId(row[0]), DatumGetObjectId(row[1])); });
  bool has_cascaded = false;
  for (const auto& [output, definition] : dropped) {
    runtime::unfollow_tables(output);
    runtime::log_event(runtime::RecordKind::kCatalog);
    // A restore with --clean drops the triggers first, and expects to find all else.
    const bool has_view = pg::owner_of(definition) != InvalidOid;
    if (!has_view) release_output_table(output);
    for (const pg::QueryEntry& reader : pg::all_queries()) {
      if (std::ranges::count(reader.inputs, output) == 0 || pg::owner_of(reader.definition) == InvalidOid) continue;
      if (has_view) {
        runtime::log_event(runtime::RecordKind::kRegister, reader.output);
      } else {
        drop_reader(reader, output, may_cascade);
        has_cascaded = true;
      }
    }
  }
  if (has_cascaded) forget_dropped_queries(true);
}

void restart_readers_of_view(Oid view) {
  for (pg::QueryEntry& query : pg::all_queries()) {
    if (pg::system_sql(fmt::format("{} WHERE relation = $2", kUnderView), {query.definition, view}) == 0) continue;
    query.inputs = inputs_of(query.definition);
    check_no_cycle(query);
    check_output_table(query);
    pg::system_sql("UPDATE dsms.query_catalog SET inputs = $2 WHERE id = $1", {query.id, query.inputs});
    runtime::log_event(runtime::RecordKind::kRegister, query.output);
  }
}

void refresh_owners() {
  for (const pg::QueryEntry& query : pg::all_queries()) {
    const Oid owner = pg::owner_of(query.output);
    if (owner != InvalidOid && owner != pg::owner_of(query.definition)) {
      pg::call(ATExecChangeOwner, query.definition, owner, true, AccessExclusiveLock);
      pg::call(CommandCounterIncrement);
    }
  }
}

DSMS_FUNCTION(registration) {}

// The worker fires no statement triggers on a relation's table.
DSMS_FUNCTION(refuse_write) {
  if (!CALLED_AS_TRIGGER(call.info())) return;
  const Oid table = RelationGetRelid(reinterpret_cast<TriggerData*>(call.info()->context)->tg_relation);
  if (!pg::find_query(table)) return;
  throw pg::Error(ERRCODE_WRONG_OBJECT_TYPE,
                  fmt::format("cannot change table \"{}\", which a continuous query keeps current", pg::name_of(table)))
      .hint("Call dsms.unregister_query() to make it an ordinary table.");
}

}  // namespace dsms::api
