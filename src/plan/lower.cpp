#include <algorithm>

#include "engine/expression/comparison.hpp"
#include "plan/rewrites.hpp"

namespace dsms::plan {

namespace {

using engine::Op;

constexpr size_t kLargestCopiedInput = 2000;

size_t size_of(const NodePtr& node) {
  size_t size = 1;
  for (const NodePtr& input : node->inputs) size += size_of(input);
  return size;
}

engine::Batch constant_row(const Exprs& constants) {
  engine::Batch row(1);
  for (const ExprPtr& constant : constants) row.add(constant->constant);
  return row;
}

// One aggregate, over a copy of each row for each set. Early aggregation moves under the copying.
NodePtr lower_grouping_sets(const NodePtr& node, ColumnMaker& maker) {
  const GroupingSets& grouping = *as<GroupingSets>(node);
  Extension input(node->inputs[0], maker);
  Aggregate aggregate{{}, grouping.calls};
  for (engine::AggregateCall& call : aggregate.calls) {
    if (call.argument) call.argument = input.column_for(call.argument);
  }
  Expand expand;
  engine::BatchBuilder standing;
  for (const std::vector<size_t>& set : grouping.sets) {
    Exprs list;
    for (const ExprPtr& key : grouping.keys) list.push_back(null_expr(key->type));
    for (const size_t place : set) list[place] = input.column_for(grouping.keys[place]);
    list.push_back(engine::integer_expr(static_cast<int32_t>(expand.lists.size())));
    if (set.empty()) standing.append(constant_row(list));
    expand.lists.push_back(std::move(list));
  }
  Fields keys;
  for (const ExprPtr& key : grouping.keys) keys.push_back(maker.make(key));
  keys.push_back(maker.make("grouping set", engine::integer_type()));
  aggregate.keys = columns_for(keys);
  aggregate.standing = standing.finish();

  const NodePtr rows = input.finish();
  const NodePtr copies = make_node({std::move(expand), {rows}, concatenated(rows->fields, keys), Edge::kRelation});
  Fields fields = node->fields;
  std::rotate(fields.begin() + std::ssize(grouping.keys), fields.end() - 1, fields.end());
  return make_projection(make_node({std::move(aggregate), {copies}, fields, Edge::kRelation}), node->fields);
}

ExprPtr is_null(const ExprPtr& value) { return make_expr(Op::kIsNull, {value}); }

ExprPtr any_of(Exprs terms) { return terms.size() == 1 ? terms[0] : make_expr(Op::kOr, std::move(terms)); }

// If the test is made of comparisons between the join's inputs, gives each input's tests for a NULL operand.
bool find_null_operands(const ExprPtr& test, const NodePtr& node, std::array<Exprs, 2>& nulls) {
  if (test->op == Op::kNot || test->op == Op::kAnd || test->op == Op::kOr) {
    return std::ranges::all_of(test->arguments,
                               [&](const ExprPtr& term) { return find_null_operands(term, node, nulls); });
  }
  const auto first = first_side(test, node->inputs[0]->fields, node->inputs[1]->fields);
  const bool strict = test->op == Op::kEqual || test->op == Op::kWithin || engine::comparison_of(test);
  if (!first || !strict) return false;
  for (size_t side = 0; side < 2; ++side) nulls[side].push_back(is_null(test->arguments[side ^ *first]));
  return true;
}

// Conditions, one of which holds just where the test is NULL, and each of which a join can test on few pairs.
std::vector<Exprs> unknown_cases(const ExprPtr& test, const NodePtr& node, Extension& right) {
  std::array<Exprs, 2> nulls;
  if (!find_null_operands(test, node, nulls) || std::ranges::any_of(nulls[1], engine::can_fail))
    return {{is_null(test)}};
  // Of the second input's values, the join then keeps only whether they are NULL.
  if (nulls[0].size() == 1) return {{any_of({nulls[0][0], right.column_for(nulls[1][0])})}};
  if (can_fail(test)) return {{is_null(test)}};
  // The first becomes a filter. The second becomes a key, which rows with no NULL do not find.
  const ExprPtr left_has_null = make_expr(Op::kEqual, {any_of(nulls[0]), right.column_for(engine::boolean_expr(true))});
  return {{any_of(nulls[1]), is_null(test)}, {left_has_null, is_null(test)}};
}

// One mark for a match that passes the test, and others for a match that leaves it unknown.
NodePtr lower_test(const NodePtr& node, ColumnMaker& maker) {
  const Join& join = *as<Join>(node);
  NodePtr marked = node->inputs[0];
  const auto mark = [&](const NodePtr& right, const Exprs& terms, const char* name) {
    marked = make_join({JoinKind::kMark, conjunction(followed_by(conjuncts(join.condition), terms))}, marked, right,
                       {maker.make(name, engine::boolean_type())});
    return column_expr(marked->fields.back());
  };
  const ExprPtr passed = mark(node->inputs[1], conjuncts(join.test), "any true");
  Extension right(node->inputs[1], maker);
  Exprs unknown;
  for (const Exprs& terms : unknown_cases(join.test, node, right))
    unknown.push_back(mark(right.finish(), terms, "any NULL"));
  Exprs values = columns_for(node->inputs[0]->fields);
  values.push_back(make_expr(Op::kCase, {passed, engine::boolean_expr(true), any_of(unknown),
                                         null_expr(engine::boolean_type()), engine::boolean_expr(false)}));
  return make_compute(marked, std::move(values), node->fields);
}

// A match stands unless a second copy of the second input has one with a longer network.
NodePtr lower_longest(const NodePtr& node, ColumnMaker& maker) {
  const Join& join = *as<Join>(node);
  const NodePtr& right = node->inputs[1];
  const ExprPtr condition = conjunction(followed_by({join.longest}, conjuncts(join.condition)));
  Fields rivals;
  for (const Field& field : right->fields) rivals.push_back(maker.make("other " + field.name, field.type));
  const auto of_rival = [&](const ExprPtr& expr) {
    return substitute(expr, [&](ColumnId id) {
      const auto found = std::ranges::find(right->fields, id, &Field::id);
      return found == right->fields.end() ? nullptr : column_expr(rivals[found - right->fields.begin()]);
    });
  };
  const ExprPtr length = prefix_length_expr(join.longest->arguments[1]);
  const ExprPtr beaten = engine::conjunction(
      {of_rival(condition), comparison_expr(engine::Comparison::kGreater, of_rival(length), length)});
  return make_join({JoinKind::kAnti, beaten}, make_join({join.kind, condition}, node->inputs[0], right),
                   make_compute(right, columns_for(right->fields), rivals));
}

}  // namespace

NodePtr lower(const NodePtr& root, ColumnMaker& maker) {
  return bottom_up(root, [&](const NodePtr& node) {
    if (as<GroupingSets>(node)) return lower_grouping_sets(node, maker);
    const auto* join = as<Join>(node);
    if (join == nullptr || (!join->test && !join->longest)) return node;
    // Both read their second input more than once, so nesting them multiplies the plan at each level.
    if (size_of(node->inputs[1]) > kLargestCopiedInput) throw std::length_error("query has too many nested subqueries");
    return join->test ? lower_test(node, maker) : lower_longest(node, maker);
  });
}

}  // namespace dsms::plan
