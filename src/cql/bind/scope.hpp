// What the names in an expression stand for.
#pragma once

#include <map>

#include "cql/bind/builder.hpp"
#include "cql/expression/expression.hpp"
#include "cql/tree/text.hpp"
#include "cql/tree/tree.hpp"

namespace dsms::cql {

// A part of the plan. For a query, the node's first fields are the select list.
struct Rows {
  NodePtr node;
  std::optional<Field> time{};  // set for a stream, and one of the node's fields
  bool time_is_instant = false;
};

// What expressions can read of one entry in a range table.
struct Range {
  std::map<int, ExprPtr> columns;  // by attribute number; 0 is the whole row
  std::optional<Field> instant;
  const Var* whole_row_use = nullptr;
  bool instant_is_used = false;

  // The first `count` fields are its columns, in order.
  void assign(const Fields& fields, size_t count);
};

// One level of query, as varlevelsup counts them.
struct Scope {
  Scope(Query* its_query, const Scope* its_outer, const Origin& its_origin);

  const Scope& above(Index levels) const { return levels == 0 ? *this : outer->above(levels - 1); }
  // Puts the columns of base relations for those of joins.
  Node* flattened(const void* expression) const;
  // The flattened value of a key in GROUP BY, ORDER BY and the like.
  Node* key(Index reference) const;
  // Names for the columns of an entry whose rows that query gives.
  Names names_of(int index, const Query* source) const;
  // ROW(...) of all the entry's columns.
  Node* whole_row(int index) const;

  // Answers for columns, instants and parameters.
  ExprPtr resolve(Node* node) const;
  // Errors point at the expression.
  ExprPtr bind(Node* flattened, const Resolver& resolver) const;
  ExprPtr bind(Node* flattened) const;
  pg::Error misplaced_outer_value(int location) const;

  Query* query;
  const Scope* outer;
  CteLevel level;
  Origin origin;
  List* targets;                // the select list, flattened
  std::map<int, Range> ranges;  // by index in the range table
  Exprs parameters;
};

// The rows at some stage of a SELECT, and what has been computed for them.
struct Frame {
  ExprPtr find(const Node* expression) const;
  ExprPtr note(const void* expression, ExprPtr value);
  // Visits what an expression reads of these rows, also through its subqueries: each outermost part that is known, and
  // the columns, aggregates and parameters outside those.
  void visit_reads(const void* flattened, const Visitor& visitor) const;
  // After a node that gives some of the columns new ids.
  void rename(const Fields& old_fields, const Fields& new_fields);

  Scope& scope;
  Rows rows;
  // In a correlated subquery: the columns that tell for which outer rows a row is. Each clause works within them.
  Fields keys{};
  // Whether its groups will go through an outer join, in which a missing one stands for one with no rows.
  bool may_be_absent = false;
  std::vector<std::pair<const Node*, ExprPtr>> known{};
};

engine::Type type_of(const void* expression);
Names output_names(const Query* query);

}  // namespace dsms::cql
