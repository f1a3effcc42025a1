// What the rewrites use to inspect and rebuild plans.
#pragma once

#include "engine/expression/fields.hpp"
#include "plan/node.hpp"

namespace dsms::plan {

using Columns = std::set<ColumnId>;
using Exprs = std::vector<ExprPtr>;

template <typename Op>
const Op* as(const NodePtr& node) {
  return std::get_if<Op>(&node->op);
}

// Makes columns with ids that no other has.
class ColumnMaker {
 public:
  explicit ColumnMaker(ColumnId next) : next_(next) {}

  Field make(std::string name, engine::Type type) { return {next_++, std::move(name), std::move(type)}; }
  Field make(const ExprPtr& value) { return make(engine::to_text(value), value->type); }

 private:
  ColumnId next_;
};

// Gathers expressions to compute beside a node's own columns.
class Extension {
 public:
  Extension(NodePtr input, ColumnMaker& maker);

  // The column that will have this value.
  ExprPtr column_for(const ExprPtr& value);
  NodePtr finish() const;

 private:
  NodePtr input_;
  ColumnMaker& maker_;
  Exprs values_;
  Fields fields_;
};

Columns ids_of(const Fields& fields);
Exprs columns_for(const Fields& fields);
// Those of the fields that are wanted, in their order.
Fields only(const Fields& fields, const Columns& wanted);
void add_columns(Columns& columns, const Exprs& exprs);
bool reads_only(const ExprPtr& expr, const Fields& fields);
Exprs followed_by(Exprs first, const Exprs& second);
// Puts `values[i]` for `fields[i]`.
ExprPtr inline_values(const ExprPtr& expr, const Fields& fields, const Exprs& values);
// As SQL, for explain.
std::string call_text(const engine::AggregateCall& call);

// Whether a row is in the window or not whatever the other rows are.
bool is_by_time(const NodePtr& node);
// A Compute that only picks and renames columns.
bool is_projection(const NodePtr& node);
// Whether no row is ever retracted.
bool only_grows(const NodePtr& node);
// Whether a Join has to retract pairs.
bool has_retractions(const Node& node);
// Whether the result has the side's unmatched rows.
bool keeps_unmatched(JoinKind kind, size_t side);
// Whether the side's columns can be NULL for want of a match.
bool is_padded(JoinKind kind, size_t side);
// Whether the result has a row for each match.
bool has_pairs(JoinKind kind);
// The fields that a node adds to those that it passes on from its inputs.
Fields added_fields(const NodePtr& node);

NodePtr make_node(Node node);
// The node over other inputs. If it passes its inputs' fields on, it gets theirs.
NodePtr with_inputs(const NodePtr& node, std::vector<NodePtr> inputs);
// `added` has the last field of a kMark or kSingle join.
NodePtr make_join(Join join, NodePtr left, NodePtr right, const Fields& added = {});
// These three return the input if there is nothing to do.
NodePtr make_filter(const NodePtr& input, Exprs terms);
NodePtr make_compute(const NodePtr& input, Exprs values, Fields fields);
NodePtr make_projection(const NodePtr& input, const Fields& fields);

using Rule = std::function<NodePtr(const NodePtr&)>;
NodePtr map_inputs(const NodePtr& node, const Rule& rule);
// Applies the rule to each node, after its inputs.
NodePtr bottom_up(const NodePtr& node, const Rule& rule);

}  // namespace dsms::plan
