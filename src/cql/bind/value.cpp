// Expressions over the rows of a frame. Each subquery in one is joined to the rows first.
#include "cql/bind/binder.hpp"
#include "cql/bind/branches.hpp"

namespace dsms::cql {

Resolver Binder::resolver(Frame& frame) {
  return [this, &frame, branches = Branches()](Node* node) mutable {
    if (ExprPtr value = frame.find(node)) return value;
    if (auto* link = DSMS_NODE_IF(SubLink, node)) return resolve_sublink(frame, link, branches.guard_of(link));
    branches.enter(node);
    return frame.scope.resolve(node);
  };
}

// A guarded value is known only with its guard, since the same subquery may also stand outside the branch.
ExprPtr Binder::resolve_sublink(Frame& frame, SubLink* link, Node* guard) {
  if (guard == nullptr) return frame.note(link, bind_sublink(frame, link, nullptr));
  const Node* guarded = null_unless(guard, as_node(link));
  if (ExprPtr value = frame.find(guarded)) return value;
  const ExprPtr is_reached = bind_value(frame, guard);
  return frame.note(guarded, null_unless(is_reached, bind_sublink(frame, link, is_reached)));
}

ExprPtr Binder::bind_value(Frame& frame, void* flattened) {
  auto* node = static_cast<Node*>(flattened);
  const ExprPtr known = node != nullptr ? frame.find(node) : nullptr;
  return known ? known : frame.scope.bind(node, resolver(frame));
}

Field Binder::bind_column(Frame& frame, void* flattened) {
  const ExprPtr value = bind_value(frame, flattened);
  return builder_.column(frame.rows.node, value);
}

// Terms with no subquery come first, so that the subqueries see only the rows that pass them.
void Binder::bind_filter(Frame& frame, const Nodes& conditions) {
  Nodes plain;
  Nodes with_subquery;
  for (Node* condition : conditions) (has_subquery(condition) ? with_subquery : plain).push_back(condition);
  const auto keep = [&](Node* condition) {
    const ExprPtr test = bind_value(frame, condition);
    frame.rows.node = builder_.filter(frame.rows.node, engine::conjuncts(test));
  };
  keep(conjunction_of(plain));
  for (Node* condition : with_subquery) {
    if (!bind_semi_join(frame, condition)) keep(condition);
  }
}

}  // namespace dsms::cql
