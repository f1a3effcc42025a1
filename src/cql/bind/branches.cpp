#include "cql/bind/branches.hpp"

#include <algorithm>

#include "cql/tree/references.hpp"
#include "cql/tree/synthesis.hpp"

extern "C" {
#include <nodes/makefuncs.h>
#include <nodes/nodeFuncs.h>
}

namespace dsms::cql {

namespace {

Node* truth(bool value) { return pg::call(makeBoolConst, value, false); }

Node* make_when(void* condition, Node* result) {
  CaseWhen* branch = pg::call([] { return makeNode(CaseWhen); });
  branch->expr = static_cast<Expr*>(condition);
  branch->result = reinterpret_cast<Expr*>(result);
  return as_node(branch);
}

Node* make_case(Expr* subject, const Nodes& branches, Node* otherwise) {
  CaseExpr* whole = pg::call([] { return makeNode(CaseExpr); });
  whole->casetype = pg::call(exprType, otherwise);
  whole->casecollid = pg::call(exprCollation, otherwise);
  whole->arg = subject;
  whole->args = list_of(branches);
  whole->defresult = reinterpret_cast<Expr*>(otherwise);
  whole->location = -1;
  return as_node(whole);
}

// Finds the condition on which an expression comes to one of its parts. nullptr stands for always.
class Path {
 public:
  explicit Path(const Node* goal) : goal_(goal) {}

  bool leads_through(const void* tree) const {
    return contains(tree, [&](const Node* node) { return node == goal_; });
  }

  Node* guard(void* tree) const {
    if (tree == goal_) return nullptr;
    if (const auto* whole = DSMS_NODE_IF(CaseExpr, tree); whole != nullptr && !leads_through(whole->arg))
      return guard_in(*whole);
    if (const auto* whole = DSMS_NODE_IF(CoalesceExpr, tree)) return guard_in(*whole);
    if (const auto* whole = DSMS_NODE_IF(BoolExpr, tree)) return guard_in(*whole);
    Node* found = nullptr;
    visit_children(static_cast<Node*>(tree), [&](Node* child) {
      if (leads_through(child)) found = guard(child);
    });
    return found;
  }

 private:
  Node* guard_or_true(void* tree) const {
    Node* found = guard(tree);
    return found != nullptr ? found : truth(true);
  }

  // For a part that is evaluated unless one of the earlier branches is taken.
  Node* guard_after(Expr* subject, const Nodes& earlier, void* part) const {
    return earlier.empty() ? guard(part) : make_case(subject, earlier, guard_or_true(part));
  }

  Node* guard_in(const CaseExpr& whole) const {
    Nodes branches;
    for (const CaseWhen* branch : pg::Elements<CaseWhen>(whole.args)) {
      if (leads_through(branch->expr)) return guard_after(whole.arg, branches, branch->expr);
      const bool is_taken = leads_through(branch->result);
      branches.push_back(make_when(branch->expr, is_taken ? guard_or_true(branch->result) : truth(false)));
      if (is_taken) return make_case(whole.arg, branches, truth(false));
    }
    return guard_after(whole.arg, branches, whole.defresult);
  }

  Node* guard_in(const CoalesceExpr& whole) const {
    Nodes branches;
    for (Node* value : pg::Elements<Node>(whole.args)) {
      if (leads_through(value)) return guard_after(nullptr, branches, value);
      branches.push_back(make_when(make_not_null_test(value), truth(false)));
    }
    return nullptr;
  }

  // Only the terms before the first subquery count, so that the subqueries do not depend on each other.
  Node* guard_in(const BoolExpr& whole) const {
    Nodes branches;
    bool is_plain = true;
    for (Node* term : pg::Elements<Node>(whole.args)) {
      if (leads_through(term)) return guard_after(nullptr, branches, term);
      is_plain = is_plain && !has_subquery(term);
      if (!is_plain) continue;
      void* decides = whole.boolop == OR_EXPR ? term : as_node(pg::call(make_notclause, reinterpret_cast<Expr*>(term)));
      branches.push_back(make_when(decides, truth(false)));
    }
    return nullptr;
  }

  const Node* goal_;
};

bool reads_outer_row(const SubLink* link) {
  bool reads = false;
  walk(link, [&](Node* node, int depth) {
    reads |= is_outer_value(node, depth);
    return !reads;
  });
  return reads;
}

}  // namespace

void Branches::enter(Node* node) {
  if (IsA(node, CaseExpr) || IsA(node, CoalesceExpr) || IsA(node, BoolExpr)) choices_.push_back(node);
}

Node* Branches::guard_of(const SubLink* link) const {
  const Path path(as_node(link));
  const auto outermost = std::ranges::find_if(choices_, [&](const Node* choice) { return path.leads_through(choice); });
  return outermost != choices_.end() && reads_outer_row(link) ? path.guard(*outermost) : nullptr;
}

Node* null_unless(Node* guard, Node* value) { return make_case(nullptr, {make_when(guard, value)}, make_null(value)); }

engine::ExprPtr null_unless(const engine::ExprPtr& guard, const engine::ExprPtr& value) {
  return guard ? engine::make_expr(engine::Op::kCase, {guard, value, engine::null_expr(value->type)}) : value;
}

}  // namespace dsms::cql
