#include "engine/state/interval_forest.hpp"

#include <algorithm>

#include "engine/state/row_store.hpp"

namespace dsms::engine {

namespace {

uint64_t priority(RowId id) { return mix(mix(id + 1ULL, kGoldenRatio), kGoldenRatio); }

}  // namespace

void IntervalForest::update(RowId id) {
  Node& node = nodes_[id];
  node.highest = node.interval.high;
  for (const RowId child : {node.left, node.right}) {
    if (child != kNoRow) node.highest = std::max(node.highest, nodes_[child].highest);
  }
}

void IntervalForest::split(RowId root, const Interval& at, RowId& before, RowId& after) {
  if (root == kNoRow) {
    before = after = kNoRow;
    return;
  }
  Node& node = nodes_[root];
  if (node.interval < at) {
    before = root;
    split(node.right, at, node.right, after);
  } else {
    after = root;
    split(node.left, at, before, node.left);
  }
  update(root);
}

RowId IntervalForest::merge(RowId before, RowId after) {
  if (before == kNoRow || after == kNoRow) return std::min(before, after);
  const RowId root = priority(before) > priority(after) ? before : after;
  if (root == before) {
    nodes_[root].right = merge(nodes_[root].right, after);
  } else {
    nodes_[root].left = merge(before, nodes_[root].left);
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
    attach(node.interval < nodes_[root].interval ? nodes_[root].left : nodes_[root].right, id);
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
  erase(nodes_[id].interval < node.interval ? node.left : node.right, id);
  update(root);
}

}  // namespace dsms::engine
