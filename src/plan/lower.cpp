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

ExprPtr set_number(size_t number) {
  return constant_expr(engine::integer_type(), filled_column(engine::Storage::kInt32, 1, static_cast<int32_t>(number)),
                       std::to_string(number));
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
    list.push_back(set_number(expand.lists.size()));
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

// Where the test is NULL. If that depends only on whether a value of the second input is, the join keeps just that.
ExprPtr unknown_test(const ExprPtr& test, const NodePtr& node, Extension& right) {
  const auto is_null = [](const ExprPtr& value) { return make_expr(Op::kIsNull, {value}); };
  const ExprPtr& plain = test->op == Op::kNot ? test->arguments[0] : test;
  const auto first = first_side(plain, node->inputs[0]->fields, node->inputs[1]->fields);
  const bool strict = plain->op == Op::kEqual || plain->op == Op::kWithin || engine::comparison_of(plain);
  if (!first || !strict || can_fail(plain->arguments[1 - *first])) return is_null(test);
  return make_expr(Op::kOr,
                   {is_null(plain->arguments[*first]), right.column_for(is_null(plain->arguments[1 - *first]))});
}

// One mark for a match that passes the test, and one for a match that leaves it unknown.
NodePtr lower_test(const NodePtr& node, ColumnMaker& maker) {
  const Join& join = *as<Join>(node);
  const auto mark = [&](const NodePtr& left, const NodePtr& right, const ExprPtr& term, const char* name) {
    return make_join({JoinKind::kMark, conjunction(followed_by(conjuncts(join.condition), {term}))}, left, right,
                     {maker.make(name, engine::boolean_type())});
  };
  const NodePtr passed = mark(node->inputs[0], node->inputs[1], join.test, "any true");
  Extension right(node->inputs[1], maker);
  const ExprPtr unknown = unknown_test(join.test, node, right);
  const NodePtr both = mark(passed, right.finish(), unknown, "any NULL");
  Exprs values = columns_for(node->inputs[0]->fields);
  values.push_back(make_expr(
      Op::kCase, {column_expr(passed->fields.back()), engine::boolean_expr(true), column_expr(both->fields.back()),
                  null_expr(engine::boolean_type()), engine::boolean_expr(false)}));
  return make_compute(both, std::move(values), node->fields);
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
    // Both read their second input twice, so nesting them doubles the plan at each level.
    if (size_of(node->inputs[1]) > kLargestCopiedInput) throw std::length_error("query has too many nested subqueries");
    return join->test ? lower_test(node, maker) : lower_longest(node, maker);
  });
}

}  // namespace dsms::plan
