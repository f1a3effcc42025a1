// Declaring, dropping and listing the constraints of streams.
#include "cql/meaning/constraints.hpp"

#include <map>

#include "api/call.hpp"
#include "api/names.hpp"
#include "api/waiting.hpp"
#include "pg/sql.hpp"
#include "runtime/shared/control.hpp"

extern "C" {
#include <catalog/pg_constraint.h>
#include <catalog/pg_type_d.h>
#include <miscadmin.h>
#include <utils/acl.h>
#include <utils/builtins.h>
#include <utils/lsyscache.h>
#include <utils/typcache.h>
#include <utils/varlena.h>
}

namespace dsms::api {

namespace {

using ConstraintKind = engine::ExpiryRule::Kind;

std::vector<int> columns_named(Oid stream, const std::string& list) {
  List* names = NIL;
  if (!pg::call([&] { return SplitIdentifierString(pstrdup(list.c_str()), ',', &names); }) || names == NIL) {
    throw pg::Error(ERRCODE_SYNTAX_ERROR, fmt::format("invalid list of columns: \"{}\"", list))
        .hint("Write their names with commas between them.");
  }
  std::vector<int> columns;
  for (const char* name : pg::Elements<char>(names)) {
    const int column = pg::call(get_attnum, stream, name);
    if (column <= 0) {
      throw pg::Error(ERRCODE_UNDEFINED_COLUMN,
                      fmt::format("stream \"{}\" has no column \"{}\"", pg::name_of(stream), name));
    }
    if (std::ranges::count(columns, column) > 0)
      throw pg::Error(ERRCODE_DUPLICATE_COLUMN, fmt::format("column \"{}\" is listed twice", name));
    columns.push_back(column);
  }
  return columns;
}

// Leaves out those that have been dropped meanwhile.
std::vector<std::string> names_of_columns(Oid stream, const std::vector<int>& columns) {
  std::vector<std::string> names;
  for (const int column : columns) {
    if (const char* name = pg::call(get_attname, stream, column, true)) names.emplace_back(name);
  }
  return names;
}

void check_column_type(ConstraintKind kind, Oid stream, int column) {
  const Oid type = pg::call(getBaseType, pg::call(get_atttype, stream, column));
  constexpr std::array<Oid, 6> kOrdered{INT2OID, INT4OID, INT8OID, DATEOID, TIMESTAMPOID, TIMESTAMPTZOID};
  const bool is_ordered = kind == ConstraintKind::kOrdered;
  if (is_ordered ? std::ranges::count(kOrdered, type) > 0
                 : OidIsValid(pg::call(lookup_type_cache, type, TYPECACHE_EQ_OPR)->eq_opr))
    return;
  throw pg::Error(ERRCODE_DATATYPE_MISMATCH,
                  fmt::format("column \"{}\" of type {} cannot have this constraint",
                              pg::call(get_attname, stream, column, false), pg::call(format_type_be, type)))
      .hint(is_ordered ? "An ordered column is an integer, a date or a timestamp." : "Its type needs an equality.");
}

// The arguments that name the parent's columns.
std::string parent_arguments(const Call& call, Oid stream, const std::vector<int>& columns) {
  const std::string name = call.text("parent");
  const Oid parent = find_relation(name);
  if (!pg::is_stream(parent)) throw pg::Error(ERRCODE_WRONG_OBJECT_TYPE, fmt::format("\"{}\" is not a stream", name));
  if (pg::call(pg_class_aclcheck, parent, GetUserId(), ACL_REFERENCES) != ACLCHECK_OK) {
    throw pg::Error(ERRCODE_INSUFFICIENT_PRIVILEGE, fmt::format("permission denied for stream {}", pg::name_of(parent)))
        .hint("A foreign key needs the right REFERENCES.");
  }
  const std::vector<int> theirs = columns_named(parent, call.text("parent_columns"));
  const auto type_in = [](Oid relation) { return [=](int column) { return pg::call(get_atttype, relation, column); }; };
  if (!std::ranges::equal(columns, theirs, {}, type_in(stream), type_in(parent)))
    throw pg::Error(ERRCODE_INVALID_FOREIGN_KEY, "the two lists of columns differ in their length or their types");
  std::string arguments;
  for (const std::string& column : names_of_columns(parent, theirs))
    arguments += fmt::format(", (NULL::{}).{}", pg::qualified_name(parent), pg::quoted(column));
  return arguments;
}

void declare(Call& call, ConstraintKind kind, const char* suffix) {
  const Oid stream = owned_stream(call.text("stream"), AccessExclusiveLock).relation;
  const std::vector<int> columns =
      columns_named(stream, call.text(kind == ConstraintKind::kOrdered ? "column_name" : "columns"));
  if (kind == ConstraintKind::kOrdered && columns.size() > 1)
    throw pg::Error(ERRCODE_INVALID_PARAMETER_VALUE, "only one column can be declared ordered at a time");
  const int64_t within = kind == ConstraintKind::kKey ? 0 : call.integer("within");
  if (within < 0 || within > cql::kMostRowsWithin) {
    throw pg::Error(ERRCODE_INVALID_PARAMETER_VALUE,
                    fmt::format("argument \"within\" must be from 0 to {}", cql::kMostRowsWithin));
  }
  for (const int column : columns) check_column_type(kind, stream, column);
  const std::vector<std::string> names = names_of_columns(stream, columns);
  std::string arguments;
  for (const std::string& column : names) arguments += ", " + pg::quoted(column);
  if (kind == ConstraintKind::kReference) arguments += parent_arguments(call, stream, columns);

  const std::optional<std::string> given = call.optional_text("name");
  const std::string name = given ? pg::identifier_of(*given)
                                 : pg::call(ChooseConstraintName, pg::name_of(stream).c_str(), names[0].c_str(), suffix,
                                            pg::call(get_rel_namespace, stream), nullptr);
  pg::user_sql(fmt::format(
      "ALTER FOREIGN TABLE {} ADD CONSTRAINT {} CHECK (true OR dsms.declaration('{}', '{}', '{}'{})) NO INHERIT",
      pg::qualified_name(stream), pg::quoted(name), cql::name_of(kind), runtime::next_stamp(), within, arguments));
  call.set_result(name);
}

struct Checking {
  int64_t queries = 0;
  std::optional<uint64_t> violations;
};

// Queries that check the same rows find the same violations, so the counts are not added up.
std::map<int64_t, Checking> checking_by_constraint() {
  std::map<int64_t, Checking> all;
  for (const runtime::QueryStatus& query : current_status().queries) {
    std::set<int64_t> checked;
    for (const engine::OperatorStatistics& each : query.operators) {
      for (const auto [constraint, rows] : each.violations) {
        Checking& checking = all[constraint];
        checking.queries += checked.insert(constraint).second ? 1 : 0;
        checking.violations = std::max(checking.violations.value_or(0), rows);
      }
    }
  }
  return all;
}

}  // namespace

DSMS_FUNCTION(declare_key) { declare(call, ConstraintKind::kKey, "key"); }
DSMS_FUNCTION(declare_foreign_key) { declare(call, ConstraintKind::kReference, "fkey"); }
DSMS_FUNCTION(declare_ordered) { declare(call, ConstraintKind::kOrdered, "ordered"); }
DSMS_FUNCTION(declare_clustered) { declare(call, ConstraintKind::kClustered, "clustered"); }

DSMS_FUNCTION(drop_constraint) {
  const Oid stream = owned_stream(call.text("stream"), AccessExclusiveLock).relation;
  const std::string name = pg::identifier_of(call.text("name"));
  if (std::ranges::count(cql::constraints_of(stream), name, &plan::Constraint::name) == 0) {
    throw pg::Error(ERRCODE_UNDEFINED_OBJECT,
                    fmt::format("stream \"{}\" has no declared constraint \"{}\"", pg::name_of(stream), name));
  }
  pg::user_sql(fmt::format("ALTER FOREIGN TABLE {} DROP CONSTRAINT {}", pg::qualified_name(stream), pg::quoted(name)));
}

DSMS_FUNCTION(constraint_status) {
  call.begin_rows();
  std::map<int64_t, Checking> checking = checking_by_constraint();
  for (const pg::StreamEntry& stream : pg::all_streams()) {
    if (!may_see(stream.relation)) continue;
    for (const plan::Constraint& each : cql::constraints_of(stream.relation)) {
      const bool refers = each.kind == ConstraintKind::kReference;
      call.add_row({shown_name(stream.relation), each.name, cql::name_of(each.kind),
                    names_of_columns(stream.relation, each.columns),
                    each.kind == ConstraintKind::kKey ? std::nullopt : std::optional(each.within),
                    refers ? std::optional(shown_name(each.parent)) : std::nullopt,
                    refers ? std::optional(names_of_columns(each.parent, each.parent_columns)) : std::nullopt,
                    checking[each.id].queries, checking[each.id].violations});
    }
  }
}

}  // namespace dsms::api
