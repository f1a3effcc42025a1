// Making, listing and dropping hierarchies. Each is a view, so these are statements of plain DDL.
#include "api/hierarchies.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "api/call.hpp"
#include "api/names.hpp"
#include "engine/data/periods.hpp"
#include "pg/identity.hpp"
#include "pg/sql.hpp"

extern "C" {
#include <catalog/dependency.h>
#include <catalog/pg_class_d.h>
#include <catalog/pg_type_d.h>
#include <commands/defrem.h>
#include <parser/parse_oper.h>
#include <utils/builtins.h>
#include <utils/lsyscache.h>
}

namespace dsms::api {

namespace {

constexpr size_t kMostLevels = 30;

constexpr const char* kUniqueIndexes = R"(
  SELECT FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
  WHERE indrelid = $1 AND attname = $2 AND indisunique AND indisvalid AND indnkeyatts = 1 AND indpred IS NULL)";

// A restore with --clean drops the key first, and expects to find the table after the view has gone.
constexpr const char* kStrayPunctuations = R"(
  SELECT DISTINCT conrelid FROM pg_depend tie JOIN pg_constraint c ON tie.classid = c.tableoid AND tie.objid = c.oid
  WHERE tie.refclassid = 'pg_proc'::regclass AND tie.refobjid = 'dsms.hierarchy_of'::regproc
    AND conname = 'of_a_hierarchy' AND conrelid <> 0
      AND EXISTS (SELECT FROM pg_index WHERE indrelid = conrelid AND indisprimary)
      AND NOT EXISTS (SELECT FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND refobjid = conrelid
                      AND deptype = 'n' AND objid <> c.oid))";

cql::Column column_named(Oid relation, const std::string& text) {
  const std::string name = pg::identifier_of(text);
  const std::vector<cql::Column> columns = cql::columns_of_relation(relation);
  const auto found = std::ranges::find(columns, name, &cql::Column::name);
  if (found != columns.end()) return *found;
  throw pg::Error(ERRCODE_UNDEFINED_COLUMN,
                  fmt::format("column \"{}\" of relation \"{}\" does not exist", name, pg::name_of(relation)));
}

Oid stream_to_tie(const std::string& name) {
  const Oid relation = owned_relation(name, ShareUpdateExclusiveLock);
  if (cql::is_named_stream(relation)) return relation;
  throw pg::Error(ERRCODE_WRONG_OBJECT_TYPE, fmt::format("\"{}\" is not a stream", pg::name_of(relation)));
}

std::string tie_of(const cql::Hierarchy& hierarchy) {
  return fmt::format("dsms.hierarchy_of({}{})", cql::null_field_of(hierarchy.stream, hierarchy.column.name),
                     hierarchy.lateness ? ", " + pg::literal(pg::duration_text(*hierarchy.lateness)) : "");
}

void create_for_time(const NewName& name, const cql::Hierarchy& hierarchy) {
  if (hierarchy.column.type != TIMESTAMPTZOID) {
    throw pg::Error(ERRCODE_DATATYPE_MISMATCH, "a hierarchy of time needs a column of type timestamptz")
        .hint("For any other hierarchy, give source and levels in place of lateness.");
  }
  for (const cql::Hierarchy& other : cql::hierarchies_of(hierarchy.stream)) {
    if (!other.lateness) continue;
    throw pg::Error(ERRCODE_DUPLICATE_OBJECT, fmt::format("stream \"{}\" already has the hierarchy of time \"{}\"",
                                                          pg::name_of(hierarchy.stream), pg::name_of(other.view)));
  }
  pg::user_sql(fmt::format("CREATE VIEW {} AS SELECT WHERE {}", name.qualified(), tie_of(hierarchy)));
}

