#include "api/stream_ddl.hpp"

#include "api/names.hpp"
#include "pg/guard.hpp"
#include "pg/sql.hpp"
#include "runtime/sources/packets.hpp"

extern "C" {
#include <catalog/pg_type_d.h>
#include <commands/defrem.h>
#include <foreign/foreign.h>
#include <utils/lsyscache.h>
}

namespace dsms::api {

namespace {

// Unlike pg::find_stream, it does not need the column to exist.
const char* time_column_of(Oid stream) {
  for (DefElem* option : pg::Elements<DefElem>(pg::call(GetForeignTable, stream)->options)) {
    if (strcmp(option->defname, "time_column") == 0) return pg::call(defGetString, option);
  }
  return "";
}

bool is_fixed(Oid stream, std::string_view option) {
  // Only `follow_rename` finds the column gone.
  return option == "kind" || (option == "time_column" && pg::call(get_attnum, stream, time_column_of(stream)) > 0);
}

void check_packet_columns(const pg::StreamEntry& stream) {
  int number = 0;
  bool is_intact = stream.time_column == 1;
  for (const Oid type : runtime::packet_types()) is_intact &= pg::call(get_atttype, stream.relation, ++number) == type;
  if (is_intact && pg::call(get_atttype, stream.relation, number + 1) == InvalidOid) return;
  throw pg::Error(ERRCODE_INVALID_TABLE_DEFINITION, "the columns of a packet stream are fixed")
      .hint("Compute other columns in a view, with dsms.create_view().");
}

// Otherwise it would take writers' values, and drop them.
void check_arrival_column(const pg::StreamEntry& stream) {
  if (pg::call(get_attgenerated, stream.relation, stream.time_column) != 0 &&
      pg::call(get_atttype, stream.relation, stream.time_column) == TIMESTAMPTZOID) {
    return;
  }
  throw pg::Error(
      ERRCODE_INVALID_TABLE_DEFINITION,
      fmt::format("column \"{}\" of stream \"{}\" is the time of arrival, and must be a generated timestamptz",
                  stream.time_column_name, pg::name_of(stream.relation)))
      .hint("For rows that bring their own time, give dsms.create_stream() a time_column.");
}

}  // namespace

void refuse_fixed_options(const AlterTableStmt& statement) {
  for (const AlterTableCmd* command : pg::Elements<AlterTableCmd>(statement.cmds)) {
    const Oid stream = command->subtype == AT_GenericOptions ? relation_of(statement.relation) : InvalidOid;
    if (stream == InvalidOid || !pg::is_stream(stream)) continue;
    for (const DefElem* option : pg::Elements<DefElem>(reinterpret_cast<List*>(command->def))) {
      if (!is_fixed(stream, option->defname)) continue;
      throw pg::Error(ERRCODE_FEATURE_NOT_SUPPORTED,
                      fmt::format("cannot change the {} of stream \"{}\"", option->defname, pg::name_of(stream)))
          .hint("Make a new stream.");
    }
  }
}

void check_stream(const pg::StreamEntry& stream) {
  if (stream.kind == pg::StreamKind::kPackets) check_packet_columns(stream);
  if (stream.kind == pg::StreamKind::kArrivalTime) check_arrival_column(stream);
}

void follow_rename(const RenameStmt& rename) {
  if (rename.renameType != OBJECT_COLUMN) return;
  const Oid relation = relation_of(rename.relation);
  if (!pg::is_stream(relation) || strcmp(time_column_of(relation), rename.subname) != 0) return;
  pg::user_sql(fmt::format("ALTER FOREIGN TABLE {} OPTIONS (SET time_column {})", pg::qualified_name(relation),
                           pg::literal(rename.newname)));
}

}  // namespace dsms::api
