// What the names in an expression stand for.
#include "cql/binder.hpp"
#include "cql/markers.hpp"
#include "pg/fallback.hpp"
#include "pg/types.hpp"
#include "pg/version.hpp"

namespace dsms::cql {

namespace {

// Whole rows and instants are computed before any join or window, so it must be known by then which are needed.
void note_uses(Scope& scope, Node* node, Index depth) {
  if (auto* subquery = DSMS_NODE_IF(Query, node)) {
    visit_children(node, [&](Node* child) { note_uses(scope, child, depth + 1); });
    for (const RangeTblEntry* entry : pg::Elements<RangeTblEntry>(subquery->rtable)) {
      if (entry->rtekind == RTE_SUBQUERY) note_uses(scope, as_node(entry->subquery), depth + 1);
    }
  } else if (const Var* stream = instant_source(node)) {
    if (stream->varlevelsup == depth) scope.ranges[stream->varno].instant_is_used = true;
  } else if (const auto* column = DSMS_NODE_IF(Var, node)) {
    if (column->varlevelsup == depth && column->varattno == 0) scope.ranges[column->varno].whole_row_use = column;
  } else {
    visit_children(node, [&](Node* child) { note_uses(scope, child, depth); });
  }
}

pg::Error misplaced_marker() {
  return pg::Error(ERRCODE_SYNTAX_ERROR, "a marker function cannot be called here")
      .hint("Write windows in square brackets after a stream, and ISTREAM, DSTREAM or RSTREAM round a query.");
}

}  // namespace

Scope::Scope(Query* its_query, const Scope* its_outer, const Origin& its_origin)
    : query(its_query),
      outer(its_outer),
      level{query->cteList, outer == nullptr ? nullptr : &outer->level},
      origin(its_origin) {
  visit_children(as_node(query), [&](Node* child) { note_uses(*this, child, 0); });
}

Node* Scope::flattened(void* expression) const {
  return pg::call(pg::flatten_aliases, query, static_cast<Node*>(expression));
}

engine::Type Binder::type_of(const Node* expression) { return pg::engine_type(pg::sql_type_of(expression)); }

Resolver Binder::columns_of(const Scope& scope) {
  return [&scope](Node* node) -> ExprPtr {
    const auto range_of = [&](const Var* var) -> const Range& {
      return scope.above(var->varlevelsup).ranges.at(var->varno);
    };
    if (const auto* var = DSMS_NODE_IF(Var, node)) {
      const auto column = range_of(var).columns.find(var->varattno);
      if (column != range_of(var).columns.end()) return engine::column_expr(column->second);
      throw pg::Error(ERRCODE_UNDEFINED_COLUMN, "a column that was added to a query's table cannot be read")
          .hint("A continuous query reads another's results, not its table.");
    }
    if (marker_of(node) == Marker::kNone) return nullptr;
    const Var* stream = instant_source(node);
    if (stream == nullptr || !range_of(stream).instant) throw misplaced_marker();
    return engine::column_expr(*range_of(stream).instant);
  };
}

ExprPtr Binder::bind_scalar(const Scope& scope, Node* flattened, const Resolver& resolve) const {
  if (options_.outline) return engine::null_expr(type_of(flattened));
  try {
    return bind_expression(flattened, resolve);
  } catch (const pg::Error& error) {
    if (error.data().internalquery != nullptr) throw;
    throw scope.origin.at(location_of(flattened), error);
  }
}

ExprPtr Binder::bind_condition(const Scope& scope, Node* condition) const {
  if (condition == nullptr) return engine::boolean_expr(true);
  return bind_scalar(scope, scope.flattened(condition), columns_of(scope));
}

}  // namespace dsms::cql
