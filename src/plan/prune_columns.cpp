#include "plan/rewrites.hpp"

namespace dsms::plan {

namespace {

NodePtr prune(const NodePtr& node, const Columns& wanted);

// Drops the unwanted elements of those that make the node's last fields, and those fields with them.
template <typename T>
void drop_unwanted(std::vector<T>& makers, Fields& fields, const Columns& wanted) {
  const size_t first = fields.size() - makers.size();
  for (size_t i = makers.size(); i-- > 0;) {
    if (wanted.contains(fields[first + i].id)) continue;
    makers.erase(makers.begin() + static_cast<ptrdiff_t>(i));
    fields.erase(fields.begin() + static_cast<ptrdiff_t>(first + i));
  }
}

// For each kind of node: drops what is not wanted of it, and adds to `needed` what it then reads.
struct Pruner {
  Node& node;
  Columns& needed;

  void operator()(Scan& scan) const { drop_unwanted(scan.columns, node.fields, needed); }
  void operator()(Window& window) const {
    needed.insert(window.partition.begin(), window.partition.end());
    if (window.spec.rows || window.spec.session_gap) needed.insert(window.time);
  }
  void operator()(Filter& filter) const { add_columns(needed, {filter.condition}); }
  void operator()(Compute& compute) const {
    drop_unwanted(compute.values, node.fields, std::exchange(needed, {}));
    add_columns(needed, compute.values);
  }
  void operator()(Aggregate& aggregate) const {
    drop_unwanted(aggregate.calls, node.fields, std::exchange(needed, {}));
    add_columns(needed, aggregate.keys);
    for (const engine::AggregateCall& call : aggregate.calls) add_columns(needed, {call.argument});
  }
  void operator()(Join& join) const {
    add_columns(needed, {join.condition});
    add_columns(needed, join.keys);
  }
  void operator()(UnionAll& /*all*/) const {
    const Columns wanted = std::exchange(needed, {});
    for (NodePtr& input : node.inputs) {
      Fields kept;
      for (size_t i = 0; i < node.fields.size(); ++i) {
        if (wanted.contains(node.fields[i].id)) kept.push_back(input->fields[i]);
      }
      input = make_projection(prune(input, ids_of(kept)), kept);
    }
    node.fields = only(node.fields, wanted);
  }
  void operator()(ToStream& to_stream) const {
    // Every column takes part in a difference.
    if (to_stream.kind != ToStream::Kind::kRstream && node.inputs[0]->edge == Edge::kRelation)
      needed = ids_of(node.fields);
  }
  void operator()(Instant& /*instant*/) const {}
  template <typename Op>
  void operator()(Op& /*op*/) const {}
};

// The node with just the wanted ones of its fields.
NodePtr prune(const NodePtr& node, const Columns& wanted) {
  if (as<Instant>(node) && !wanted.contains(node->fields.back().id)) return prune(node->inputs[0], wanted);
  Node copy = *node;
  Columns needed = wanted;
  std::visit(Pruner{copy, needed}, copy.op);
  NodePtr pruned = make_node(std::move(copy));
  if (!as<UnionAll>(node)) pruned = map_inputs(pruned, [&](const NodePtr& input) { return prune(input, needed); });
  return make_projection(pruned, only(node->fields, wanted));
}

}  // namespace

NodePtr prune_columns(const NodePtr& root) { return prune(root, ids_of(root->fields)); }

}  // namespace dsms::plan
