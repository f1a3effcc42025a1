#include "cql/tree.hpp"

#include "pg/version.hpp"

extern "C" {
#include <parser/parsetree.h>
}

namespace dsms::cql {

namespace {

bool collect(Node* child, void* children) {
  if (child != nullptr) *static_cast<List**>(children) = lappend(*static_cast<List**>(children), child);
  return false;
}

// The children are listed first, so that no exception has to pass through PostgreSQL's walker.
template <typename Walk>
void visit(Walk walk, const Visitor& visitor) {
  List* children = NIL;
  pg::call(walk, &children);
  for (Node* child : pg::Elements<Node>(children)) visitor(child);
}

}  // namespace

void visit_children(Node* node, const Visitor& visitor) {
  visit(
      [&](List** children) {
        if (auto* query = DSMS_NODE_IF(Query, node)) {
          constexpr int kFlags = QTW_IGNORE_RC_SUBQUERIES;
          query_tree_walker(query, pg::tree_callback(collect), children, kFlags);
        } else {
          expression_tree_walker(node, pg::tree_callback(collect), children);
        }
      },
      visitor);
}

void visit_raw_children(Node* node, const Visitor& visitor) {
  visit([&](List** children) { raw_expression_tree_walker(node, pg::tree_callback(collect), children); }, visitor);
}

RangeTblEntry* range_entry(const Query* query, int index) { return rt_fetch(index, query->rtable); }

int location_of(const void* expression) { return exprLocation(static_cast<const Node*>(expression)); }

std::vector<TargetEntry*> output_columns(const Query* query) {
  std::vector<TargetEntry*> columns;
  for (TargetEntry* column : pg::Elements<TargetEntry>(query->targetList)) {
    if (!column->resjunk) columns.push_back(column);
  }
  return columns;
}

const CteLevel& CteLevel::above(Index levels) const { return levels == 0 ? *this : outer->above(levels - 1); }

Query* CteLevel::find(const char* name) const {
  for (const CommonTableExpr* cte : pg::Elements<CommonTableExpr>(ctes)) {
    if (strcmp(cte->ctename, name) == 0) return castNode(Query, cte->ctequery);
  }
  throw pg::Error(ERRCODE_INTERNAL_ERROR, fmt::format("could not find CTE \"{}\"", name));
}

}  // namespace dsms::cql