void read_levels(const Call& call, cql::Hierarchy& hierarchy) {
  const std::vector<std::string> levels = call.texts("levels");
  if (levels.empty() || levels.size() > kMostLevels) {
    throw pg::Error(ERRCODE_INVALID_PARAMETER_VALUE, fmt::format("a hierarchy has from 1 to {} levels", kMostLevels))
        .hint("List columns of the source, from the finest, as in levels => '{sensor, room, floor}'.");
  }
  for (const std::string& level : levels) {
    // Each hierarchy ends with it anyway.
    if (&level == &levels.back() && levels.size() > 1 && pg::identifier_of(level) == cql::kTopLevel) break;
    const cql::Column& column = hierarchy.levels.emplace_back(column_named(hierarchy.source, level));
    // As for GROUP BY.
    pg::call(get_sort_group_operators, column.type, false, true, false, nullptr, nullptr, nullptr, nullptr);
    const std::string& name = column.name;
    if (name != cql::kTopLevel && name != "done_before" && name != "since") continue;
    throw pg::Error(ERRCODE_RESERVED_NAME, fmt::format("a level cannot be named \"{}\"", name))
        .hint("Rename the column in a view, and make that the source.");
  }
}

// Otherwise a reading would count twice.
void require_one_row_each(const cql::Hierarchy& hierarchy) {
  const std::string& finest = hierarchy.levels[0].name;
  const bool is_view = pg::call(get_rel_relkind, hierarchy.source) == RELKIND_VIEW;
  if (is_view
          ? pg::user_sql(fmt::format("SELECT FROM {0} WHERE {1} IS NOT NULL GROUP BY {1} HAVING count(*) > 1 LIMIT 1",
                                     pg::qualified_name(hierarchy.source), pg::quoted(finest))) == 0
          : pg::system_sql(kUniqueIndexes, {hierarchy.source, finest}) > 0) {
    return;
  }
  throw pg::Error(ERRCODE_INVALID_TABLE_DEFINITION,
                  fmt::format("level \"{}\" is not a key of \"{}\"", finest, pg::name_of(hierarchy.source)))
      .hint(is_view ? "List the finest level first. Each of its members must have one row."
                    : "List the finest level first, and make it the primary key or unique.");
}

void require_same_kind(const cql::Hierarchy& hierarchy) {
  const auto category = [](Oid type) {
    char kind = 0;
    bool is_preferred = false;
    pg::call(get_type_category_preferred, type, &kind, &is_preferred);
    return kind;
  };
  const auto& [name, type] = hierarchy.levels[0];
  const char kind = category(type);
  const bool has_casts = kind == TYPCATEGORY_NUMERIC || kind == TYPCATEGORY_STRING || kind == TYPCATEGORY_NETWORK;
  if (has_casts ? kind == category(hierarchy.column.type)
                : pg::call(getBaseType, type) == pg::call(getBaseType, hierarchy.column.type)) {
    return;
  }
  throw pg::Error(ERRCODE_DATATYPE_MISMATCH, fmt::format("level \"{}\" is of type {}, but column \"{}\" is of type {}",
                                                         name, pg::call(format_type_be, type), hierarchy.column.name,
                                                         pg::call(format_type_be, hierarchy.column.type)))
      .hint("List the finest level first.");
}

void create_over_table(const NewName& name, const cql::Hierarchy& hierarchy) {
  require_same_kind(hierarchy);
  require_one_row_each(hierarchy);
  NewName table = name;
  table.name = pg::call(ChooseRelationName, name.name.c_str(), nullptr, "punctuations", name.schema, false);
  pg::user_sql(
      fmt::format("CREATE TABLE {} (member {}, done_before timestamptz, since timestamptz NOT NULL, "
                  "PRIMARY KEY (member, done_before), CONSTRAINT of_a_hierarchy CHECK (dsms.hierarchy_of(member)))",
                  table.qualified(), cql::type_name(hierarchy.levels[0].type)));
  std::vector<std::string> levels;
  std::vector<std::string> punctuation;
  for (const cql::Column& level : hierarchy.levels) {
    levels.push_back(pg::quoted(level.name));
    punctuation.push_back(punctuation.empty() ? "member" : "NULL::" + cql::type_name(level.type));
  }
  pg::user_sql(fmt::format(
      "CREATE VIEW {} AS SELECT {}, NULL::timestamptz AS done_before, NULL::timestamptz AS since FROM {} WHERE {} "
      "UNION ALL SELECT {}, done_before, since FROM {}",
      name.qualified(), fmt::join(levels, ", "), pg::qualified_name(hierarchy.source), tie_of(hierarchy),
      fmt::join(punctuation, ", "), table.qualified()));
  // Making a view does not check the right to read its source.
  pg::user_sql(fmt::format("SELECT FROM {} LIMIT 0", name.qualified()));
}

}  // namespace

