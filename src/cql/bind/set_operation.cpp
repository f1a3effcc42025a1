#include "cql/bind/binder.hpp"
#include "pg/types.hpp"

extern "C" {
#include <miscadmin.h>
#include <nodes/makefuncs.h>
#include <parser/parse_coerce.h>
#include <parser/parse_collate.h>
}

namespace dsms::cql {

namespace {

// The implicit cast of a column, for which a Var stands.
Node* cast_expression(const engine::SqlType& from, Oid to) {
  Var* column = makeVar(1, 1, from.oid, from.modifier, from.collation, 0);
  Node* cast = coerce_to_common_type(nullptr, as_node(column), to, "UNION");
  assign_expr_collations(nullptr, cast);
  return cast;
}

}  // namespace

void Binder::bind_set_operation(Frame& frame, const Names& names, Bare bare) {
  frame.rows = bind_set_operand(frame.scope, frame.scope.query->setOperations, names, bare);
  // The select list reads the result as if it were the leftmost operand.
  for (const TargetEntry* column : output_columns(frame.scope.query)) {
    const Var* result = castNode(Var, column->expr);
    frame.scope.ranges[result->varno].columns[result->varattno] =
        engine::column_expr(frame.rows.node->fields[result->varattno - 1]);
  }
}

Rows Binder::bind_set_operand(Scope& scope, Node* operation, const Names& names, Bare bare) {
  pg::call(check_stack_depth);
  if (const auto* leaf = DSMS_NODE_IF(RangeTblRef, operation)) {
    return bind_query(range_entry(scope.query, leaf->rtindex)->subquery, &scope, scope.origin, names, bare);
  }
  const SetOperationStmt* set = castNode(SetOperationStmt, operation);
  const Rows left = bind_set_operand(scope, set->larg, names, bare);
  const Rows right = bind_set_operand(scope, set->rarg, names, bare);
  Fields fields;
  for (int column = 0; column < std::ssize(names); ++column) {
    const engine::SqlType type{list_nth_oid(set->colTypes, column), list_nth_int(set->colTypmods, column),
                               list_nth_oid(set->colCollations, column)};
    fields.push_back(builder_.field(names[column], pg::engine_type(type)));
  }

  Rows merged;
  if (left.time && right.time) {
    merged.time = builder_.field("row_time", engine::timestamp_type());
    merged.time_is_instant = left.time_is_instant && right.time_is_instant;
  }
  std::vector<NodePtr> inputs = {coerce(scope, left, fields).node, coerce(scope, right, fields).node};
  if (set->op != SETOP_UNION) {
    using enum plan::SetOperation::Kind;
    const plan::SetOperation difference{set->op == SETOP_EXCEPT ? kExcept : kIntersect, set->all};
    return {builder_.add({difference, std::move(inputs), std::move(fields)})};
  }
  if (merged.time) fields.push_back(*merged.time);
  merged.node = builder_.add({plan::UnionAll{}, std::move(inputs), std::move(fields), left.node->edge});
  if (!set->all) merged.node = builder_.distinct(merged.node, merged.node->fields);
  return merged;
}

// Gives the input's select list the types of `columns`.
Rows Binder::coerce(const Scope& scope, const Rows& input, const Fields& columns) {
  Fields fields;
  Exprs values;
  for (const Field& wanted : columns) {
    const Field& given = input.node->fields[fields.size()];
    const ExprPtr column = engine::column_expr(given);
    Node* cast = pg::call(cast_expression, given.type.sql, wanted.type.sql.oid);
    values.push_back(scope.bind(cast, [&](Node* node) { return IsA(node, Var) ? column : nullptr; }));
    fields.push_back(builder_.field(wanted.name, wanted.type));
  }
  return project(input, std::move(fields), std::move(values));
}

}  // namespace dsms::cql
