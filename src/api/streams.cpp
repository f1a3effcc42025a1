// Making, changing and dropping streams. A stream is a foreign table, so each of these is a statement of plain DDL.
#include <map>

#include "api/call.hpp"
#include "api/names.hpp"
#include "api/waiting.hpp"
#include "capture_worker/decode/columns.hpp"
#include "pg/sql.hpp"

extern "C" {
#include <commands/defrem.h>
#include <foreign/foreign.h>
#include <parser/parser.h>
}

namespace dsms::api {

namespace {

using Options = std::map<std::string, std::string>;

constexpr const char* kArrivalColumn = "ts";

Options given_options(const Call& call) {
  Options options;
  for (const char* name : {"lateness", "idle_timeout", "max_lead", "archive"}) {
    if (const auto length = call.optional_duration(name)) options[name] = pg::duration_text(*length);
  }
  if (const auto on_late = call.optional_text("on_late")) options["on_late"] = *on_late;
  if (const auto durable = call.optional_flag("durable")) options["durable"] = *durable ? "true" : "false";
  return options;
}

// Runs a statement that has the user's column list after `head`, and makes its errors point into that list.
void with_cursor_in(const std::string& head, const std::string& columns, const std::function<void()>& body) {
  try {
    body();
  } catch (pg::Error& error) {
    const int position = std::max(error.data().cursorpos, error.data().internalpos);
    if (position == 0) throw;
    error.data().cursorpos = 0;
    error.data().context = nullptr;
    throw error.cursor(columns, std::clamp(position - pg::length_of(head), 1, pg::length_of(columns) + 1));
  }
}

// Refuses a text that is anything but a column list, and returns the names in it.
std::vector<std::string> column_names(const std::string& columns) {
  const std::string head = "CREATE FOREIGN TABLE s (";
  const List* statements = NIL;
  with_cursor_in(head, columns, [&] {
    statements = pg::call(raw_parser, (head + columns + "\n) SERVER s").c_str(), RAW_PARSE_DEFAULT);
  });
  const auto* create = reinterpret_cast<const CreateStmt*>(linitial_node(RawStmt, statements)->stmt);
  if (list_length(statements) != 1 || create->inhRelations != NIL) {
    throw pg::Error(ERRCODE_SYNTAX_ERROR, "argument \"columns\" must be a list of columns")
        .hint("Write it as in CREATE TABLE, without the parentheses.");
  }
  std::vector<std::string> names;
  for (const ColumnDef* column : pg::Elements<ColumnDef>(create->tableElts)) {
    if (IsA(column, ColumnDef)) names.emplace_back(column->colname);
  }
  return names;
}

void create(const NewName& name, const std::string& columns, const std::string& added_column, const Options& options) {
  std::string list;
  for (const auto& [option, value] : options) list += (list.empty() ? "" : ", ") + option + " " + pg::literal(value);
  const std::string head = fmt::format("CREATE FOREIGN TABLE {} (", name.qualified());
  with_cursor_in(head, columns, [&] {
    pg::user_sql(fmt::format("{}{}\n{}) SERVER {} OPTIONS ({})", head, columns, added_column, pg::kStreamServer, list));
  });
}

}  // namespace

DSMS_FUNCTION(create_stream) {
  const NewName name(call.text("name"));
  const std::string columns = call.text("columns");
  const std::vector<std::string> names = column_names(columns);
  Options options = given_options(call);
  if (const auto time_column = call.optional_text("time_column")) {
    options["kind"] = "event_time";
    options["time_column"] = pg::identifier_of(*time_column);
    return create(name, columns, "", options);
  }
  if (std::ranges::find(names, kArrivalColumn) != names.end()) {
    throw pg::Error(ERRCODE_DUPLICATE_COLUMN, "a stream with no time column gains a column \"ts\" of its own")
        .hint("Pass time_column => 'ts' if that column has the rows' time, or else rename it.");
  }
  options["kind"] = "arrival_time";
  options["time_column"] = kArrivalColumn;
  // Generated, so that INSERT and COPY neither expect it nor accept it.
  create(name, columns,
         fmt::format("{}{} timestamptz GENERATED ALWAYS AS (NULL) STORED", names.empty() ? "" : ", ", kArrivalColumn),
         options);
}

DSMS_FUNCTION(create_packet_stream) {
  std::string columns;
  for (const capture::PacketColumn& column : capture::packet_columns()) {
    columns +=
        fmt::format("{}{} {}", columns.empty() ? "" : ", ", pg::quoted(std::string(column.name)), column.sql_type);
  }
  Options options = given_options(call);
  options["kind"] = "packets";
  options["time_column"] = capture::packet_columns().front().name;
  options["on_late"] = "admit";
  create(NewName(call.text("name")), columns, "", options);
}

DSMS_FUNCTION(alter_stream) {
  const pg::StreamEntry entry = owned_stream(call.text("name"), AccessExclusiveLock);
  const Oid stream = entry.relation;
  const Options given = given_options(call);
  if (entry.kind == pg::StreamKind::kPackets && call.optional_text("on_late").value_or("admit") != "admit") {
    throw pg::Error(ERRCODE_FEATURE_NOT_SUPPORTED, "cannot change the on_late of a packet stream")
        .detail("Packets are admitted up to a minute late, and set aside beyond that.");
  }
  const std::vector<std::string> cleared = call.texts("clear");
  for (const std::string& option : cleared) {
    if (option == "idle_timeout" || option == "archive") continue;
    throw pg::Error(ERRCODE_INVALID_PARAMETER_VALUE, fmt::format("option \"{}\" cannot be cleared", option))
        .hint("Only idle_timeout and archive can.");
  }
  std::string changes;
  for (const DefElem* option : pg::Elements<DefElem>(pg::call(GetForeignTable, stream)->options)) {
    if (given.contains(option->defname) || std::ranges::find(cleared, option->defname) != cleared.end()) {
      changes += fmt::format(", DROP {}", option->defname);
    }
  }
  for (const auto& [option, value] : given) changes += fmt::format(", ADD {} {}", option, pg::literal(value));
  if (changes.empty()) return;
  // Rows that have been committed come under the old options.
  wait_for_status();
  pg::user_sql(fmt::format("ALTER FOREIGN TABLE {} OPTIONS ({})", pg::qualified_name(stream), changes.substr(2)));
}

DSMS_FUNCTION(drop_stream) {
  pg::drop_relation("FOREIGN TABLE", owned_stream(call.text("name"), AccessExclusiveLock).relation,
                    call.flag("cascade"));
}

}  // namespace dsms::api
