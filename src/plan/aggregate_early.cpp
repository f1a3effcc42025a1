// A partial aggregate groups by every column that is read between it and the final one. The rows that it folds
// together would therefore all have met the same fate on the way, whatever a joined table holds then or later.
#include <algorithm>

#include "engine/aggregate/functions.hpp"
#include "engine/data/window_bounds.hpp"
#include "plan/approximation.hpp"
#include "plan/rewrites.hpp"

namespace dsms::plan {

namespace {

using engine::AggregateCall;

// What is wanted of a node: rows that have the columns `kept`, and the calls' results as `results`.
struct Partials {
  Columns kept;
  std::vector<AggregateCall> calls;
  Fields results;
  bool under_join = false;

  bool can_be_computed_from(const Fields& fields) const {
    return std::ranges::all_of(
        calls, [&](const AggregateCall& call) { return !call.argument || reads_only(call.argument, fields); });
  }
};

// These return nullptr where the node cannot give partial results. An expression that can fail is never passed, since
// it must see, and reject, single rows.
NodePtr fold(const NodePtr& node, Partials wanted, ColumnMaker& maker);

NodePtr fold_panes(const NodePtr& window, const Partials& wanted, const engine::WindowSpec& panes) {
  const Fields keys = only(window->fields, wanted.kept);
  return make_node({Aggregate{columns_for(keys), wanted.calls, panes, true}, window->inputs,
                    concatenated(keys, wanted.results), Edge::kStream});
}

NodePtr fold_window(const NodePtr& node, const Partials& wanted) {
  const engine::WindowSpec& spec = as<Window>(node)->spec;
  // Such a window keeps nothing, so there is nothing to save.
  if (!spec.range && !spec.slide && !wanted.under_join) return nullptr;
  return with_inputs(node, {fold_panes(node, wanted, spec)});
}

// Rows of one partition and one instant are in the same session, so only their first and last times matter.
NodePtr fold_sessions(const NodePtr& node, Partials wanted, ColumnMaker& maker) {
  Window window = *as<Window>(node);
  if (window.spec.session_max || window.last_time) return nullptr;
  wanted.kept.insert(window.partition.begin(), window.partition.end());
  const ExprPtr time = column_expr(node->fields[position_of(node->fields, window.time)]);
  const auto add_time = [&](const char* name, engine::Extreme extreme) {
    wanted.calls.push_back({extreme_function(name, time->type, extreme), time, false});
    return wanted.results.emplace_back(maker.make(call_text(wanted.calls.back()), time->type)).id;
  };
  window.time = add_time("min", engine::Extreme::kLeast);
  window.last_time = add_time("max", engine::Extreme::kGreatest);
  const NodePtr panes = fold_panes(node, wanted, {});
  return make_node({std::move(window), {panes}, panes->fields, node->edge});
}

NodePtr fold_compute(const NodePtr& node, Partials wanted, ColumnMaker& maker) {
  const Exprs& values = as<Compute>(node)->values;
  if (std::ranges::any_of(values, engine::can_fail)) return nullptr;
  for (AggregateCall& call : wanted.calls) {
    if (!call.argument) continue;
    call.argument = inline_values(call.argument, node->fields, values);
    if (call.argument->op != engine::Op::kColumn) return nullptr;
  }
  const Fields kept = only(node->fields, std::exchange(wanted.kept, {}));
  Exprs outputs;
  for (const Field& field : kept) outputs.push_back(values[position_of(node->fields, field.id)]);
  add_columns(wanted.kept, outputs);
  const NodePtr input = fold(node->inputs[0], wanted, maker);
  if (!input) return nullptr;
  for (const Field& result : wanted.results) outputs.push_back(column_expr(result));
  return make_compute(input, std::move(outputs), concatenated(kept, wanted.results));
}

// A row that was padded with NULLs has no partial results, yet counts as one row.
NodePtr count_padded_rows(const NodePtr& join, const Partials& padded, const Fields& results) {
  const Fields kept = only(join->fields, padded.kept);
  Exprs values = columns_for(kept);
  for (size_t i = 0; i < results.size(); ++i) {
    const ExprPtr partial = column_expr(padded.results[i]);
    values.push_back(padded.calls[i].argument ? partial
                                              : make_expr(engine::Op::kCoalesce, {partial, engine::bigint_expr(1)}));
  }
  return make_compute(join, std::move(values), concatenated(kept, results));
}

NodePtr fold_join(const NodePtr& node, Partials wanted, ColumnMaker& maker) {
  const Join& join = *as<Join>(node);
  // Few rows have the same time, so a join that is bounded by it would gain nothing.
  if (can_fail(join.condition) || join.drops_rows()) return nullptr;
  add_columns(wanted.kept, {join.condition});
  add_columns(wanted.kept, join.keys);
  wanted.under_join = true;
  for (size_t side = 0; side < (has_pairs(join.kind) ? 2 : 1); ++side) {
    // A join of windows keeps equal rows only once anyway.
    const Schedule other = schedule_of(node->inputs[1 - side]);
    if (wanted.calls.empty() && (other.every_instant || !other.slides.empty())) continue;
    if (!wanted.can_be_computed_from(node->inputs[side]->fields)) continue;

    Partials below = wanted;
    const bool padded = is_padded(join.kind, side);
    if (padded) {
      for (Field& result : below.results) result = maker.make(result.name, result.type);
    }
    std::vector<NodePtr> inputs = node->inputs;
    inputs[side] = fold(inputs[side], below, maker);
    if (!inputs[side]) continue;
    const NodePtr folded = with_inputs(node, std::move(inputs));
    return padded ? count_padded_rows(folded, below, wanted.results) : folded;
  }
  return nullptr;
}

NodePtr fold(const NodePtr& node, Partials wanted, ColumnMaker& maker) {
  if (is_by_time(node)) return fold_window(node, wanted);
  if (as<Compute>(node)) return fold_compute(node, std::move(wanted), maker);
  if (as<Join>(node)) return fold_join(node, std::move(wanted), maker);
  if (const auto* window = as<Window>(node); window != nullptr && window->spec.session_gap)
    return fold_sessions(node, std::move(wanted), maker);
  if (const auto* expand = as<Expand>(node)) {
    for (const Exprs& list : expand->lists) add_columns(wanted.kept, list);
  } else if (is_approximation(node, Approximation::Kind::kWeights)) {
    wanted.kept.insert(approximation_of(node)->reads.front());
  } else if (const auto* filter = as<Filter>(node); filter != nullptr && !can_fail(filter->condition)) {
    add_columns(wanted.kept, {filter->condition});
  } else {
    return nullptr;
  }
  const NodePtr input = fold(node->inputs[0], std::move(wanted), maker);
  return input ? with_inputs(node, {input}) : nullptr;
}

NodePtr split(const NodePtr& node, ColumnMaker& maker) {
  Aggregate last = *as<Aggregate>(node);
  Partials wanted;
  add_columns(wanted.kept, last.keys);
  for (AggregateCall& call : last.calls) {
    if (call.distinct) {
      add_columns(wanted.kept, {call.argument});
      continue;
    }
    if (!split_call(call, wanted.calls, wanted.results, maker)) return node;
  }
  const NodePtr input = fold(node->inputs[0], std::move(wanted), maker);
  return input ? make_node({std::move(last), {input}, node->fields, node->edge}) : node;
}

}  // namespace

bool split_call(AggregateCall& call, std::vector<AggregateCall>& partials, Fields& results, ColumnMaker& maker) {
  const auto halves = call.function->split();
  if (!halves) return false;
  partials.push_back({halves->partial, call.argument, false});
  results.push_back(maker.make(call_text(call), halves->partial->result_type()));
  call = {halves->combine, column_expr(results.back()), false};
  return true;
}

NodePtr aggregate_early(const NodePtr& root, engine::Duration tick, ColumnMaker& maker) {
  return bottom_up(root, [&](const NodePtr& written) {
    const auto* aggregate = as<Aggregate>(written);
    if (aggregate == nullptr) return written;
    // An aggregate below may have gone under its window. What reads its results can follow, and then so can this one.
    const NodePtr node = with_inputs(written, {push_computes(written->inputs[0], maker)});
    const NodePtr& input = node->inputs[0];
    // A tumbling window is one pane, whose groups are final. With no keys, an empty one still needs its row.
    if (is_by_time(input) && is_tumbling(as<Window>(input)->spec, tick) && !aggregate->keys.empty()) {
      const Aggregate whole{aggregate->keys, aggregate->calls, as<Window>(input)->spec, false};
      return with_inputs(input, {make_node({whole, input->inputs, node->fields, Edge::kStream})});
    }
    return split(node, maker);
  });
}

}  // namespace dsms::plan
