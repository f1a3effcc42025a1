#include <algorithm>

#include "plan/rewrites.hpp"

namespace dsms::plan {

namespace {

using engine::Op;

// Equalities if there are any, or else one prefix test. A key is computed for every row, so one that can fail is taken
// only to avoid a cross product, and only if no term comes before it that could be its guard.
Exprs choose_keys(const Exprs& terms, const Fields& left, const Fields& right) {
  Exprs equalities;
  Exprs prefixes;
  for (const ExprPtr& term : terms) {
    if (!can_fail(term) && key_side(term, left, right))
      (term->op == Op::kWithin ? prefixes : equalities).push_back(term);
  }
  if (!equalities.empty()) return equalities;
  if (!prefixes.empty()) return {prefixes[0]};
  return !terms.empty() && key_side(terms[0], left, right) ? Exprs{terms[0]} : Exprs{};
}

NodePtr extract_from_join(const NodePtr& node, ColumnMaker& maker) {
  const Fields& left = node->inputs[0]->fields;
  const Fields& right = node->inputs[1]->fields;
  Join join = *as<Join>(node);
  Exprs terms = conjuncts(join.condition);
  std::array sides{Extension(node->inputs[0], maker), Extension(node->inputs[1], maker)};
  for (const ExprPtr& key : choose_keys(terms, left, right)) {
    const size_t first = key_side(key, left, right).value_or(0);
    join.keys.push_back(make_expr(
        key->op, {sides[first].column_for(key->arguments[0]), sides[1 - first].column_for(key->arguments[1])}));
    std::erase(terms, key);
  }
  join.condition = conjunction(std::move(terms));
  return make_projection(make_join(std::move(join), sides[0].finish(), sides[1].finish()), node->fields);
}

NodePtr extract_from_aggregate(const NodePtr& node, ColumnMaker& maker) {
  Aggregate aggregate = *as<Aggregate>(node);
  Extension input(node->inputs[0], maker);
  for (ExprPtr& key : aggregate.keys) key = input.column_for(key);
  for (engine::AggregateCall& call : aggregate.calls) {
    if (call.argument) call.argument = input.column_for(call.argument);
  }
  return make_node({std::move(aggregate), {input.finish()}, node->fields, node->edge});
}

}  // namespace

std::optional<size_t> key_side(const ExprPtr& term, const Fields& left, const Fields& right) {
  if (term->op != Op::kEqual && term->op != Op::kNotDistinct && term->op != Op::kWithin) return std::nullopt;
  const Exprs& arguments = term->arguments;
  if (columns_of(arguments[0]).empty() || columns_of(arguments[1]).empty()) return std::nullopt;
  for (size_t side = 0; side < 2; ++side) {
    if (reads_only(arguments[side], left) && reads_only(arguments[1 - side], right)) return side;
  }
  return std::nullopt;
}

NodePtr extract_keys(const NodePtr& root, ColumnMaker& maker) {
  return bottom_up(root, [&](const NodePtr& node) {
    if (as<Join>(node)) return extract_from_join(node, maker);
    return as<Aggregate>(node) ? extract_from_aggregate(node, maker) : node;
  });
}

}  // namespace dsms::plan
