// Reading PostgreSQL's parse trees from C++.
#pragma once

#include <set>

#include "pg/guard.hpp"

extern "C" {
#include <nodes/parsenodes.h>
}

namespace dsms::cql {

template <typename T>
Node* as_node(T* node) {
  return reinterpret_cast<Node*>(node);
}

template <typename T>
const Node* as_node(const T* node) {
  return reinterpret_cast<const Node*>(node);
}

// Gives nullptr unless the node has that tag.
template <typename T>
T* node_if(NodeTag tag, const void* node) {
  return node != nullptr && nodeTag(node) == tag ? static_cast<T*>(const_cast<void*>(node)) : nullptr;
}
#define DSMS_NODE_IF(type, node) ::dsms::cql::node_if<::type>(T_##type, node)

using Nodes = std::vector<Node*>;

template <typename T>
T* copy_of(const T* node) {
  return static_cast<T*>(pg::call(copyObjectImpl, node));
}

void append(List*& list, void* node);
List* list_of(const Nodes& nodes);

// Each of these raises an error when the stack runs low, so they are safe to recurse with.
using Visitor = std::function<void(Node*)>;
// The children of a Query are its expressions, without the queries in its FROM and WITH.
void visit_children(Node* node, const Visitor& visitor);
void visit_raw_children(Node* node, const Visitor& visitor);

// Visits all of a tree, with its subqueries and their range table entries. The depth is the number of queries entered.
// The visitor says whether to go on to the node's children.
void walk(const void* tree, const std::function<bool(Node*, int depth)>& visitor);
using Test = std::function<bool(const Node*)>;
bool contains(const void* tree, const Test& test);
// The same for the entries in a query's range table.
bool contains_in_entries(const Query* query, const Test& test);
// A copy of the tree, with each outermost node replaced for which `replace` gives anything but nullptr.
Node* rewrite_tree(Node* tree, const std::function<Node*(Node*, int depth)>& replace);

// Whether the node is an expression, not just a part of one.
bool is_value(const Node* node);
// The terms of an AND, and back. No condition has no terms.
Nodes terms_of(Node* condition);
Node* conjunction_of(const Nodes& terms);

// Changes a newly analysed or loaded query, so that it and its subqueries have one shape in all versions of PostgreSQL.
Query* in_common_shape(Query* query);

bool is_grouped(const Query* query);
bool is_limited(const Query* query);
// For a list of SortGroupClause.
bool has_key(const List* clauses, Index reference);

RangeTblEntry* range_entry(const Query* query, int index);
int location_of(const void* expression);
// The select list, without the entries that only serve other clauses.
std::vector<TargetEntry*> output_columns(const Query* query);

// A query's CTEs, and those of the queries round it.
struct CteLevel {
  List* ctes = NIL;
  const CteLevel* outer = nullptr;

  const CteLevel& above(Index levels) const;
  CommonTableExpr* find(const char* name) const;
};

}  // namespace dsms::cql
