// Queries over [RANGE AUTO]. The stream is filtered and grouped as it is, and the aggregate then takes the window's
// job.
#include <algorithm>

#include "cql/bind/binder.hpp"
#include "cql/bind/shape.hpp"
#include "cql/meaning/inspect.hpp"
#include "engine/expression/arithmetic.hpp"
#include "engine/sizing/spec.hpp"
#include "pg/types.hpp"

extern "C" {
#include <catalog/pg_type_d.h>
#include <nodes/nodeFuncs.h>
#include <parser/parse_coerce.h>
}

namespace dsms::cql {

namespace {

bool is_sizing_figure(const Node* node) {
  const Marker marker = marker_of(node);
  return marker == Marker::kWindowLength || marker == Marker::kWindowError;
}

// The value as a float, if it is a number that is computed from a group's aggregates alone.
Node* measure_of(Node* value) {
  const Oid type = pg::call(exprType, value);
  const std::array numbers{INT2OID, INT4OID, INT8OID, FLOAT4OID, FLOAT8OID, NUMERICOID};
  const auto reads_more = [](const Node* node) {
    return IsA(node, SubLink) || IsA(node, WindowFunc) || is_sizing_figure(node);
  };
  if (std::ranges::find(numbers, type) == numbers.end() || contains(value, reads_more) ||
      pg::call(expression_returns_set, value) || !contains(value, [](const Node* node) { return IsA(node, Aggref); })) {
    return nullptr;
  }
  return pg::call(coerce_to_target_type, nullptr, value, type, FLOAT8OID, -1, COERCION_EXPLICIT, COERCE_EXPLICIT_CAST,
                  -1);
}

bool can_be_merged(const engine::AggregateCall& call) { return !call.distinct && call.function->split(); }

pg::Error not_with_auto(const Scope& scope, int location, const std::string& what, const std::string& hint) {
  return scope.origin.at(location, unsupported(what + " with RANGE AUTO", hint));
}

// They would be joined to the stream, and so see only what there is in each row's own instant.
void refuse_subqueries_of_rows(const Scope& scope) {
  const auto refuse = [&](Node* node, int /*depth*/) {
    if (!IsA(node, SubLink)) return true;
    throw not_with_auto(scope, location_of(node), "a subquery of each row",
                        "Put it in a subquery in FROM, and give that the window.");
  };
  const auto search = [&](Node* node, int depth) {
    if (IsA(node, Aggref) && levels_up(node) == depth) walk(node, refuse);
    return true;
  };
  walk(scope.query->jointree->quals, refuse);
  for (const SortGroupClause* key : pg::Elements<SortGroupClause>(scope.query->groupClause))
    walk(scope.key(key->tleSortGroupRef), refuse);
  walk(scope.targets, search);
  walk(scope.query->havingQual, search);
}

}  // namespace

const JoinExpr* Binder::auto_window_of(const Query* query) {
  if (list_length(query->jointree->fromlist) != 1 || !query->hasAggs || query->groupingSets != NIL) return nullptr;
  const auto* join = DSMS_NODE_IF(JoinExpr, linitial(query->jointree->fromlist));
  return join != nullptr && marker_of(as_node(window_of(query, join))) == Marker::kAutoWindow ? join : nullptr;
}

Rows Binder::bind_sized_stream(Scope& scope, const JoinExpr* window) {
  refuse_subqueries_of_rows(scope);
  return {bind_windowed(scope, window).node};
}

// The frame has just been grouped.
void Binder::size_window(Frame& frame, const JoinExpr* window) {
  const Scope& scope = frame.scope;
  const FuncExpr* marker = window_of(scope.query, window);
  const NodePtr grouped = frame.rows.node;
  const auto* aggregate = std::get_if<plan::Aggregate>(&grouped->op);
  if (aggregate == nullptr || !std::ranges::all_of(aggregate->calls, can_be_merged)) {
    throw not_with_auto(scope, marker->location, "an aggregate that is not native, or has DISTINCT,",
                        "Compute it for each instant or slide in a subquery, and give that the window.");
  }
  engine::SizingSpec spec{read_sizing(marker, options_.timing, scope.origin), grouped->fields, {}, {}};
  Exprs arguments = aggregate->keys;
  for (const engine::AggregateCall& call : aggregate->calls) {
    spec.functions.push_back(call.function);
    arguments.push_back(call.argument ? call.argument : engine::boolean_expr(true));
  }
  for (const TargetEntry* column : pg::Elements<TargetEntry>(scope.targets)) {
    Node* measure = column->resjunk ? nullptr : measure_of(as_node(column->expr));
    if (measure != nullptr) spec.measures.push_back(bind_value(frame, measure));
  }
  if (spec.measures.empty()) {
    throw scope.origin.at(marker->location,
                          pg::Error(ERRCODE_INVALID_OBJECT_DEFINITION, "the tolerance has no number to apply to")
                              .hint("Select a number that is computed from aggregates, such as an average."));
  }

  Fields inputs;
  for (const ExprPtr& argument : arguments) inputs.push_back(builder_.field(argument));
  const Field length = builder_.field("window_length", engine::timestamp_type());
  const Field error = builder_.field("window_error", pg::engine_type({FLOAT8OID, -1, InvalidOid}));
  frame.rows.node = builder_.add({plan::SizedAggregate{std::make_shared<const engine::SizingSpec>(std::move(spec))},
                                  {builder_.compute(grouped->inputs[0], inputs, arguments)},
                                  concatenated(grouped->fields, {length, error})});

  // The length is in microseconds, which a subtraction of times makes an interval of.
  const ExprPtr zero = constant_expr(length.type, engine::filled_column(length.type.storage, 1, engine::Time{0}), "0");
  const auto note_figure = [&](Node* node, int /*depth*/) {
    if (!is_sizing_figure(node)) return !IsA(node, Query);
    frame.note(node, marker_of(node) == Marker::kWindowError
                         ? engine::column_expr(error)
                         : time_difference_expr(engine::column_expr(length), zero, type_of(node)));
    return false;
  };
  walk(scope.targets, note_figure);
  walk(scope.query->havingQual, note_figure);
}

}  // namespace dsms::cql
