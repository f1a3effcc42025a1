// Reading PostgreSQL's parse trees from C++.
#pragma once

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

// Each of these raises an error when the stack runs low, so they are safe to recurse with.
using Visitor = std::function<void(Node*)>;
// The children of a Query are its expressions, without the queries in its FROM and WITH.
void visit_children(Node* node, const Visitor& visitor);
void visit_raw_children(Node* node, const Visitor& visitor);

RangeTblEntry* range_entry(const Query* query, int index);
int location_of(const void* expression);
// The select list, without the entries that only serve other clauses.
std::vector<TargetEntry*> output_columns(const Query* query);

// A query's CTEs, and those of the queries round it.
struct CteLevel {
  List* ctes = NIL;
  const CteLevel* outer = nullptr;

  const CteLevel& above(Index levels) const;
  Query* find(const char* name) const;
};

}  // namespace dsms::cql
