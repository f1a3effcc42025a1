// The clauses of a SELECT, in the order in which they apply.
#include "cql/bind/binder.hpp"
#include "cql/bind/bounds.hpp"
#include "cql/bind/quality.hpp"
#include "cql/bind/shape.hpp"
#include "cql/meaning/inspect.hpp"
#include "cql/meaning/settings.hpp"
#include "cql/tree/pattern_parts.hpp"
#include "cql/tree/synthesis.hpp"
#include "pg/fallback.hpp"

extern "C" {
#include <miscadmin.h>
}

namespace dsms::cql {

namespace {

bool returns_set(const Node* node) {
  const auto* function = DSMS_NODE_IF(FuncExpr, node);
  const auto* operation = DSMS_NODE_IF(OpExpr, node);
  return (function != nullptr && function->funcretset) || (operation != nullptr && operation->opretset);
}

int first_outer_value(const Query* query) {
  int location = -1;
  walk(query, [&](Node* node, int depth) {
    if (location < 0 && (is_parameter(node) || levels_up(node) >= depth)) location = location_of(node);
    return location < 0;
  });
  return location;
}

}  // namespace

plan::Query Binder::bind(Query* query, const Origin& origin) {
  const Names names = output_names(query);
  NodePtr root = bind_query(query, nullptr, origin, names, Bare::kStaysStream).node;
  if (root->fields.size() > names.size()) {
    const Fields select_list = first_fields(root, names.size());
    root = builder_.compute(root, select_list, column_exprs(select_list));
  }
  return {root, options_.timing.tick_or_default(), builder_.next_id()};
}

// The query must not read an outer row.
Rows Binder::bind_query(Query* query, const Scope* outer, const Origin& origin, const Names& names, Bare bare) {
  pg::call(check_stack_depth);
  Scope scope(query, outer, origin);
  if (!independence_.holds(query, scope.level.outer)) throw scope.misplaced_outer_value(first_outer_value(query));
  if (is_pattern(query)) return bind_pattern(scope, names, bare);
  if (!relations_.gives_stream(query, scope.level.outer)) {
    bare = Bare::kUnbounded;
    advise_on_window_functions(scope);
    if (first_bound(query) != nullptr) return bind_with_bounds(scope, names);
  }
  const char* reason = reason_for_general(scope, independence_);
  if (bare == Bare::kUnbounded &&
      (reason != nullptr || (general_operator_is_forced() && auto_window_of(query) == nullptr))) {
    return {bind_general(query, outer, origin, names, reason != nullptr ? reason : "forced")};
  }
  if (reason != nullptr) {
    throw origin.at_keyword({"from"},
                            unsupported(fmt::format("on a stream with no window, {}", reason),
                                        "Give the stream the window [NOW], and put RSTREAM round the query."));
  }

  Frame frame{scope, {}};
  if (query->setOperations != nullptr) {
    bind_set_operation(frame, names, bare);
  } else if (operator_of(query) != Marker::kNone) {
    frame.rows = bind_operator(scope, bare);
  } else {
    const JoinExpr* sized = auto_window_of(query);
    frame.rows = sized != nullptr ? bind_sized_stream(scope, sized) : bind_from(scope, bare);
    bind_filter(frame, terms_of(scope.flattened(query->jointree->quals)));
  }
  bind_clauses(frame, names);
  return frame.rows;
}

// All that follows WHERE.
void Binder::bind_clauses(Frame& frame, const Names& names) {
  const Query* query = frame.scope.query;
  if (is_grouped(query)) {
    bind_grouping(frame);
    if (const JoinExpr* sized = auto_window_of(query)) size_window(frame, sized);
  }
  note_sampling_rate(frame);
  if (is_grouped(query)) bind_filter(frame, terms_of(frame.scope.flattened(query->havingQual)));
  bind_window_functions(frame);
  if (query->hasTargetSRFs) bind_set_functions(frame);
  bind_select_list(frame, names);
  if (query->hasDistinctOn) {
    plan::TopK first = bind_order(frame, query->distinctClause, query->sortClause);
    first.limit = 1;
    frame.rows.node = builder_.top(frame.rows.node, std::move(first));
  } else if (query->distinctClause != NIL) {
    const Fields keys = frame.rows.node->fields;
    frame.rows.node = builder_.distinct(frame.rows.node, keys);
    frame.rename(keys, frame.rows.node->fields);
  }
  if (is_limited(query)) bind_limit(frame);
}

// They run side by side, so they go to PostgreSQL together.
void Binder::bind_set_functions(Frame& frame) {
  Nodes calls;
  walk(frame.scope.targets, [&](Node* node, int /*depth*/) {
    if (returns_set(node)) calls.push_back(node);
    return !returns_set(node) && !IsA(node, Query);
  });
  // What is known already, such as a group's key or a window function, is passed as a parameter.
  Exprs& parameters = frame.scope.parameters;
  const size_t own_parameters = parameters.size();
  Nodes values;
  for (Node* call : calls) {
    Node* value = rewrite_tree(call, [&](Node* node, int depth) -> Node* {
      const ExprPtr known = depth == 0 ? frame.find(node) : nullptr;
      if (!known) return nullptr;
      parameters.push_back(known);
      return pg::make_parameter(parameters.size() - 1, pg::sql_type_of(node));
    });
    values.push_back(moved_down(value, 1));
  }
  Query* select = make_select(values);
  select->hasTargetSRFs = true;
  const Fields results = apply(frame, select, output_names(select), false, "set-returning function");
  parameters.resize(own_parameters);
  for (size_t place = 0; place < calls.size(); ++place) frame.note(calls[place], engine::column_expr(results[place]));
}

// Leaves the select list, then what ORDER BY still needs, then the frame's keys and a stream's time.
void Binder::bind_select_list(Frame& frame, const Names& names) {
  const Query* query = frame.scope.query;
  const bool is_ordered = query->hasDistinctOn || is_limited(query);
  Fields fields;
  Exprs values;
  decltype(frame.known) computed;
  for (const TargetEntry* column : pg::Elements<TargetEntry>(frame.scope.targets)) {
    const Index key = column->ressortgroupref;
    if (column->resjunk && !(is_ordered && (has_key(query->sortClause, key) || has_key(query->distinctClause, key)))) {
      continue;
    }
    values.push_back(bind_value(frame, column->expr));
    const std::string name = column->resjunk ? engine::to_text(values.back()) : names.at(fields.size());
    fields.push_back(builder_.field(name, type_of(column->expr)));
    computed.emplace_back(as_node(column->expr), engine::column_expr(fields.back()));
  }
  std::ranges::move(column_exprs(frame.keys), std::back_inserter(values));
  frame.keys = builder_.renewed(frame.keys);
  frame.rows = project(frame.rows, concatenated(std::move(fields), frame.keys), std::move(values));
  frame.known = std::move(computed);
}

// A stream keeps its time, as the last field.
Rows Binder::project(const Rows& input, Fields fields, Exprs values) {
  if (input.time) {
    fields.push_back(*input.time);
    values.push_back(engine::column_expr(*input.time));
  }
  return {builder_.compute(input.node, std::move(fields), std::move(values)), input.time, input.time_is_instant};
}

}  // namespace dsms::cql
