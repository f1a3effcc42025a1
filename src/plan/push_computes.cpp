#include "plan/rewrites.hpp"

namespace dsms::plan {

namespace {

NodePtr sink(const NodePtr& node, ColumnMaker& maker);

NodePtr into_join(const NodePtr& node, ColumnMaker& maker) {
  const NodePtr& join = node->inputs[0];
  Exprs values = as<Compute>(node)->values;
  std::vector<NodePtr> inputs = join->inputs;
  for (size_t side = 0; side < 2; ++side) {
    if (is_padded(as<Join>(join)->kind, side)) continue;
    Extension extension(inputs[side], maker);
    for (ExprPtr& value : values) {
      if (!can_fail(value) && !columns_of(value).empty() && reads_only(value, inputs[side]->fields)) {
        value = extension.column_for(value);
      }
    }
    inputs[side] = sink(extension.finish(), maker);
  }
  return make_compute(with_inputs(join, std::move(inputs)), std::move(values), node->fields);
}

NodePtr into_union(const NodePtr& node, ColumnMaker& maker) {
  const NodePtr& all = node->inputs[0];
  std::vector<NodePtr> inputs;
  for (const NodePtr& input : all->inputs) {
    Exprs values;
    Fields fields;
    for (const ExprPtr& value : as<Compute>(node)->values) {
      values.push_back(inline_values(value, all->fields, columns_for(input->fields)));
      fields.push_back(maker.make(values.back()));
    }
    inputs.push_back(sink(make_compute(input, std::move(values), std::move(fields)), maker));
  }
  return make_node({UnionAll{}, std::move(inputs), node->fields, node->edge});
}

// Moves a Compute or a Filter down as far as it can go. Those under it have been moved already.
NodePtr sink(const NodePtr& node, ColumnMaker& maker) {
  if (!as<Compute>(node) && !as<Filter>(node)) return node;
  const NodePtr& input = node->inputs[0];
  if (is_by_time(input)) {
    return with_inputs(input, {sink(make_node({node->op, input->inputs, node->fields, Edge::kStream}), maker)});
  }
  if (as<Filter>(node)) return node;
  if (is_projection(input)) {
    Exprs values = as<Compute>(node)->values;
    for (ExprPtr& value : values) value = inline_values(value, input->fields, as<Compute>(input)->values);
    return sink(make_compute(input->inputs[0], std::move(values), node->fields), maker);
  }
  if (is_projection(node) || node->edge == Edge::kStream) return node;
  if (as<Join>(input)) return into_join(node, maker);
  return as<UnionAll>(input) ? into_union(node, maker) : node;
}

}  // namespace

NodePtr push_computes(const NodePtr& root, ColumnMaker& maker) {
  return bottom_up(root, [&](const NodePtr& node) { return sink(node, maker); });
}

}  // namespace dsms::plan
