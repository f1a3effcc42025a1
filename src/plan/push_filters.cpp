// A term that can fail never passes a join or a term that came before it: either may be what guards it.
#include <algorithm>

#include "engine/expression/comparison.hpp"
#include "plan/bounds.hpp"
#include "plan/rewrites.hpp"

namespace dsms::plan {

namespace {

NodePtr push(const NodePtr& node, Exprs terms);

// Removes and returns the terms that cannot fail and read only these fields.
Exprs take_safe_terms(Exprs& terms, const Fields& fields) {
  const auto taken = std::ranges::stable_partition(
      terms, [&](const ExprPtr& term) { return can_fail(term) || !reads_only(term, fields); });
  Exprs result(taken.begin(), taken.end());
  terms.erase(taken.begin(), taken.end());
  return result;
}

// A value that is read twice is copied twice, so a chain of computations could double a term at each step.
constexpr size_t kLargestInlinedTerm = 1000;

size_t size_of(const ExprPtr& expr) {
  size_t size = 1;
  for (const ExprPtr& argument : expr->arguments) size += size_of(argument);
  return size;
}

NodePtr through_compute(const NodePtr& node, const Exprs& terms) {
  const Exprs& values = as<Compute>(node)->values;
  Fields repeatable;
  for (size_t i = 0; i < values.size(); ++i) {
    if (!can_fail(values[i]) && is_repeatable(values[i])) repeatable.push_back(node->fields[i]);
  }
  Exprs below;
  Exprs above;
  for (const ExprPtr& term : terms) {
    const bool may_pass = reads_only(term, repeatable) && (above.empty() || !can_fail(term));
    const ExprPtr inlined = may_pass ? inline_values(term, node->fields, values) : nullptr;
    if (inlined && size_of(inlined) <= std::max(size_of(term), kLargestInlinedTerm)) {
      below.push_back(inlined);
    } else {
      above.push_back(term);
    }
  }
  return make_filter(with_inputs(node, {push(node->inputs[0], std::move(below))}), std::move(above));
}

NodePtr through_union(const NodePtr& node, const Exprs& terms) {
  return map_inputs(node, [&](const NodePtr& input) {
    Exprs own;
    for (const ExprPtr& term : terms) own.push_back(inline_values(term, node->fields, columns_for(input->fields)));
    return push(input, std::move(own));
  });
}

// Lists the inputs and terms of a nest of inner joins. A join with a term that can fail stays whole.
void flatten(const NodePtr& node, std::vector<NodePtr>& inputs, Exprs& terms) {
  for (const NodePtr& input : node->inputs) {
    const auto* join = as<Join>(input);
    if (join != nullptr && join->kind == JoinKind::kInner && !can_fail_on(join->condition, input->inputs)) {
      flatten(input, inputs, terms);
    } else {
      inputs.push_back(input);
    }
  }
  terms = followed_by(std::move(terms), conjuncts(as<Join>(node)->condition));
}

NodePtr through_inner_joins(const NodePtr& node, const Exprs& above) {
  std::vector<NodePtr> inputs;
  Exprs terms;
  flatten(node, inputs, terms);
  terms = followed_by(std::move(terms), above);
  for (NodePtr& input : inputs) input = push(input, take_safe_terms(terms, input->fields));
  return make_projection(order_joins(inputs, terms), node->fields);
}

NodePtr through_other_join(const NodePtr& node, Exprs above) {
  const JoinKind kind = as<Join>(node)->kind;
  Exprs on = conjuncts(as<Join>(node)->condition);
  std::vector<NodePtr> inputs = node->inputs;
  for (size_t side = 0; side < 2; ++side) {
    Exprs below;
    if (!keeps_unmatched(kind, side)) below = take_safe_terms(on, inputs[side]->fields);
    if (!is_padded(kind, side)) below = followed_by(std::move(below), take_safe_terms(above, inputs[side]->fields));
    inputs[side] = push(inputs[side], std::move(below));
  }
  return make_filter(make_join({kind, conjunction(std::move(on))}, inputs[0], inputs[1], added_fields(node)),
                     std::move(above));
}

// The highest value of a bigint column that passes the term, if the term says.
std::optional<int64_t> highest_passing(const ExprPtr& term, ColumnId column) {
  using enum engine::Comparison;
  const auto comparison = engine::comparison_of(term);
  if (!comparison && term->op != engine::Op::kEqual) return std::nullopt;
  const bool reversed = term->arguments[0]->op == engine::Op::kConstant;
  const engine::Expr& value = *term->arguments[reversed ? 1 : 0];
  const engine::Expr& bound = *term->arguments[reversed ? 0 : 1];
  if (value.op != engine::Op::kColumn || value.column != column || bound.op != engine::Op::kConstant)
    return std::nullopt;
  const int64_t number = std::max<int64_t>(0, *bound.constant->values<int64_t>());
  if (comparison == (reversed ? kGreater : kLess)) return number - 1;
  return !comparison || comparison == (reversed ? kGreaterOrEqual : kLessOrEqual) ? std::optional(number)
                                                                                  : std::nullopt;
}

// Makes a limit of `row_number() <= 3` and the like.
NodePtr through_top_k(const NodePtr& node, const Exprs& terms) {
  TopK top = *as<TopK>(node);
  Exprs above;
  for (const ExprPtr& term : terms) {
    const auto highest = top.numbered && !top.with_ties ? highest_passing(term, node->fields.back().id) : std::nullopt;
    if (highest) top.limit = std::min(top.limit.value_or(INT64_MAX), std::max(*highest, top.offset) - top.offset);
    if (!highest || term->op == engine::Op::kEqual) above.push_back(term);
  }
  return make_filter(make_node({std::move(top), {push_filters(node->inputs[0])}, node->fields, node->edge}),
                     std::move(above));
}

// The node, filtered by the terms.
NodePtr push(const NodePtr& node, Exprs terms) {
  if (const auto* filter = as<Filter>(node))
    return push(node->inputs[0], followed_by(conjuncts(filter->condition), terms));
  if (as<Compute>(node)) return through_compute(node, terms);
  if (as<TopK>(node)) return through_top_k(node, terms);
  if (as<UnionAll>(node)) return through_union(node, terms);
  if (is_by_time(node)) return with_inputs(node, {push(node->inputs[0], std::move(terms))});
  if (const auto* join = as<Join>(node)) {
    return join->kind == JoinKind::kInner ? through_inner_joins(node, terms)
                                          : through_other_join(node, std::move(terms));
  }
  std::vector<NodePtr> inputs;
  for (const NodePtr& input : node->inputs) {
    const bool takes_rows_singly = as<Apply>(node) && inputs.empty();
    inputs.push_back(push(input, takes_rows_singly ? take_safe_terms(terms, input->fields) : Exprs()));
  }
  return make_filter(with_inputs(node, std::move(inputs)), std::move(terms));
}

}  // namespace

NodePtr push_filters(const NodePtr& root) { return push(root, {}); }

}  // namespace dsms::plan
