#include <algorithm>

#include "engine/expression/comparison.hpp"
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

// Whether equal values tie in some order that the engine knows.
bool has_order(const engine::Type& type) { return type.ordering || !type.equality; }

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
  return make_projection(make_join(std::move(join), sides[0].finish(), sides[1].finish(), added_fields(node)),
                         node->fields);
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

NodePtr extract_from_over(const NodePtr& node, ColumnMaker& maker) {
  Over over = *as<Over>(node);
  Extension input(node->inputs[0], maker);
  for (engine::OverCall& each : over.calls) {
    if (each.call.argument) each.call.argument = input.column_for(each.call.argument);
  }
  const NodePtr same_input = make_node({std::move(over), node->inputs, node->fields, node->edge});
  return make_projection(with_inputs(same_input, {input.finish()}), node->fields);
}

}  // namespace

bool has_key_operator(const ExprPtr& term) {
  return term->op == Op::kEqual || term->op == Op::kNotDistinct || term->op == Op::kWithin;
}

std::optional<size_t> first_side(const ExprPtr& term, const Fields& left, const Fields& right) {
  const Exprs& arguments = term->arguments;
  if (arguments.size() != 2 || columns_of(arguments[0]).empty() || columns_of(arguments[1]).empty())
    return std::nullopt;
  for (size_t side = 0; side < 2; ++side) {
    if (reads_only(arguments[side], left) && reads_only(arguments[1 - side], right)) return side;
  }
  return std::nullopt;
}

std::optional<size_t> key_side(const ExprPtr& term, const Fields& left, const Fields& right) {
  return has_key_operator(term) ? first_side(term, left, right) : std::nullopt;
}

std::array<engine::RangeEnds, 2> ranges_of(const Node& node) {
  const Join& join = std::get<Join>(node.op);
  std::array<engine::RangeEnds, 2> ranges;
  if (!join.keys.empty() && join.keys[0]->op == Op::kWithin) return ranges;
  Exprs terms = conjuncts(join.condition);
  // An equality that could not be a key, since it can fail, is the narrowest of ranges.
  std::ranges::stable_partition(terms, [](const ExprPtr& term) { return term->op == Op::kEqual; });
  for (const ExprPtr& term : terms) {
    const auto comparison = engine::comparison_of(term);
    const auto first = first_side(term, node.inputs[0]->fields, node.inputs[1]->fields);
    if (!first || (!comparison && (term->op != Op::kEqual || !has_order(term->arguments[0]->type)))) continue;
    for (size_t lesser = 0; lesser < 2; ++lesser) {
      const size_t side = *first ^ lesser;
      if (ranges[side].low || (comparison && (*comparison <= engine::Comparison::kLessOrEqual) != (lesser == 0)))
        continue;
      ranges[side].low = term->arguments[lesser];
      ranges[1 - side].high = term->arguments[1 - lesser];
    }
  }
  return ranges;
}

NodePtr extract_keys(const NodePtr& root, ColumnMaker& maker) {
  return bottom_up(root, [&](const NodePtr& node) {
    if (as<Join>(node)) return extract_from_join(node, maker);
    if (as<Over>(node)) return extract_from_over(node, maker);
    return as<Aggregate>(node) ? extract_from_aggregate(node, maker) : node;
  });
}

}  // namespace dsms::plan
