#include "plan/repeats.hpp"

#include <algorithm>

#include "plan/signature.hpp"
#include "plan/techniques.hpp"

namespace dsms::plan {

namespace {

// A source gives its rows to any number of scans, and a projection is no work.
bool is_worth_sharing(const NodePtr& node) { return !node->inputs.empty() && !is_projection(node); }

class RepeatMerger {
 public:
  explicit RepeatMerger(const NodePtr& root) { collect(root); }

  NodePtr merge(const NodePtr& node) {
    const NodePtr donor = is_worth_sharing(node) ? donor_of(node) : node;
    if (donor == node) return rebuilt(node);
    const std::vector<uint64_t>& offered = signatures_.of(donor).columns;
    Exprs columns;
    for (const uint64_t column : signatures_.of(node).columns)
      columns.push_back(column_expr(donor->fields[std::ranges::find(offered, column) - offered.begin()]));
    return make_compute(rebuilt(donor), std::move(columns), node->fields);
  }

 private:
  // A Compute has the same rows as its input, but is no stand-in for a node below it.
  using Family = std::pair<uint64_t, size_t>;

  Family family_of(const NodePtr& node) {
    size_t computes = 0;
    for (NodePtr below = node; as<Compute>(below) != nullptr; below = below->inputs[0])
      computes += is_projection(below) ? 0 : 1;
    return {signatures_.of(node).rows, computes};
  }

  void collect(const NodePtr& node) {
    for (const NodePtr& input : node->inputs) collect(input);
    if (is_worth_sharing(node)) families_[family_of(node)].push_back(node);
  }

  // The first of the widest nodes that have all the columns of this one.
  NodePtr donor_of(const NodePtr& node) {
    const std::vector<uint64_t>& wanted = signatures_.of(node).columns;
    const NodePtr* best = nullptr;
    for (const NodePtr& other : families_.at(family_of(node))) {
      const std::vector<uint64_t>& offered = signatures_.of(other).columns;
      const auto is_offered = [&](uint64_t column) { return std::ranges::count(offered, column) > 0; };
      if (best != nullptr && other->fields.size() <= (*best)->fields.size()) continue;
      if (std::ranges::all_of(wanted, is_offered)) best = &other;
    }
    return best != nullptr ? *best : node;
  }

  NodePtr rebuilt(const NodePtr& node) {
    if (const auto known = rebuilt_.find(node.get()); known != rebuilt_.end()) return known->second;
    Node copy = *node;
    for (NodePtr& input : copy.inputs) input = merge(input);
    if (copy.inputs == node->inputs) return rebuilt_[node.get()] = node;
    return rebuilt_[node.get()] = make_node(std::move(copy));
  }

  Signatures signatures_;
  std::map<Family, std::vector<NodePtr>> families_;
  std::unordered_map<const Node*, NodePtr> rebuilt_;
};

}  // namespace

NodePtr merge_repeats(const NodePtr& root) {
  return techniques.shared_subplans ? RepeatMerger(root).merge(root) : root;
}

Repeats::Repeats(const NodePtr& root) {
  for (std::vector<NodePtr> nodes = {root}; !nodes.empty();) {
    const NodePtr node = nodes.back();
    nodes.pop_back();
    if (is_worth_sharing(node) && techniques.shared_subplans && ++places_[node.get()].left > 1) continue;
    nodes.insert(nodes.end(), node->inputs.begin(), node->inputs.end());
  }
}

Repeats::Visit Repeats::visit(const NodePtr& node) {
  const auto found = places_.find(node.get());
  if (found == places_.end()) return {};
  Places& places = found->second;
  if (places.number == 0 && places.left > 1) places.number = ++numbers_;
  return {places.number, --places.left == 0};
}

}  // namespace dsms::plan
