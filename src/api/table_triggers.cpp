// Triggers on users' tables: one follows a table that queries read, and one feeds a stream with a table's new rows.
#include "api/table_triggers.hpp"

#include "api/call.hpp"
#include "api/names.hpp"
#include "pg/identity.hpp"
#include "pg/sql.hpp"
#include "runtime/input/following.hpp"

extern "C" {
#include <access/htup_details.h>
#include <commands/trigger.h>
#include <executor/spi.h>
#include <utils/lsyscache.h>
#include <utils/rel.h>
}

namespace dsms::api {

namespace {

const TriggerData& trigger_of(const Call& call) {
  if (CALLED_AS_TRIGGER(call.info())) return *reinterpret_cast<TriggerData*>(call.info()->context);
  throw pg::Error(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED, "the function can only be called by a trigger");
}

// The stream's columns that the table has too.
std::string shared_columns(Oid stream, Oid table) {
  std::string list;
  const auto add = [&](const pg::Row& row) {
    // A trigger sees it as NULL.
    if (DatumGetBool(row[1])) {
      throw pg::Error(ERRCODE_FEATURE_NOT_SUPPORTED,
                      fmt::format("virtual generated column {} cannot feed a stream", pg::text_of(row[0])))
          .hint("Declare it STORED.");
    }
    list += (list.empty() ? "" : ", ") + pg::text_of(row[0]);
  };
  pg::system_sql(R"(
      SELECT quote_ident(attname), t.attgenerated = 'v' FROM pg_attribute s JOIN pg_attribute t USING (attname)
      WHERE s.attrelid = $1 AND t.attrelid = $2 AND s.attnum > 0 AND NOT s.attisdropped AND s.attgenerated = ''
      ORDER BY s.attnum)",
                 {stream, table}, add);
  if (!list.empty()) return list;
  throw pg::Error(ERRCODE_UNDEFINED_COLUMN, fmt::format("table \"{}\" and stream \"{}\" have no column name in common",
                                                        pg::name_of(table), pg::name_of(stream)));
}

std::string insert_statement(Oid stream, Oid table, const std::string& source) {
  return fmt::format("INSERT INTO {0} ({1}) SELECT {1} FROM {2}", pg::qualified_name(stream),
                     shared_columns(stream, table), source);
}

// It lasts as long as the statement that fires the trigger.
SPIPlanPtr feeding_plan(FmgrInfo* function, const TriggerData& trigger) {
  if (function->fn_extra != nullptr) return static_cast<SPIPlanPtr>(function->fn_extra);
  const Oid stream = trigger.tg_trigger->tgconstrrelid;
  const std::string statement =
      insert_statement(stream, RelationGetRelid(trigger.tg_relation), "(SELECT ($1).*) new_row");
  return pg::call([&] {
    Oid row_type = trigger.tg_relation->rd_rel->reltype;
    SPIPlanPtr plan = SPI_prepare(statement.c_str(), 1, &row_type);
    SPI_keepplan(plan);
    auto* release =
        static_cast<MemoryContextCallback*>(MemoryContextAlloc(function->fn_mcxt, sizeof(MemoryContextCallback)));
    *release = {[](void* kept) { SPI_freeplan(static_cast<SPIPlanPtr>(kept)); }, plan, nullptr};
    MemoryContextRegisterResetCallback(function->fn_mcxt, release);
    function->fn_extra = plan;
    return plan;
  });
}

std::vector<std::string> feeding_triggers(Oid stream, Oid table) {
  std::vector<std::string> names;
  pg::system_sql(
      "SELECT quote_ident(tgname) FROM pg_trigger WHERE tgconstrrelid = $1 AND tgrelid = $2 AND tgfoid = "
      "'dsms.feed_row'::regproc",
      {stream, table}, [&](const pg::Row& row) { names.push_back(pg::text_of(row[0])); });
  return names;
}

}  // namespace

void check_may_feed(Oid table) {
  if (owns(table)) return;
  throw pg::Error(ERRCODE_INSUFFICIENT_PRIVILEGE,
                  fmt::format("must be owner of table {} to have it feed a stream", pg::name_of(table)));
}

DSMS_FUNCTION(log_table_change) {
  // Users could otherwise pass off their own table's rows as another's.
  if (trigger_of(call).tg_trigger->tgisinternal) runtime::log_triggered_change(trigger_of(call));
}

// As the table's owner, so that its writers need no right to the stream.
DSMS_FUNCTION(feed_row) {
  const TriggerData& trigger = trigger_of(call);
  if (!TRIGGER_FIRED_FOR_ROW(trigger.tg_event) || !pg::is_stream(trigger.tg_trigger->tgconstrrelid)) return;
  pg::run_as(trigger.tg_relation->rd_rel->relowner, {"search_path=pg_catalog, pg_temp"}, [&] {
    pg::call(SPI_connect);
    SPIPlanPtr plan = feeding_plan(call.info()->flinfo, trigger);
    pg::call([&] {
      Datum row = heap_copy_tuple_as_datum(trigger.tg_trigtuple, RelationGetDescr(trigger.tg_relation));
      SPI_execute_plan(plan, &row, nullptr, false, 0);
      SPI_finish();
    });
  });
}

// A constraint trigger can name a second relation, and follows it through renames, drops and dumps.
DSMS_FUNCTION(start_feed) {
  const Oid stream = owned_stream(call.text("stream"), AccessShareLock).relation;
  const Oid table = owned_relation(call.text("source"), ShareRowExclusiveLock);
  if (!feeding_triggers(stream, table).empty()) {
    throw pg::Error(ERRCODE_DUPLICATE_OBJECT,
                    fmt::format("table \"{}\" already feeds stream \"{}\"", pg::name_of(table), pg::name_of(stream)));
  }
  // Finds a column whose type does not fit before any writer does.
  pg::user_sql(insert_statement(stream, table, pg::qualified_name(table)) + " LIMIT 0");
  const std::string trigger = pg::quoted(fmt::format("dsms_feed_{}", stream));
  pg::user_sql(fmt::format(
      "CREATE CONSTRAINT TRIGGER {} AFTER INSERT ON {} FROM {} FOR EACH ROW EXECUTE FUNCTION dsms.feed_row()", trigger,
      pg::qualified_name(table), pg::qualified_name(stream)));
  pg::user_sql(fmt::format("ALTER TABLE {} ENABLE ALWAYS TRIGGER {}", pg::qualified_name(table), trigger));
}

DSMS_FUNCTION(stop_feed) {
  const Oid stream = owned_stream(call.text("stream"), AccessShareLock).relation;
  const Oid table = owned_relation(call.text("source"), AccessExclusiveLock);
  const std::vector<std::string> triggers = feeding_triggers(stream, table);
  if (triggers.empty()) {
    throw pg::Error(ERRCODE_UNDEFINED_OBJECT,
                    fmt::format("table \"{}\" does not feed stream \"{}\"", pg::name_of(table), pg::name_of(stream)));
  }
  for (const std::string& trigger : triggers)
    pg::user_sql(fmt::format("DROP TRIGGER {} ON {}", trigger, pg::qualified_name(table)));
}

}  // namespace dsms::api
