#include "pg/catalog.hpp"

#include <array>
#include <span>

#include "pg/guard.hpp"
#include "pg/sql.hpp"
#include "pg/sql_version.hpp"

extern "C" {
#include <access/reloptions.h>
#include <catalog/namespace.h>
#include <catalog/pg_class_d.h>
#include <catalog/pg_type_d.h>
#include <commands/defrem.h>
#include <commands/extension.h>
#include <foreign/fdwapi.h>
#include <foreign/foreign.h>
#include <parser/parse_func.h>
#include <utils/builtins.h>
#include <utils/lsyscache.h>
}

namespace dsms::pg {

namespace {

constexpr std::array kKindNames = {"arrival_time", "event_time", "packets"};
constexpr std::array kOnLateNames = {"error", "set_aside", "admit"};
constexpr std::array kBooleanNames = {"false", "true"};
constexpr const char* kStreams = R"(
  SELECT ftrelid, ftoptions, attnum::int
  FROM pg_foreign_table JOIN pg_foreign_server s ON s.oid = ftserver
    JOIN pg_attribute ON attrelid = ftrelid AND 'time_column=' || attname = ANY (ftoptions)
  WHERE srvname = $1)";

template <typename T>
T choice(std::string_view option, const std::string& value, std::span<const char* const> choices) {
  std::string names;
  for (size_t i = 0; i < choices.size(); ++i) {
    if (pg_strcasecmp(choices[i], value.c_str()) == 0) return static_cast<T>(i);
    names += fmt::format("{}'{}'", i == 0 ? "" : ", ", choices[i]);
  }
  throw Error(ERRCODE_INVALID_PARAMETER_VALUE, fmt::format("invalid value for {}: \"{}\"", option, value))
      .hint(fmt::format("Use one of {}.", names));
}

int find_time_column(Oid relation, const std::string& name) {
  if (name.empty()) {
    throw Error(ERRCODE_FDW_OPTION_NAME_NOT_FOUND,
                fmt::format("stream \"{}\" needs the option time_column", name_of(relation)))
        .hint("Make streams with dsms.create_stream().");
  }
  const AttrNumber column = call(get_attnum, relation, name.c_str());
  if (column <= 0) {
    throw Error(ERRCODE_UNDEFINED_COLUMN,
                fmt::format("stream \"{}\" needs its time column \"{}\"", name_of(relation), name));
  }
  const Oid type = call(get_atttype, relation, column);
  if (call(getBaseType, type) == TIMESTAMPTZOID) return column;
  throw Error(ERRCODE_DATATYPE_MISMATCH, fmt::format("time column \"{}\" of stream \"{}\" cannot have type {}", name,
                                                     name_of(relation), call(format_type_be, type)))
      .hint("Declare it as timestamptz.");
}

StreamEntry stream_with(Oid relation, const List* options) {
  StreamEntry stream;
  stream.relation = relation;
  for (DefElem* option : Elements<DefElem>(options)) stream.set_option(option->defname, call(defGetString, option));
  return stream;
}

std::vector<QueryEntry> read_queries(const std::string& condition, const std::vector<Value>& arguments,
                                     SnapshotData* snapshot) {
  std::vector<QueryEntry> queries;
  const auto read = [&](const Row& row) {
    QueryEntry& query = queries.emplace_back();
    query.id = DatumGetInt64(row[0]);
    query.output = DatumGetObjectId(row[1]);
    query.definition = DatumGetObjectId(row[2]);
    query.is_stream = DatumGetBool(row[3]);
    query.tick = duration_of(row[4], "tick");
    for (const Datum setting : elements_of(row[5])) query.settings.push_back(text_of(setting));
    for (const Datum input : elements_of(row[6])) query.inputs.push_back(DatumGetObjectId(input));
    if (!row.is_null(7)) query.keep = duration_of(row[7], "keep");
    query.notify = DatumGetBool(row[8]);
    query.paused = DatumGetBool(row[9]);
    for (const Datum option : elements_of(row[10])) query.overload.push_back(text_of(option));
  };
  system_sql(
      "SELECT id, output, definition, is_stream, tick, settings, inputs, keep, notify, paused, overload "
      "FROM dsms.query_catalog " +
          condition,
      arguments, read, snapshot);
  return queries;
}

}  // namespace

