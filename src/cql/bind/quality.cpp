#include "cql/bind/quality.hpp"

#include "cql/tree/markers.hpp"
#include "engine/aggregate/estimates.hpp"

extern "C" {
#include <access/transam.h>
#include <catalog/pg_type_d.h>
#include <nodes/nodeFuncs.h>
#include <parser/parse_coerce.h>
#include <utils/lsyscache.h>
}

namespace dsms::cql {

namespace {

Nodes calls_of(Marker marker, const Scope& scope) {
  Nodes calls;
  const auto collect = [&](Node* node, int /*depth*/) {
    if (marker_of(node) == marker) calls.push_back(node);
    return !IsA(node, Query);
  };
  walk(scope.targets, collect);
  walk(scope.flattened(scope.query->havingQual), collect);
  return calls;
}

// nullptr unless it is a number.
Node* as_double(Node* value) {
  return pg::call([&]() -> Node* {
    const Oid type = exprType(value);
    if (TypeCategory(type) != TYPCATEGORY_NUMERIC) return nullptr;
    return coerce_to_target_type(nullptr, value, type, FLOAT8OID, -1, COERCION_EXPLICIT, COERCE_IMPLICIT_CAST, -1);
  });
}

// nullptr if the aggregate has none.
ExprPtr error_bound_of(Aggref* aggregate, const Frame& groups, const Resolver& resolve, const AddAggregate& add) {
  if (aggregate == nullptr || aggregate->aggfnoid >= FirstGenbkiObjectId || aggregate->aggdistinct != NIL ||
      aggregate->agglevelsup != 0)
    return nullptr;
  const std::string_view name = pg::call(get_func_name, aggregate->aggfnoid);
  Node* argument = aggregate->args == NIL ? nullptr : as_node(linitial_node(TargetEntry, aggregate->args)->expr);
  if (name == "sum" || name == "avg") argument = as_double(argument);
  if (name != "count" && ((name != "sum" && name != "avg") || argument == nullptr)) return nullptr;

  ExprPtr value = argument != nullptr ? bind_expression(argument, resolve) : nullptr;
  if (aggregate->aggfilter != nullptr) {
    if (!value) value = engine::boolean_expr(true);
    value = engine::make_expr(engine::Op::kCase,
                              {bind_expression(as_node(aggregate->aggfilter), resolve), value, null_expr(value->type)});
  }
  if (name == "sum") return sum_bound_expr(add(deviation_call(value)));
  const engine::Type real = engine::double_type();
  ExprPtr one = constant_expr(real, engine::filled_column(real.storage, 1, 1.0), "1");
  if (value)
    one = make_expr(engine::Op::kCase, {engine::make_expr(engine::Op::kIsNull, {value}), null_expr(real), one});
  const ExprPtr of_count = add(deviation_call(one));
  if (name == "count") return count_bound_expr(of_count);
  const ExprPtr mean = bind_expression(as_double(as_node(aggregate)), [&](Node* node) { return groups.find(node); });
  return mean_bound_expr(add(deviation_call(value)), of_count, mean, add({engine::count_function(), value}));
}

}  // namespace

void note_sampling_rate(Frame& frame) {
  for (const Node* call : calls_of(Marker::kSamplingRate, frame.scope)) frame.note(call, engine::sampling_rate_expr());
}

void note_error_bounds(Frame& groups, const Resolver& resolve, const AddAggregate& add) {
  for (Node* call : calls_of(Marker::kErrorBound, groups.scope)) {
    if (groups.find(call)) continue;
    auto* aggregate = DSMS_NODE_IF(Aggref, linitial(castNode(FuncExpr, call)->args));
    if (const ExprPtr bound = error_bound_of(aggregate, groups, resolve, add)) groups.note(call, bound);
  }
}

}  // namespace dsms::cql
