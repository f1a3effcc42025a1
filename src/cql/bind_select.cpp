#include <algorithm>

#include "cql/binder.hpp"
#include "cql/inspect.hpp"
#include "cql/markers.hpp"

extern "C" {
#include <miscadmin.h>
}

namespace dsms::cql {

namespace {

struct Tumbling {
  bool aggregates = false;
  int windows = 0;
  int tumbling_windows = 0;

  void add(const plan::Node& relation) {
    if (const auto* window = std::get_if<plan::Window>(&relation.op)) {
      ++windows;
      tumbling_windows += window->spec.slide && window->spec.slide == window->spec.range ? 1 : 0;
      return;
    }
    if (const auto* aggregate = std::get_if<plan::Aggregate>(&relation.op)) aggregates |= !aggregate->calls.empty();
    for (const NodePtr& input : relation.inputs) add(*input);
  }
};

bool is_tumbling_aggregate(const plan::Node& relation) {
  Tumbling found;
  found.add(relation);
  return found.aggregates && found.windows > 0 && found.windows == found.tumbling_windows;
}

plan::ToStream::Kind kind_of(Marker marker) {
  using enum plan::ToStream::Kind;
  return marker == Marker::kIstream ? kIstream : marker == Marker::kDstream ? kDstream : kRstream;
}

}  // namespace

plan::Query Binder::bind(Query* query, const Origin& origin) {
  Names names;
  for (const TargetEntry* column : output_columns(query)) names.emplace_back(column->resname);
  NodePtr root = bind_query(query, nullptr, origin, names, Bare::kStaysStream).node;
  if (root->fields.size() > names.size()) {
    const Fields select_list(root->fields.begin(), root->fields.begin() + std::ssize(names));
    root = builder_.compute(root, select_list, column_exprs(select_list));
  }
  return {root, options_.tick.value_or(engine::kSecond), builder_.next_id()};
}

Rows Binder::bind_query(Query* query, const Scope* outer, const Origin& origin, const Names& names, Bare bare) {
  pg::call(check_stack_depth);
  refuse_unsupported(query, origin);
  Scope scope(query, outer, origin);
  if (query->setOperations != nullptr) return bind_set_operation(scope, query->setOperations, names, bare);
  return bind_select(scope, names, relations_.gives_stream(query, scope.level.outer) ? bare : Bare::kUnbounded);
}

Rows Binder::bind_select(Scope& scope, const Names& names, Bare bare) {
  const Query* query = scope.query;
  Rows rows = operator_of(query) != Marker::kNone ? bind_operator(scope, bare)
                                                  : bind_item(scope, as_node(query->jointree), bare);
  Fields fields;
  std::vector<Node*> select_list;
  for (const TargetEntry* column : output_columns(query)) {
    select_list.push_back(scope.flattened(column->expr));
    fields.push_back(builder_.field(names.at(fields.size()), type_of(as_node(column->expr))));
  }
  if (query->hasAggs || query->groupClause != NIL || query->havingQual != nullptr) {
    rows = bind_grouping(scope, rows, std::move(fields), select_list);
  } else {
    std::vector<ExprPtr> values(select_list.size());
    std::ranges::transform(select_list, values.begin(),
                           [&](Node* value) { return bind_scalar(scope, value, columns_of(scope)); });
    rows = project(rows, std::move(fields), std::move(values));
  }
  if (query->distinctClause != NIL) rows.node = builder_.distinct(rows.node);
  return rows;
}

Rows Binder::bind_operator(Scope& scope, Bare bare) {
  const Marker marker = operator_of(scope.query);
  const int operand = linitial_node(RangeTblRef, scope.query->jointree->fromlist)->rtindex;
  const NodePtr relation = bind_derived(scope, operand, Bare::kUnbounded).node;
  if (options_.advise && marker == Marker::kIstream && !scope.origin.is_in_view() && is_tumbling_aggregate(*relation)) {
    pg::report(NOTICE, scope.origin.at(location_of(scope.query->jointree->quals),
                                       pg::Error(ERRCODE_SUCCESSFUL_COMPLETION,
                                                 "ISTREAM leaves out a result that equals that of the window before")
                                           .hint("Use RSTREAM to get the results of every window.")));
  }
  const Field instant = builder_.field(kInstantColumn, engine::timestamp_type());
  const NodePtr stream = builder_.add(
      {plan::ToStream{kind_of(marker)}, {relation}, concatenated(relation->fields, {instant}), plan::Edge::kStream});
  return complete_range(scope, operand, {stream, instant, true}, bare);
}

// A stream keeps its time, as the last field.
Rows Binder::project(const Rows& input, Fields fields, std::vector<ExprPtr> values) {
  if (input.time) {
    fields.push_back(*input.time);
    values.push_back(engine::column_expr(*input.time));
  }
  return {builder_.compute(input.node, std::move(fields), std::move(values)), input.time, input.time_is_instant};
}

}  // namespace dsms::cql
