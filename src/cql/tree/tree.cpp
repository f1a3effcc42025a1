#include "cql/tree/tree.hpp"

#include <algorithm>

#include "pg/version.hpp"

extern "C" {
#include <miscadmin.h>
#include <nodes/makefuncs.h>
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

using DeepVisitor = std::function<bool(Node*, int)>;

void walk_from(Node* node, const DeepVisitor& visitor, int depth) {
  pg::check_for_interrupts();
  if (!visitor(node, depth) || IsA(node, RangeTblEntry)) return;
  auto* query = DSMS_NODE_IF(Query, node);
  const Visitor descend = [&](Node* child) { walk_from(child, visitor, depth + (query != nullptr ? 1 : 0)); };
  if (query == nullptr) return visit_children(node, descend);
  constexpr int kFlags = QTW_EXAMINE_RTES_BEFORE | QTW_IGNORE_JOINALIASES;
  visit(
      [&](List** children) {
        check_stack_depth();
        query_tree_walker(query, pg::tree_callback(collect), children, kFlags);
      },
      descend);
}

struct Rewriting {
  const std::function<Node*(Node*, int)>& replace;
  int depth;
};

Node* rewrite_node(Node* node, void* state) {
  if (node == nullptr) return nullptr;
  const Rewriting& rewriting = *static_cast<Rewriting*>(state);
  if (Node* replacement = pg::entry([&] { return rewriting.replace(node, rewriting.depth); })) return replacement;
  if (!IsA(node, Query)) return expression_tree_mutator(node, pg::tree_callback(rewrite_node), state);
  check_stack_depth();
  Rewriting inside{rewriting.replace, rewriting.depth + 1};
  return as_node(
      query_tree_mutator(castNode(Query, node), pg::tree_callback(rewrite_node), &inside, QTW_IGNORE_JOINALIASES));
}

}  // namespace

void append(List*& list, void* node) { list = pg::call(lappend, list, node); }

List* list_of(const Nodes& nodes) {
  List* list = NIL;
  for (Node* node : nodes) append(list, node);
  return list;
}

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

void walk(const void* tree, const DeepVisitor& visitor) {
  if (tree != nullptr) walk_from(static_cast<Node*>(const_cast<void*>(tree)), visitor, 0);
}

bool contains(const void* tree, const Test& test) {
  bool found = false;
  walk(tree, [&](const Node* node, int /*depth*/) {
    found = found || test(node);
    return !found;
  });
  return found;
}

bool contains_in_entries(const Query* query, const Test& test) {
  Query entries{};
  entries.type = T_Query;
  entries.rtable = query->rtable;
  return contains(&entries, test);
}

Node* rewrite_tree(Node* tree, const std::function<Node*(Node*, int)>& replace) {
  Rewriting rewriting{replace, 0};
  return pg::call(rewrite_node, tree, &rewriting);
}

bool is_value(const Node* node) {
  return !IsA(node, List) && !IsA(node, CaseWhen) && !IsA(node, NamedArgExpr) && !IsA(node, CaseTestExpr) &&
         !pg::is_json_clause(node);
}

Nodes terms_of(Node* condition) {
  if (condition == nullptr) return {};
  if (!is_andclause(condition)) return {condition};
  pg::call(check_stack_depth);
  Nodes terms;
  for (Node* argument : pg::Elements<Node>(castNode(BoolExpr, condition)->args)) {
    std::ranges::copy(terms_of(argument), std::back_inserter(terms));
  }
  return terms;
}

Node* conjunction_of(const Nodes& terms) { return as_node(pg::call(make_ands_explicit, list_of(terms))); }

Query* in_common_shape(Query* query) {
  walk(query, [](Node* node, int /*depth*/) {
    if (IsA(node, Query)) pg::call(pg::inline_group_keys, castNode(Query, node));
    return true;
  });
  return query;
}

bool is_grouped(const Query* query) {
  return query->hasAggs || query->groupClause != NIL || query->groupingSets != NIL || query->havingQual != nullptr;
}

bool is_limited(const Query* query) { return query->limitCount != nullptr || query->limitOffset != nullptr; }

bool has_key(const List* clauses, Index reference) {
  return pg::call(get_sortgroupref_clause_noerr, reference, const_cast<List*>(clauses)) != nullptr;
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

CommonTableExpr* CteLevel::find(const char* name) const {
  for (CommonTableExpr* cte : pg::Elements<CommonTableExpr>(ctes)) {
    if (strcmp(cte->ctename, name) == 0) return cte;
  }
  throw pg::Error(ERRCODE_INTERNAL_ERROR, fmt::format("could not find CTE \"{}\"", name));
}

}  // namespace dsms::cql
