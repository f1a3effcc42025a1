// From an analysed query to a naive logical plan. Each clause has its file, bind_*.cpp.
#pragma once

#include "cql/builder.hpp"
#include "cql/expression.hpp"
#include "cql/relations.hpp"
#include "cql/text.hpp"

namespace dsms::cql {

using Names = std::vector<std::string>;

// A part of the plan. For a query, the node's first fields are the select list.
struct Rows {
  NodePtr node;
  std::optional<Field> time;  // set for a stream, and one of the node's fields
  bool time_is_instant = false;
};

// What expressions can read of one entry in a range table.
struct Range {
  std::map<int, Field> columns;  // by attribute number; 0 is the whole row
  std::optional<Field> instant;
  const Var* whole_row_use = nullptr;
  bool instant_is_used = false;
};

// One level of query, as varlevelsup counts them.
struct Scope {
  Scope(Query* its_query, const Scope* its_outer, const Origin& its_origin);

  const Scope& above(Index levels) const { return levels == 0 ? *this : outer->above(levels - 1); }
  // Puts the columns of base relations for those of joins.
  Node* flattened(void* expression) const;

  Query* query;
  const Scope* outer;
  CteLevel level;
  Origin origin;
  std::map<int, Range> ranges;  // by index in the range table
};

class Binder {
 public:
  struct Options {
    // A view has no tick, so its windows' lengths are not checked against one.
    std::optional<engine::Duration> tick;
    std::shared_ptr<const engine::Calendar> calendar;
    bool advise = false;
    // Leaves out all expressions, and so runs nobody's code. The plan is then good only for its schedule.
    bool outline = false;
  };

  Binder(Relations& relations, Options options) : relations_(relations), options_(std::move(options)) {}

  plan::Query bind(Query* query, const Origin& origin);
  bool reads_stream() const { return reads_stream_; }

 private:
  // What becomes of a stream that has no window.
  enum class Bare : uint8_t { kStaysStream, kUnbounded };

  // bind_select.cpp
  Rows bind_query(Query* query, const Scope* outer, const Origin& origin, const Names& names, Bare bare);
  Rows bind_select(Scope& scope, const Names& names, Bare bare);
  Rows bind_operator(Scope& scope, Bare bare);
  Rows project(const Rows& input, Fields fields, std::vector<ExprPtr> values);

  // bind_scope.cpp
  ExprPtr bind_scalar(const Scope& scope, Node* flattened, const Resolver& resolve) const;
  ExprPtr bind_condition(const Scope& scope, Node* condition) const;
  static Resolver columns_of(const Scope& scope);
  static engine::Type type_of(const Node* expression);

  // bind_from.cpp
  Rows bind_item(Scope& scope, Node* item, Bare bare);
  Rows bind_join(Scope& scope, const JoinExpr* join, Bare bare);
  Rows bind_entry(Scope& scope, int index);
  Rows bind_derived(Scope& scope, int index, Bare bare);
  Rows complete_range(Scope& scope, int index, Rows rows, Bare bare);
  Rows join(plan::JoinKind kind, const Rows& left, const Rows& right, ExprPtr condition);

  // bind_scan.cpp
  Rows bind_scan(const RangeTblEntry* entry, Range& range);
  const plan::Schedule& schedule_of(const pg::QueryEntry& query);

  // bind_window.cpp
  Rows bind_window(Scope& scope, const JoinExpr* join, const FuncExpr* marker);
  Rows as_relation(const Rows& rows);

  // bind_grouping.cpp
  class Grouping;
  Rows bind_grouping(const Scope& scope, const Rows& input, Fields fields, const std::vector<Node*>& values);

  // bind_set_operation.cpp
  Rows bind_set_operation(Scope& scope, Node* operation, const Names& names, Bare bare);
  Rows coerce(const Scope& scope, const Rows& input, const Fields& columns);

  Relations& relations_;
  Options options_;
  Builder builder_;
  bool reads_stream_ = false;
  std::shared_ptr<std::map<Oid, plan::Schedule>> schedules_ = std::make_shared<std::map<Oid, plan::Schedule>>();
};

}  // namespace dsms::cql
