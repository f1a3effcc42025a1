// Expressions over the rows of a frame. Each subquery in one is joined to the rows first.
#include "cql/bind/binder.hpp"

namespace dsms::cql {

Resolver Binder::resolver(Frame& frame) {
  return [this, &frame](Node* node) {
    if (ExprPtr value = frame.find(node)) return value;
    if (auto* link = DSMS_NODE_IF(SubLink, node)) return frame.note(link, bind_sublink(frame, link));
    return frame.scope.resolve(node);
  };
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
