#include "api/output_tables.hpp"

#include "pg/guard.hpp"
#include "pg/sql.hpp"

extern "C" {
#include <access/xact.h>
#include <catalog/dependency.h>
#include <catalog/pg_inherits.h>
#include <catalog/pg_trigger_d.h>
}

namespace dsms::api {

namespace {

struct Column {
  int number;
  std::string name;  // quoted
  std::string type;  // with its collation

  std::string declaration() const { return name + " " + type; }
};

std::vector<Column> columns_of(Oid relation) {
  std::vector<Column> columns;
  pg::system_sql(R"(
      SELECT attnum::int, quote_ident(attname),
             format_type(atttypid, atttypmod) || coalesce(' COLLATE ' || nullif(attcollation, typcollation)::regcollation, '')
      FROM pg_attribute JOIN pg_type t ON t.oid = atttypid WHERE attrelid = $1 AND attnum > 0 ORDER BY attnum)",
                 {relation}, [&](const pg::Row& row) {
                   columns.push_back({DatumGetInt32(row[0]), pg::text_of(row[1]), pg::text_of(row[2])});
                 });
  return columns;
}

std::vector<Column> result_columns(Oid definition, bool is_stream) {
  std::vector<Column> columns = columns_of(definition);
  if (is_stream) columns.insert(columns.begin(), {0, "instant", "timestamp with time zone"});
  return columns;
}

pg::Error changed_column(const std::string& message) {
  return pg::Error(ERRCODE_INVALID_TABLE_DEFINITION, message)
      .hint("A new definition can only add columns at the end. For other changes, drop the table first.");
}

}  // namespace

Oid create_output_table(const NewName& name, const pg::QueryEntry& query) {
  std::string list;
  for (const Column& column : result_columns(query.definition, query.is_stream)) {
    list += (list.empty() ? "" : ", ") + column.declaration();
  }
  const std::string table = name.qualified();
  pg::user_sql(fmt::format("CREATE TABLE {} ({})", table, list));
  // A published table that has no identity refuses deletes.
  pg::user_sql(fmt::format("ALTER TABLE {} REPLICA IDENTITY FULL", table));
  if (query.is_stream) {
    pg::user_sql(fmt::format("CREATE INDEX ON {} (instant) WITH (fillfactor = 100)", table));
  } else {
    pg::user_sql(
        fmt::format("CREATE TRIGGER dsms_refuse_write BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON {} "
                    "EXECUTE FUNCTION dsms.refuse_write()",
                    table));
    pg::user_sql(fmt::format("ALTER TABLE {} ENABLE ALWAYS TRIGGER dsms_refuse_write", table));
  }
  return name.holder();
}

void extend_output_table(const pg::QueryEntry& query, Oid old_definition) {
  const std::vector<Column> before = result_columns(old_definition, query.is_stream);
  const std::vector<Column> after = result_columns(query.definition, query.is_stream);
  for (size_t i = 0; i < before.size(); ++i) {
    if (i == after.size()) throw changed_column(fmt::format("cannot drop column {} of a query", before[i].name));
    if (before[i].declaration() == after[i].declaration()) continue;
    throw changed_column(fmt::format("cannot change column \"{}\" of a query to \"{}\"", before[i].declaration(),
                                     after[i].declaration()));
  }
  std::string additions;
  for (size_t i = before.size(); i < after.size(); ++i) additions += ", ADD " + after[i].declaration();
  if (additions.empty()) return;
  if (columns_of(query.output).size() != before.size()) {
    throw pg::Error(ERRCODE_INVALID_TABLE_DEFINITION,
                    "cannot add columns to a query whose table has columns of its own");
  }
  pg::user_sql(fmt::format("ALTER TABLE {} {}", pg::qualified_name(query.output), additions.substr(2)));
}

void check_output_table(const pg::QueryEntry& query) {
  if (!query.is_stream && pg::call(has_superclass, query.output)) {
    throw pg::Error(ERRCODE_WRONG_OBJECT_TYPE,
                    fmt::format("table \"{}\", which a continuous query keeps current, cannot have a parent",
                                pg::name_of(query.output)))
        .detail("Writes to the parent would change it.");
  }
  const std::vector<Column> needed = result_columns(query.definition, query.is_stream);
  const std::vector<Column> present = columns_of(query.output);
  for (size_t i = 0; i < needed.size(); ++i) {
    if (i < present.size() && present[i].number == static_cast<int>(i + 1) && present[i].type == needed[i].type)
      continue;
    throw pg::Error(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
                    fmt::format("continuous query \"{}\" needs column {} of its table to be \"{}\"",
                                pg::name_of(query.output), i + 1, needed[i].declaration()))
        .hint("Call dsms.unregister_query() to make it an ordinary table.");
  }
}

void release_output_table(Oid table) {
  for (const Oid id : pg::system_oids(
           "SELECT oid FROM pg_trigger WHERE tgrelid = $1 AND tgfoid = 'dsms.refuse_write'::regproc", {table})) {
    const ObjectAddress trigger{TriggerRelationId, id, 0};
    pg::call(performDeletion, &trigger, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
    pg::call(CommandCounterIncrement);
  }
}

}  // namespace dsms::api
