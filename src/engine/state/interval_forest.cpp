#include "engine/state/interval_forest.hpp"

#include <algorithm>

#include "engine/state/row_store.hpp"

namespace dsms::engine {

namespace {

uint64_t priority(RowId id) { return mix(mix(id + 1ULL, kGoldenRatio), kGoldenRatio); }

}  // namespace

bool IntervalForest::before(const Interval& left, const Interval& right) const {
  return less(left.low, right.low) || (!less(right.low, left.low) && less(left.high, right.high));
}

void IntervalForest::update(RowId id) {
  Node& node = nodes_[id];
  node.highest = node.interval.high;
  for (const RowId child : {node.left, node.right}) {
    if (child != kNoRow && less(node.highest, nodes_[child].highest)) node.highest = nodes_[child].highest;
  }
}

void IntervalForest::split(RowId root, const Interval& at, RowId& earlier, RowId& later) {
  if (root == kNoRow) {
    earlier = later = kNoRow;
    return;
  }
  Node& node = nodes_[root];
  if (before(node.interval, at)) {
    earlier = root;
    split(node.right, at, node.right, later);
  } else {
    later = root;
    split(node.left, at, earlier, node.left);
  }
  update(root);
}

RowId IntervalForest::merge(RowId earlier, RowId later) {
  if (earlier == kNoRow || later == kNoRow) return std::min(earlier, later);
  const RowId root = priority(earlier) > priority(later) ? earlier : later;
  if (root == earlier) {
    nodes_[root].right = merge(nodes_[root].right, later);
  } else {
    nodes_[root].left = merge(earlier, nodes_[root].left);
  }
  update(root);
  return root;
}

void IntervalForest::attach(RowId& root, RowId id) {
  Node& node = nodes_[id];
  if (root == kNoRow || priority(id) > priority(root)) {
    split(root, node.interval, node.left, node.right);
    root = id;
  } else {
    attach(before(node.interval, nodes_[root].interval) ? nodes_[root].left : nodes_[root].right, id);
  }
  update(root);
}

void IntervalForest::insert(RowId& root, RowId id, Interval interval) {
  if (id >= nodes_.size()) nodes_.resize(id + 1);
  nodes_[id] = {interval};
  attach(root, id);
}

void IntervalForest::erase(RowId& root, RowId id) {
  Node& node = nodes_[root];
  if (root == id) {
    root = merge(node.left, node.right);
    return;
  }
  erase(before(nodes_[id].interval, node.interval) ? node.left : node.right, id);
  update(root);
}

}  // namespace dsms::engine