cql::Hierarchy hierarchy_at(Oid view, const std::string& name) {
  if (!OidIsValid(view))
    throw pg::Error(ERRCODE_UNDEFINED_OBJECT, fmt::format("hierarchy \"{}\" does not exist", name));
  if (const std::optional<cql::Hierarchy> hierarchy = cql::find_hierarchy(view)) return *hierarchy;
  throw pg::Error(ERRCODE_WRONG_OBJECT_TYPE, fmt::format("\"{}\" is not a hierarchy", pg::name_of(view)));
}

void drop_stray_punctuations() {
  for (const Oid table : pg::system_oids(kStrayPunctuations)) {
    if (!owns(table)) continue;
    const ObjectAddress address{RelationRelationId, table, 0};
    pg::call(performDeletion, &address, DROP_RESTRICT, 0);
  }
}

DSMS_FUNCTION(create_hierarchy) {
  const NewName name(call.text("name"));
  cql::Hierarchy hierarchy;
  hierarchy.stream = stream_to_tie(call.text("stream"));
  hierarchy.column = column_named(hierarchy.stream, call.text("column_name"));
  hierarchy.lateness = call.optional_duration("lateness");
  const std::optional<std::string> source = call.optional_text("source");
  if (hierarchy.lateness ? source || !call.texts("levels").empty() : !source) {
    throw pg::Error(ERRCODE_INVALID_PARAMETER_VALUE, "a hierarchy needs either source and levels, or lateness")
        .hint("Lateness is for a hierarchy of time.");
  }
  if (hierarchy.lateness) return create_for_time(name, hierarchy);
  hierarchy.source = find_relation(*source);
  if (!OidIsValid(hierarchy.source)) {
    throw pg::Error(ERRCODE_UNDEFINED_TABLE, fmt::format("relation \"{}\" does not exist", *source));
  }
  const char kind = pg::call(get_rel_relkind, hierarchy.source);
  if ((kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE && kind != RELKIND_VIEW) ||
      pg::call(get_rel_persistence, hierarchy.source) == RELPERSISTENCE_TEMP) {
    throw pg::Error(ERRCODE_WRONG_OBJECT_TYPE, "the source of a hierarchy must be a lasting table or view");
  }
  read_levels(call, hierarchy);
  create_over_table(name, hierarchy);
}

DSMS_FUNCTION(drop_hierarchy) {
  const std::string name = call.text("name");
  const cql::Hierarchy hierarchy = hierarchy_at(owned_relation(name, AccessExclusiveLock), name);
  pg::drop_relation("VIEW", hierarchy.view, call.flag("cascade"));
  if (OidIsValid(pg::owner_of(hierarchy.punctuations))) {
    pg::drop_relation("TABLE", hierarchy.punctuations, call.flag("cascade"));
  }
}

DSMS_FUNCTION(hierarchy_status) {
  call.begin_rows();
  const auto name_if_any = [](Oid table) {
    return OidIsValid(table) ? std::optional(shown_name(table)) : std::nullopt;
  };
  for (const cql::Hierarchy& hierarchy : cql::all_hierarchies()) {
    if (!may_see(hierarchy.view)) continue;
    std::vector<std::string> levels(hierarchy.levels.size() + 1, cql::kTopLevel);
    std::ranges::transform(hierarchy.levels, levels.begin(), &cql::Column::name);
    if (hierarchy.lateness) levels.assign(engine::kTimeUnits.begin(), engine::kTimeUnits.end());
    call.add_row({shown_name(hierarchy.view), shown_name(hierarchy.stream), hierarchy.column.name,
                  name_if_any(hierarchy.source), levels, pg::interval_or_null(hierarchy.lateness),
                  pg::Value(REGROLEOID, ObjectIdGetDatum(pg::owner_of(hierarchy.view)))});
  }
}

}  // namespace dsms::api
