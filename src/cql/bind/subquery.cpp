// Subqueries in expressions, as joins.
#include "cql/bind/binder.hpp"
#include "cql/bind/branches.hpp"
#include "cql/tree/synthesis.hpp"
#include "engine/expression/comparison.hpp"
#include "pg/fallback.hpp"

extern "C" {
#include <utils/fmgroids.h>
}

namespace dsms::cql {

namespace {

using engine::conjunction;
using engine::make_expr;
using engine::Op;
using plan::JoinKind;

bool is_positive_literal(Node* count) {
  const auto* cast = DSMS_NODE_IF(FuncExpr, count);
  const auto* literal =
      DSMS_NODE_IF(Const, cast != nullptr && cast->funcid == F_INT8_INT4 ? linitial(cast->args) : nullptr);
  return literal != nullptr && !literal->constisnull && DatumGetInt32(literal->constvalue) > 0;
}

// The subquery, without the clauses that EXISTS does not depend on. PostgreSQL does not evaluate them either.
const Query* subquery_of(const SubLink* link) {
  const Query* query = castNode(Query, link->subselect);
  if (link->subLinkType != EXISTS_SUBLINK || query->setOperations != nullptr || is_grouped(query) ||
      query->hasTargetSRFs || query->limitOffset != nullptr || operator_of(query) != Marker::kNone ||
      (query->limitCount != nullptr && !is_positive_literal(query->limitCount))) {
    return query;
  }
  Query* plain = copy_of(query);
  plain->targetList = plain->distinctClause = plain->sortClause = plain->windowClause = NIL;
  plain->hasDistinctOn = plain->hasWindowFuncs = false;
  plain->limitCount = nullptr;
  return plain;
}

ExprPtr only_if(const ExprPtr& condition, const ExprPtr& value, const ExprPtr& otherwise) {
  return engine::conjuncts(condition).empty() ? value : make_expr(Op::kCase, {condition, value, otherwise});
}

ExprPtr negated(const ExprPtr& value) { return make_expr(Op::kNot, {value}); }

}  // namespace

ExprPtr Binder::bind_sublink(Frame& frame, SubLink* link, const ExprPtr& guard) {
  const Query* query = subquery_of(link);
  const SubLinkType type = link->subLinkType;
  const auto matches = type == ARRAY_SUBLINK ? std::nullopt : decorrelate(frame, query, output_names(query), guard);
  if (!matches) return apply_sublink(frame, link, guard);
  switch (type) {
    case EXISTS_SUBLINK: return mark(frame, *matches, nullptr);
    case ANY_SUBLINK: return mark(frame, *matches, bind_test(frame, link, matches->values, guard));
    case ALL_SUBLINK: return negated(mark(frame, *matches, negated(bind_test(frame, link, matches->values, guard))));
    case ROWCOMPARE_SUBLINK: return bind_test(frame, link, only_row(frame, *matches));
    default: return only_row(frame, *matches).front();
  }
}

ExprPtr Binder::apply_sublink(Frame& frame, const SubLink* link, const ExprPtr& guard) {
  Exprs& parameters = frame.scope.parameters;
  const size_t own_parameters = parameters.size();
  Node* value = moved_down(as_node(link), 1);
  if (guard) {
    parameters.push_back(guard);
    value = null_unless(pg::make_parameter(own_parameters, engine::boolean_type().sql), value);
  }
  const Fields results = apply(frame, make_select({value}), {"subquery"}, false, "subquery");
  parameters.resize(own_parameters);
  return engine::column_expr(results.front());
}

// Applies a whole term of WHERE or HAVING, if it is EXISTS, NOT EXISTS or IN. Those need no third truth value.
bool Binder::bind_semi_join(Frame& frame, Node* condition) {
  const auto* connective = DSMS_NODE_IF(BoolExpr, condition);
  const bool is_negated = connective != nullptr && connective->boolop == NOT_EXPR;
  const auto* link = DSMS_NODE_IF(SubLink, is_negated ? linitial(connective->args) : condition);
  if (link == nullptr || frame.find(as_node(link)) || frame.find(condition)) return false;
  const bool has_test = link->subLinkType == ANY_SUBLINK;
  if (has_test ? is_negated : link->subLinkType != EXISTS_SUBLINK) return false;
  const Query* query = subquery_of(link);
  std::optional<Matches> matches = decorrelate(frame, query, output_names(query));
  if (!matches) return false;
  if (has_test) matches->terms.push_back(bind_test(frame, link, matches->values));
  NodePtr& rows = frame.rows.node;
  if (matches->node != nullptr) {
    rows = builder_.join({is_negated ? JoinKind::kAnti : JoinKind::kSemi, conjunction(matches->terms)}, rows,
                         matches->node);
  } else {
    rows = builder_.filter(rows, is_negated ? Exprs{negated(mark(frame, *matches, nullptr))} : matches->terms);
  }
  return true;
}

// The comparison of an outer row with one of the subquery's, which has these values.
ExprPtr Binder::bind_test(Frame& frame, const SubLink* link, const Exprs& values, const ExprPtr& guard) {
  const Resolver resolve = resolver(frame);
  return frame.scope.bind(link->testexpr, [&](Node* node) {
    const auto* column = DSMS_NODE_IF(Param, node);
    if (column != nullptr && column->paramkind == PARAM_SUBLINK) return values.at(column->paramid - 1);
    const ExprPtr value = resolve(node);
    return value ? null_unless(guard, value) : nullptr;
  });
}

// Whether there is a match or, with a test, the OR of that over the matches.
ExprPtr Binder::mark(Frame& frame, const Matches& matches, const ExprPtr& test) {
  const ExprPtr condition = conjunction(matches.terms);
  if (matches.node == nullptr) {
    return only_if(condition, test ? test : engine::boolean_expr(true), engine::boolean_expr(false));
  }
  frame.rows.node =
      builder_.join({.kind = JoinKind::kMark, .condition = condition, .test = test}, frame.rows.node, matches.node);
  return engine::column_expr(frame.rows.node->fields.back());
}

Exprs Binder::only_row(Frame& frame, Matches matches) {
  Exprs values = null_unless_matched(matches);
  if (matches.node == nullptr) return values;
  frame.rows.node = builder_.join({JoinKind::kSingle, conjunction(matches.terms)}, frame.rows.node, matches.node);
  const ExprPtr several = engine::column_expr(frame.rows.node->fields.back());
  for (ExprPtr& value : values) value = engine::only_row_expr(value, several);
  return values;
}

// The values as they are after a join that pads with NULLs.
Exprs Binder::null_unless_matched(Matches& matches) {
  ExprPtr is_matched = matches.node == nullptr ? conjunction(matches.terms) : nullptr;
  Exprs values = matches.values;
  for (ExprPtr& value : values) {
    if (matches.node != nullptr && value->op == Op::kColumn && reads_any(value, matches.node)) continue;
    if (!is_matched) is_matched = engine::column_expr(builder_.column(matches.node, engine::boolean_expr(true)));
    value = only_if(is_matched, value, engine::null_expr(value->type));
  }
  return values;
}

}  // namespace dsms::cql
