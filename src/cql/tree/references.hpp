// What one level of a query reads of the levels round it.
#pragma once

#include <map>

#include "cql/tree/tree.hpp"

namespace dsms::cql {

// For a column, an instant, an aggregate or GROUPING(): how many levels up its query is.
std::optional<int> levels_up(const Node* node);
// The same value, for a place that is so many levels deeper or, below zero, higher.
Node* moved_down(const Node* node, int levels);

// The binder puts parameters for what a subquery reads of the query round it.
bool is_parameter(const Node* node);
bool has_parameters(const void* tree);
bool has_subquery(const void* tree);

// Whether the node, at that depth below some query, is a value of that query's rows or a parameter.
bool is_outer_value(const Node* node, int depth);

// The range table entries that an expression reads, also through its subqueries.
std::set<int> ranges_read(Node* expression);
// Those in an item of FROM.
std::set<int> ranges_in(const Node* item);

// Tells which queries give the same rows wherever they are read.
class Independence {
 public:
  // `outer` is the level round the query.
  bool holds(const Query* query, const CteLevel* outer) { return holds(query, outer, nullptr); }
  // A recursive CTE may read itself. `owner` is the level that defines it.
  bool holds(const CommonTableExpr* cte, const CteLevel& owner);

 private:
  bool holds(const Query* query, const CteLevel* outer, const char* own_name);

  std::map<const CommonTableExpr*, bool> ctes_;
};

}  // namespace dsms::cql
