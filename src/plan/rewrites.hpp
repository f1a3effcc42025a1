// The rewrites, in the order in which `optimise` first runs them. Each keeps the root's columns and their order.
#pragma once

#include "engine/join/range_index.hpp"
#include "plan/tree.hpp"

namespace dsms::plan {

// Gives each ToStream its schedule, before other rewrites move or drop windows.
NodePtr fix_schedules(const NodePtr& root);

// Restates grouping sets, three-valued marks and longest-prefix joins with simpler nodes.
NodePtr lower(const NodePtr& root, ColumnMaker& maker);

// Moves conditions towards the sources, and orders inner joins so that conditions connect them.
NodePtr push_filters(const NodePtr& root);

// Joins the inputs on the conditions, none of which reads only one input unless it can fail.
NodePtr order_joins(const std::vector<NodePtr>& inputs, const Exprs& conditions);

// Makes the keys of joins, and the keys and arguments of aggregates, plain columns.
NodePtr extract_keys(const NodePtr& root, ColumnMaker& maker);
bool has_key_operator(const ExprPtr& term);
// If the term has two arguments, each of which reads one side of a join of these fields, the side of the first.
std::optional<size_t> first_side(const ExprPtr& term, const Fields& left, const Fields& right);
// The same, if it could be a key of the join.
std::optional<size_t> key_side(const ExprPtr& term, const Fields& left, const Fields& right);
// The ranges that a join's condition implies, once its keys are taken out.
std::array<engine::RangeEnds, 2> ranges_of(const Node& node);

// Moves computations under joins, unions and windows, so that each runs once for a row.
NodePtr push_computes(const NodePtr& root, ColumnMaker& maker);

NodePtr prune_columns(const NodePtr& root);

// Under a join that only widens its rows, as with a grand total, keeps just those that a TopK above it could show.
NodePtr preselect_top(const NodePtr& root);

// Lets joins and groups drop what the clock has passed.
NodePtr use_time_bounds(const NodePtr& root, engine::Duration tick);

// Folds each pane of a window into one row for each group, so that the window and any joins above it keep those.
NodePtr aggregate_early(const NodePtr& root, engine::Duration tick, ColumnMaker& maker);
// Adds the call's partial half to `partials` and its column to `results`, and leaves in `call` the half that combines
// those. Returns false if the function has no halves.
bool split_call(engine::AggregateCall& call, std::vector<engine::AggregateCall>& partials, Fields& results,
                ColumnMaker& maker);

// Drops a window whose rows the ToStream above it would emit once each anyway.
NodePtr drop_windows(const NodePtr& root, engine::Duration tick);

// Keeps out of a window by time the rows that others of their instant keep out of the TopK above it. That takes a TopK
// on a stream, which may pass on more rows than its limit.
NodePtr shortlist_panes(const NodePtr& root);

// Lets joins and groups drop what declared constraints allow, and gives them the streams to check.
NodePtr use_constraints(const NodePtr& root, ColumnMaker& maker);

}  // namespace dsms::plan