const char* name_of(StreamKind kind) { return kKindNames.at(static_cast<size_t>(kind)); }
const char* name_of(OnLate on_late) { return kOnLateNames.at(static_cast<size_t>(on_late)); }

void StreamEntry::set_option(std::string_view name, const std::string& value) {
  if (name == "kind") {
    kind = choice<StreamKind>(name, value, kKindNames);
  } else if (name == "time_column") {
    time_column_name = value;
  } else if (name == "on_late") {
    on_late = choice<OnLate>(name, value, kOnLateNames);
  } else if (name == "durable") {
    durable = choice<bool>(name, value, kBooleanNames);
  } else if (name == "lateness") {
    lateness = parse_duration(value, name);
  } else if (name == "idle_timeout") {
    idle_timeout = parse_duration(value, name);
  } else if (name == "max_lead") {
    max_lead = parse_duration(value, name);
  } else if (name == "archive") {
    archive = parse_duration(value, name);
  } else {
    throw Error(ERRCODE_FDW_INVALID_OPTION_NAME, fmt::format("streams have no option \"{}\"", name));
  }
}

bool is_installed() {
  const Oid extension = call(get_extension_oid, "stream_dsms", true);
  return extension != InvalidOid && !(creating_extension && CurrentExtensionObject == extension);
}

Oid system_table(const char* name) {
  check_version();
  const Oid table = call(get_relname_relid, name, call(get_namespace_oid, "dsms", false));
  if (table == InvalidOid) throw Error(ERRCODE_UNDEFINED_TABLE, fmt::format("table dsms.{} is missing", name));
  return table;
}

std::string_view own_function_name(Oid function) {
  if (function < FirstNormalObjectId) return "";
  return call(
      [&] { return get_func_namespace(function) == get_namespace_oid("dsms", false) ? get_func_name(function) : ""; });
}

Oid own_function(const char* name) {
  return call([&] {
    return LookupFuncName(lappend(lappend(NIL, makeString(pstrdup("dsms"))), makeString(pstrdup(name))), -1, nullptr,
                          false);
  });
}

bool is_stream(Oid relation) {
  return call(get_rel_relkind, relation) == RELKIND_FOREIGN_TABLE &&
         call(GetForeignServerIdByRelId, relation) == call(get_foreign_server_oid, kStreamServer, true);
}

std::optional<StreamEntry> find_stream(Oid relation) {
  if (!is_stream(relation)) return std::nullopt;
  check_version();
  StreamEntry stream = stream_with(relation, call(GetForeignTable, relation)->options);
  stream.time_column = find_time_column(relation, stream.time_column_name);
  return stream;
}

bool has_streams() { return system_sql(fmt::format("{} LIMIT 1", kStreams), {kStreamServer}) > 0; }

// In one statement, since no lock keeps the streams from changing.
std::vector<StreamEntry> all_streams() {
  std::vector<StreamEntry> streams;
  system_sql(fmt::format("{} ORDER BY 1", kStreams), {kStreamServer}, [&](const Row& row) {
    streams.push_back(stream_with(DatumGetObjectId(row[0]), call(untransformRelOptions, row[1])));
    streams.back().time_column = DatumGetInt32(row[2]);
  });
  return streams;
}

std::optional<QueryEntry> find_query(Oid output) {
  std::vector<QueryEntry> found = read_queries("WHERE output = $1", {output}, nullptr);
  return found.empty() ? std::nullopt : std::optional(std::move(found.front()));
}

bool has_queries() { return system_sql("SELECT FROM dsms.query_catalog LIMIT 1") > 0; }

std::vector<QueryEntry> all_queries(SnapshotData* snapshot) { return read_queries("ORDER BY id", {}, snapshot); }

std::vector<CaptureEntry> all_captures(SnapshotData* snapshot) {
  std::vector<CaptureEntry> captures;
  const auto read = [&](const Row& row) {
    captures.push_back(
        {DatumGetInt64(row[0]), DatumGetObjectId(row[1]), text_of(row[2]), text_of(row[3]), DatumGetBool(row[4])});
  };
  system_sql(
      "SELECT id, relation, name, coalesce(filter, ''), is_device FROM dsms.capture_catalog "
      "WHERE database = dsms.database_id() ORDER BY id",
      {}, read, snapshot);
  return captures;
}

}  // namespace dsms::pg
