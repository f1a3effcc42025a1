// There are no statistics, so joins stay in the order written, except where that would make a cross product.
#include <algorithm>

#include "plan/rewrites.hpp"

namespace dsms::plan {

namespace {

enum class Link : uint8_t { kNone, kCondition, kKey };

bool applies(const ExprPtr& term, const NodePtr& left, const NodePtr& right) {
  return !can_fail(term) && reads_only(term, concatenated(left->fields, right->fields));
}

Link link_between(const NodePtr& left, const NodePtr& right, const Exprs& terms) {
  Link best = Link::kNone;
  for (const ExprPtr& term : terms) {
    if (left == right || !applies(term, left, right)) continue;
    best = std::max(best, key_side(term, left->fields, right->fields) ? Link::kKey : Link::kCondition);
  }
  return best;
}

// Removes and returns the first of the inputs that rank highest.
template <typename Rank>
NodePtr take_best(std::vector<NodePtr>& inputs, Rank rank) {
  const auto best = std::ranges::max_element(inputs, {}, rank);
  NodePtr taken = *best;
  inputs.erase(best);
  return taken;
}

}  // namespace

NodePtr order_joins(std::vector<NodePtr> inputs, Exprs terms) {
  NodePtr joined = take_best(inputs, [&](const NodePtr& input) {
    Link best = Link::kNone;
    for (const NodePtr& other : inputs) best = std::max(best, link_between(input, other, terms));
    return best;
  });
  while (!inputs.empty()) {
    const NodePtr next = take_best(inputs, [&](const NodePtr& input) { return link_between(joined, input, terms); });
    Exprs here;
    Exprs later;
    for (const ExprPtr& term : terms) (inputs.empty() || applies(term, joined, next) ? here : later).push_back(term);
    terms = std::move(later);
    joined = make_join({JoinKind::kInner, conjunction(std::move(here))}, joined, next);
  }
  return joined;
}

}  // namespace dsms::plan
