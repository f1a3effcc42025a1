// Window functions. Each window of a SELECT adds the results of its calls to the rows.
#include <fmt/ranges.h>

#include <algorithm>

#include "cql/bind/binder.hpp"
#include "cql/bind/branches.hpp"
#include "cql/bind/packing.hpp"
#include "cql/bind/stage.hpp"
#include "cql/meaning/window_functions.hpp"
#include "cql/tree/synthesis.hpp"
#include "engine/expression/comparison.hpp"

namespace dsms::cql {

namespace {

using engine::column_expr;
using engine::OverCall;

struct WindowCalls {
  std::vector<const WindowClause*> windows;
  std::vector<WindowFunc*> calls;
};

bool sort_alike(const WindowClause* one, const WindowClause* other) {
  return pg::call(equal, one->partitionClause, other->partitionClause) &&
         pg::call(equal, one->orderClause, other->orderClause);
}

// Gives a query of one partition these windows, numbered from 1, with `order` as the keys that they all sort by.
void add_windows(Query* select, const std::vector<const WindowClause*>& windows, const Nodes& order) {
  List* order_clauses = copy_of(windows[0]->orderClause);
  for (int place = 0; place < std::ssize(order); ++place) {
    TargetEntry* key = make_target(order[place], list_length(select->targetList) + 1);
    key->resjunk = true;
    key->ressortgroupref = list_nth_node(SortGroupClause, order_clauses, place)->tleSortGroupRef = place + 1;
    append(select->targetList, key);
  }
  for (const WindowClause* window : windows) {
    WindowClause* own = copy_of(window);
    own->partitionClause = NIL;
    own->orderClause = order_clauses;
    own->refname = nullptr;
    own->winref = list_length(select->windowClause) + 1;
    append(select->windowClause, own);
  }
  select->hasWindowFuncs = true;
}

// For a call whose arguments are packed, on an input of that record and the time.
engine::ProcedurePtr hosted_procedure(WindowFunc* call, const WindowClause* window, const Fields& input) {
  call->winref = 1;
  Query* select = make_select({as_node(call)}, pg::input_entry(0, input));
  // The rows come in order, and only a RANGE needs to read their time.
  WindowClause* own = copy_of(window);
  Nodes order;
  if ((window->frameOptions & FRAMEOPTION_RANGE) != 0) {
    order.push_back(make_column(2, input[1].type.sql));
  } else {
    own->orderClause = NIL;
  }
  add_windows(select, {own}, order);
  return pg::make_procedure({.query = select, .inputs = {input}, .text = function_name(call->winfnoid)});
}

void advise_on_endless_frame(const Origin& origin, const WindowFunc* call) {
  pg::report(NOTICE, origin.at(call->location,
                               pg::Error(ERRCODE_SUCCESSFUL_COMPLETION,
                                         fmt::format("this query keeps all of the stream's rows, to compute {}()",
                                                     function_name(call->winfnoid)))
                                   .hint("Give the frame a start, such as ROWS 100 PRECEDING.")));
}

// All the columns that the rest of the SELECT reads. Each value that it reads is known afterwards.
Fields columns_needed(Frame& frame) {
  std::set<engine::ColumnId> needed;
  frame.visit_reads(frame.scope.targets, [&](Node* node) {
    ExprPtr value = frame.find(node);
    if (!value) value = frame.note(node, frame.scope.resolve(node));
    needed.merge(engine::columns_of(value));
  });
  for (const Field& key : frame.keys) needed.insert(key.id);
  Fields fields;
  std::ranges::copy_if(frame.rows.node->fields, std::back_inserter(fields),
                       [&](const Field& field) { return needed.contains(field.id); });
  // Whatever else is known would refer to columns that are about to go.
  std::erase_if(frame.known,
                [&](const auto& entry) { return !std::ranges::includes(needed, engine::columns_of(entry.second)); });
  return fields;
}

}  // namespace

// For a query that gives a relation.
void Binder::advise_on_window_functions(const Scope& scope) {
  const Query* query = scope.query;
  if (!options_.advise || !query->hasWindowFuncs || is_grouped(query) || scope.origin.is_in_view() ||
      !relations_.gives_stream(query, as_node(query->jointree), scope.level)) {
    return;
  }
  pg::report(NOTICE,
             scope.origin.at_keyword(
                 {"over"}, pg::Error(ERRCODE_SUCCESSFUL_COMPLETION,
                                     "this query keeps all of the stream's rows, since their results can change")
                               .hint("Give the stream a window. Or order OVER by the stream's time column or instant, "
                                     "with frames that end at the current row.")));
}

void Binder::bind_window_functions(Frame& frame) {
  // Windows that divide and sort alike must see rows that tie in one order, so they run together.
  std::vector<WindowCalls> sorted;
  const NodePtr input = frame.rows.node;
  for (const WindowClause* window : pg::Elements<WindowClause>(frame.scope.query->windowClause)) {
    const std::vector<WindowFunc*> calls = calls_over(window, frame.scope.targets);
    if (calls.empty()) continue;
    if (frame.rows.time) {
      bind_running_calls(frame, window, calls);
    } else if (frames_whole_partition(window) && std::ranges::all_of(calls, native_aggregate_of)) {
      bind_partition_totals(frame, input, window, calls);
    } else {
      auto alike =
          std::ranges::find_if(sorted, [&](const WindowCalls& other) { return sort_alike(window, other.windows[0]); });
      if (alike == sorted.end()) alike = sorted.emplace(sorted.end());
      alike->windows.push_back(window);
      std::ranges::copy(calls, std::back_inserter(alike->calls));
    }
  }
  for (const auto& [windows, calls] : sorted) {
    if (!std::ranges::all_of(calls, [](const WindowFunc* call) { return numbering_of(call).has_value(); })) {
      bind_general_windows(frame, windows, calls);
      continue;
    }
    plan::TopK top = bind_order(frame, windows[0]->partitionClause, windows[0]->orderClause);
    for (const WindowFunc* call : calls) {
      top.numbering = numbering_of(call).value();
      frame.rows.node = builder_.top(frame.rows.node, top);
      frame.note(call, column_expr(frame.rows.node->fields.back()));
    }
  }
}

void Binder::bind_running_calls(Frame& frame, const WindowClause* window, const std::vector<WindowFunc*>& calls) {
  plan::Over over{column_ids(bind_partition(frame, window->partitionClause)), frame.rows.time.value().id, {}};
  Node* order = frame.scope.key(linitial_node(SortGroupClause, window->orderClause)->tleSortGroupRef);
  if (instant_source(order) != nullptr) over.time = bind_column(frame, order).id;
  Fields results;
  const auto add = [&](OverCall call, Field result) {
    over.calls.push_back(std::move(call));
    return column_expr(results.emplace_back(std::move(result)));
  };
  for (WindowFunc* function : calls) {
    const std::optional<OverCall> native = running_call(function, window);
    OverCall call = native ? *native : hosted_call(function, window).value();
    if (!native) {
      if (options_.advise && call.rows == kAllRows) advise_on_endless_frame(frame.scope.origin, function);
      WindowFunc* packed = copy_of(function);
      call.call.argument = bind_value(frame, pack_arguments(packed));
      call.procedure = hosted_procedure(packed, window, {builder_.field(call.call.argument), frame.rows.time.value()});
      frame.note(function, add(call, builder_.field(function_name(function->winfnoid), type_of(function))));
      continue;
    }
    if (call.kind == OverCall::Kind::kAggregate) {
      const AddAggregate add_part = [&](const engine::AggregateCall& part) {
        call.call = part;
        return add(call, builder_.field(part));
      };
      frame.note(function, bind_aggregate(native_aggregate_of(function), resolver(frame), add_part));
      continue;
    }
    if (function->args != NIL) call.call.argument = bind_value(frame, linitial(function->args));
    ExprPtr value = add(call, builder_.field(function_name(function->winfnoid), type_of(function)));
    if (const bool has_default = list_length(function->args) == 3; has_default) {
      const ExprPtr number =
          add({.kind = OverCall::Kind::kNumber}, builder_.field("row_number", engine::bigint_type()));
      const ExprPtr is_early =
          comparison_expr(engine::Comparison::kLessOrEqual, number, engine::bigint_expr(call.rows.value()));
      value = engine::make_expr(engine::Op::kCase, {is_early, bind_value(frame, lthird(function->args)), value});
    }
    frame.note(function, value);
  }
  NodePtr& rows = frame.rows.node;
  rows = builder_.add({std::move(over), {rows}, concatenated(rows->fields, results), plan::Edge::kStream});
}

// Aggregates over whole partitions are an aggregation that is joined back to the rows. If it can, it reads them
// as `input`, which lacks the joins for other windows.
void Binder::bind_partition_totals(Frame& frame, const NodePtr& input, const WindowClause* window,
                                   const std::vector<WindowFunc*>& calls) {
  plan::Aggregate totals{column_exprs(frame.keys), {}};
  for (const SortGroupClause* clause : pg::Elements<SortGroupClause>(window->partitionClause)) {
    totals.keys.push_back(bind_value(frame, frame.scope.key(clause->tleSortGroupRef)));
  }
  Fields fields;
  Exprs terms;
  Exprs read = totals.keys;
  for (const ExprPtr& key : totals.keys) {
    terms.push_back(
        engine::make_expr(engine::Op::kNotDistinct, {key, column_expr(fields.emplace_back(builder_.field(key)))}));
  }
  const AddAggregate add = [&](const engine::AggregateCall& call) {
    totals.calls.push_back(call);
    read.push_back(call.argument);
    return column_expr(fields.emplace_back(builder_.field(call)));
  };
  for (const WindowFunc* call : calls)
    frame.note(call, bind_aggregate(native_aggregate_of(call), resolver(frame), add));
  NodePtr& rows = frame.rows.node;
  rows = builder_.join({plan::JoinKind::kInner, engine::conjunction(terms)}, rows,
                       builder_.add({std::move(totals), {reads_only(read, input) ? input : rows}, fields}));
}

// Each call gets the rows of one partition, and gives them back with the functions' results.
void Binder::bind_general_windows(Frame& frame, const std::vector<const WindowClause*>& windows,
                                  const std::vector<WindowFunc*>& calls) {
  const WindowClause* window = windows[0];
  const auto bind = [&](Node* value) { return bind_value(frame, value); };
  StageInput input(builder_);
  const Fields partition = bind_partition(frame, window->partitionClause);
  for (const Field& key : partition) input.add(column_expr(key));
  Nodes order;
  for (const SortGroupClause* clause : pg::Elements<SortGroupClause>(window->orderClause)) {
    order.push_back(input.add(bind(frame.scope.key(clause->tleSortGroupRef))));
  }
  Nodes values;
  Names names;
  for (const WindowFunc* written : calls) {
    WindowFunc* call = copy_of(written);
    const ExprPtr filter = call->aggfilter != nullptr ? bind(as_node(call->aggfilter)) : nullptr;
    if (filter) call->aggfilter = reinterpret_cast<Expr*>(input.add(filter));
    call->winref = std::ranges::find(windows, written->winref, &WindowClause::winref) - windows.begin() + 1;
    call->args = NIL;
    for (Node* argument : pg::Elements<Node>(written->args))
      append(call->args, input.add_argument(argument, filter, bind));
    values.push_back(as_node(call));
    names.push_back(function_name(call->winfnoid));
  }
  const std::string text = fmt::format("{} OVER", fmt::join(names, ", "));
  const Fields passed = columns_needed(frame);
  for (const Field& field : passed) {
    values.push_back(input.add(column_expr(field)));
    names.push_back(field.name);
  }

  Query* select = input.select(values);
  add_windows(select, windows, order);
  frame.rows.node = run_by_key(input.finish(frame.rows.node), partition.size(), select, names, text);
  const Fields& results = frame.rows.node->fields;
  frame.rename(passed, {results.begin() + std::ssize(calls), results.end()});
  for (size_t call = 0; call < calls.size(); ++call) frame.note(calls[call], column_expr(results[call]));
}

}  // namespace dsms::cql
