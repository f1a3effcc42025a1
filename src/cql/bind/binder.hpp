// From an analysed query to a naive logical plan. Each clause has its file in this folder.
#pragma once

#include "cql/bind/builder.hpp"
#include "cql/bind/coverage.hpp"
#include "cql/bind/scope.hpp"
#include "cql/meaning/windows_read.hpp"
#include "cql/tree/markers.hpp"
#include "cql/tree/references.hpp"
#include "pg/procedure.hpp"

namespace dsms::cql {

class Bounds;

class Binder {
 public:
  struct Options {
    Timing timing;
    bool advise = false;
    Coverage coverage{};
  };

  Binder(Relations& relations, Options options) : relations_(relations), options_(std::move(options)) {}

  plan::Query bind(Query* query, const Origin& origin);
  bool reads_stream() const { return reads_stream_; }

 private:
  // What becomes of a stream that has no window.
  enum class Bare : uint8_t { kStaysStream, kUnbounded };

  // A subquery that reads the query round it through parameters alone.
  struct Subquery {
    Query* query;
    Exprs arguments;
  };

  // A subquery's rows for one outer row: those of `node` for which all `terms` hold. `terms` and `values`, the select
  // list, read both. Without a node there is one row, or none if a term fails.
  struct Matches {
    NodePtr node;
    Exprs terms;
    Exprs values;
  };

  // select.cpp
  Rows bind_query(Query* query, const Scope* outer, const Origin& origin, const Names& names, Bare bare);
  void bind_clauses(Frame& frame, const Names& names);
  void bind_set_functions(Frame& frame);
  void bind_select_list(Frame& frame, const Names& names);
  Rows project(const Rows& input, Fields fields, Exprs values);

  // value.cpp
  Resolver resolver(Frame& frame);
  ExprPtr resolve_sublink(Frame& frame, SubLink* link, Node* guard);
  ExprPtr bind_value(Frame& frame, void* flattened);
  Field bind_column(Frame& frame, void* flattened);
  void bind_filter(Frame& frame, const Nodes& conditions);

  // from.cpp
  Rows bind_from(Scope& scope, Bare bare);
  Rows bind_item(Scope& scope, Node* item, Bare bare, const Rows& before = {});
  Rows bind_join(Scope& scope, const JoinExpr* join, Bare bare, const Rows& before);
  ExprPtr bind_longest_prefix(Frame& addresses, Frame& networks, const JoinExpr* join);
  Rows bind_entry(Scope& scope, int index, Bare bare);
  Rows bind_derived(Scope& scope, int index);
  Rows complete_range(Scope& scope, int index, Rows rows, Bare bare);
  Rows join(plan::JoinKind kind, const Rows& left, const Rows& right, ExprPtr condition);

  // scan.cpp
  Rows bind_scan(const RangeTblEntry* entry, Range& range);
  // nullptr unless the rows are constants.
  NodePtr bind_values(Scope& scope, int index);

  // window.cpp
  Rows bind_window(Scope& scope, const JoinExpr* join, const FuncExpr* marker);
  Rows bind_windowed(Scope& scope, const JoinExpr* join);
  Rows as_relation(const Rows& rows);

  // sizing.cpp
  // The window, if the query aggregates over one with RANGE AUTO and reads nothing else.
  static const JoinExpr* auto_window_of(const Query* query);
  Rows bind_sized_stream(Scope& scope, const JoinExpr* window);
  void size_window(Frame& frame, const JoinExpr* window);
  // As for GROUP BY.
  static void require_equality(const Node* key, const Origin& origin);

  // pattern.cpp
  class Recognition;
  Rows bind_pattern(Scope& scope, const Names& names, Bare bare);

  // operator.cpp
  Rows bind_operator(Scope& scope, Bare bare);
  Rows bind_stream(Marker marker, Query* operand, const Scope* outer, const Origin& origin, const Names& names);
  Rows bind_with_bounds(const Scope& scope, const Names& names);
  Bounds bounds_of(const Scope& scope);

  // rollup.cpp
  class Levels;
  Rows bind_levels(Marker marker, Query* operand, const Scope& outer, const Names& names);

  // grouping.cpp
  class Grouping;
  void bind_grouping(Frame& frame);

  // over.cpp
  void advise_on_window_functions(const Scope& scope);
  void bind_window_functions(Frame& frame);
  void bind_running_calls(Frame& frame, const WindowClause* window, const std::vector<WindowFunc*>& calls);
  void bind_partition_totals(Frame& frame, const NodePtr& input, const WindowClause* window,
                             const std::vector<WindowFunc*>& calls);
  void bind_general_windows(Frame& frame, const std::vector<const WindowClause*>& windows,
                            const std::vector<WindowFunc*>& calls);

  // order.cpp
  Fields bind_partition(Frame& frame, const List* clauses);
  plan::TopK bind_order(Frame& frame, const List* partition, const List* order);
  void bind_limit(Frame& frame);

  // set_operation.cpp
  void bind_set_operation(Frame& frame, const Names& names, Bare bare);
  Rows bind_set_operand(Scope& scope, Node* operation, const Names& names, Bare bare);
  Rows coerce(const Scope& scope, const Rows& input, const Fields& columns);

  // subquery.cpp
  // `guard`, if there is one, is true for the rows that come to the subquery. The others must not make it fail.
  ExprPtr bind_sublink(Frame& frame, SubLink* link, const ExprPtr& guard);
  ExprPtr apply_sublink(Frame& frame, const SubLink* link, const ExprPtr& guard);
  bool bind_semi_join(Frame& frame, Node* condition);
  ExprPtr bind_test(Frame& frame, const SubLink* link, const Exprs& values, const ExprPtr& guard = nullptr);
  ExprPtr mark(Frame& frame, const Matches& matches, const ExprPtr& test);
  Exprs only_row(Frame& frame, Matches matches);
  Exprs null_unless_matched(Matches& matches);

  // lateral.cpp
  Rows bind_lateral(Scope& scope, int index, const Rows& left, bool keeps_unmatched, Node* condition);
  void join_lateral(Frame& frame, int index, Matches matches, bool keeps_unmatched, Node* condition);
  void apply_lateral(Frame& frame, int index, bool keeps_unmatched, Node* condition);

  // decorrelate.cpp
  class Decorrelation;
  Subquery parameterise(Frame& outer, const Query* query, const ExprPtr& guard = nullptr);
  // Nothing if it takes the general operator.
  std::optional<Matches> decorrelate(Frame& outer, const Query* query, const Names& names,
                                     const ExprPtr& guard = nullptr);

  // general.cpp
  class Extraction;
  NodePtr bind_general(Query* query, const Scope* outer, const Origin& origin, const Names& names, std::string reason);
  // Runs a subquery for each of the frame's rows, and gives its columns.
  Fields apply(Frame& frame, const Query* query, const Names& names, bool keeps_empty, std::string reason);
  // Runs a query of one input, whose first `keys` columns divide it.
  NodePtr run_by_key(const NodePtr& input, size_t keys, Query* query, const Names& names, std::string reason);
  Fields fields_for(const Query* query, const Names& names);

  Relations& relations_;
  Options options_;
  Builder builder_;
  Independence independence_;
  bool reads_stream_ = false;
};

}  // namespace dsms::cql
