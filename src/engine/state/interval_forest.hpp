#pragma once

#include "engine/data/archive.hpp"
#include "engine/data/column.hpp"

namespace dsms::engine {

struct Interval {
  int64_t low = 0;
  int64_t high = 0;

  auto operator<=>(const Interval&) const = default;
};

// Sets of numbered intervals. Each is a treap in which a node knows the highest end under it, and is named by its
// root: kNoRow if it is empty. The intervals of one set must differ.
class IntervalForest {
 public:
  const Interval& interval(RowId id) const { return nodes_[id].interval; }

  void insert(RowId& root, RowId id, Interval interval);
  void erase(RowId& root, RowId id);

  // Calls `found(id)`, in order, for each interval that starts by `wanted.high` and ends no sooner than `wanted.low`.
  template <typename Found>
  void find(RowId root, Interval wanted, const Found& found) const {
    for (RowId id = root; id != kNoRow && nodes_[id].highest >= wanted.low; id = nodes_[id].right) {
      const Node& node = nodes_[id];
      find(node.left, wanted, found);
      if (node.interval.low > wanted.high) return;
      if (node.interval.high >= wanted.low) found(id);
    }
  }

  void persist(Archive& archive) { archive(nodes_); }

 private:
  struct Node {
    Interval interval;
    int64_t highest = 0;
    RowId left = kNoRow;
    RowId right = kNoRow;
  };

  void update(RowId id);
  void split(RowId root, const Interval& at, RowId& before, RowId& after);
  RowId merge(RowId before, RowId after);
  void attach(RowId& root, RowId id);

  Vector<Node> nodes_;
};

}  // namespace dsms::engine
