#include "cql/definition.hpp"

#include <algorithm>
#include <set>

#include "cql/bind/binder.hpp"
#include "cql/meaning/inspect.hpp"
#include "cql/syntax/analyse.hpp"
#include "cql/syntax/rewrite.hpp"
#include "cql/tree/markers.hpp"
#include "pg/calendar.hpp"
#include "pg/identity.hpp"
#include "pg/values.hpp"

extern "C" {
#include <access/xact.h>
#include <catalog/pg_class.h>
#include <catalog/pg_type.h>
#include <commands/tablecmds.h>
#include <commands/view.h>
#include <miscadmin.h>
#include <nodes/makefuncs.h>
#include <nodes/nodeFuncs.h>
#include <utils/builtins.h>
#include <utils/lsyscache.h>
}

namespace dsms::cql {

namespace {

// Where a column of an operator's or a set operation's result was written.
int column_location(const Query* query, const TargetEntry* column) {
  const auto* var = DSMS_NODE_IF(Var, column->expr);
  if (var == nullptr || (operator_of(query) == Marker::kNone && query->setOperations == nullptr)) {
    return location_of(column->expr);
  }
  const Query* inner = range_entry(query, var->varno)->subquery;
  if (inner == nullptr || var->varattno <= 0) return var->location;
  return column_location(inner, output_columns(inner).at(var->varattno - 1));
}

void check_columns(const Query* query, const Origin& origin, bool after_instant) {
  std::set<std::string_view> names;
  for (const TargetEntry* column : output_columns(query)) {
    const auto refuse = [&](int sqlstate, const std::string& fault, const char* hint) {
      throw origin.at(column_location(query, column),
                      pg::Error(sqlstate, fmt::format("column \"{}\" {}", column->resname, fault)).hint(hint));
    };
    if (!names.insert(column->resname).second) {
      refuse(ERRCODE_DUPLICATE_COLUMN, "is in the select list more than once", "Give it another name with AS.");
    }
    if (after_instant && strcmp(column->resname, kInstantColumn) == 0) {
      refuse(ERRCODE_DUPLICATE_COLUMN, "is already the first column of the query's table",
             "Give it another name with AS, or leave it out.");
    }
    const Oid type = pg::call(exprType, as_node(column->expr));
    if (pg::call(get_typtype, type) == TYPTYPE_PSEUDO) {
      refuse(ERRCODE_INVALID_TABLE_DEFINITION, fmt::format("has pseudo-type {}", pg::call(format_type_be, type)),
             "Cast it to a type that a table can hold.");
    }
    if (pg::call(type_is_collatable, type) && !OidIsValid(pg::call(exprCollation, as_node(column->expr)))) {
      refuse(ERRCODE_INDETERMINATE_COLLATION, "has no collation that can be derived", "Choose one with COLLATE.");
    }
  }
}

engine::Duration choose_tick(std::optional<engine::Duration> given, const std::vector<QueryRead>& reads) {
  const engine::Duration tick =
      given.value_or(reads.empty() ? engine::kSecond : std::ranges::max(reads, {}, &QueryRead::tick).tick);
  if (tick <= 0) throw pg::Error(ERRCODE_INVALID_PARAMETER_VALUE, "tick must be greater than zero");
  for (const QueryRead& read : reads) {
    if (tick % read.tick == 0) continue;
    throw read.origin.at_relation(
        read.output,
        pg::Error(ERRCODE_INVALID_PARAMETER_VALUE, fmt::format("tick {} is not a multiple of the tick of query \"{}\"",
                                                               pg::duration_text(tick), pg::name_of(read.output)))
            .hint(fmt::format("Set the argument \"tick\" to a multiple of {}.", pg::duration_text(read.tick))));
  }
  return tick;
}

}  // namespace

Definition Definition::parse(const std::string& cql) {
  auto text = std::make_shared<Text>(cql);
  rewrite(*text);
  Query* query = analyse(*text);
  return {query, std::move(text)};
}

Definition Definition::load(Oid view) {
  Query* query = Relations()[view].definition;
  if (query == nullptr)
    throw pg::Error(ERRCODE_WRONG_OBJECT_TYPE, fmt::format("\"{}\" is not a view", pg::name_of(view)));
  return {query, nullptr};
}

plan::Query Definition::bind(std::optional<engine::Duration> tick, bool advise, Coverage coverage,
                             const Leeway& leeway) const {
  const Origin origin(text_.get());
  Relations relations;
  tick = choose_tick(tick, inspect(query_, origin, relations));
  check_columns(query_, origin, relations.gives_stream(query_, nullptr));
  Binder binder(relations, {{tick, pg::session_calendar()}, advise, std::move(coverage)});
  plan::Query plan = binder.bind(query_, origin);
  if (!binder.reads_stream()) {
    throw origin.at_keyword({"from"},
                            pg::Error(ERRCODE_INVALID_OBJECT_DEFINITION, "a continuous query must read a stream")
                                .hint("For tables alone, use an ordinary view."));
  }
  return with_leeway(plan, leeway);
}

void Definition::check_as_view() const {
  const Origin origin(text_.get());
  Relations relations;
  inspect(query_, origin, relations);
  check_columns(query_, origin, false);
  Binder(relations, {{std::nullopt, pg::session_calendar()}}).bind(query_, origin);
}

Oid Definition::store(Oid schema, const std::string& name) const {
  const std::vector<TargetEntry*> columns = output_columns(query_);
  CreateStmt* create = pg::call([&] {
    CreateStmt* statement = makeNode(CreateStmt);
    statement->relation = makeRangeVar(get_namespace_name(schema), pstrdup(name.c_str()), -1);
    for (const TargetEntry* column : columns) {
      const Node* value = as_node(column->expr);
      statement->tableElts = lappend(statement->tableElts, makeColumnDef(column->resname, exprType(value),
                                                                         exprTypmod(value), exprCollation(value)));
    }
    return statement;
  });
  const Oid owner = GetUserId();
  Oid view = InvalidOid;
  // DefineRelation would check the current user's right to the schema.
  pg::run_as_system([&] { view = pg::call(DefineRelation, create, RELKIND_VIEW, owner, nullptr, nullptr).objectId; });
  pg::call([&] {
    CommandCounterIncrement();
    StoreViewQuery(view, static_cast<Query*>(copyObjectImpl(query_)), false);
    CommandCounterIncrement();
  });
  return view;
}

}  // namespace dsms::cql
