// CASE, COALESCE, AND and OR evaluate a branch only for the rows that come to it, but a subquery is joined to all rows.
// So one in a branch gets a guard: the condition on which a row comes to it.
#pragma once

#include "cql/tree/tree.hpp"
#include "engine/expression/expr.hpp"

namespace dsms::cql {

class Branches {
 public:
  // Takes the nodes of expressions, each before its parts.
  void enter(Node* node);
  // nullptr if all rows come to the subquery, or it reads nothing of them.
  Node* guard_of(const SubLink* link) const;

 private:
  Nodes choices_;
};

// CASE WHEN guard THEN value END
Node* null_unless(Node* guard, Node* value);
// The same, or with no guard the value itself.
engine::ExprPtr null_unless(const engine::ExprPtr& guard, const engine::ExprPtr& value);

}  // namespace dsms::cql
