#pragma once

#include <functional>

#include "engine/data/archive.hpp"
#include "engine/data/column.hpp"

namespace dsms::engine {

struct Interval {
  int64_t low = 0;
  int64_t high = 0;
};

// Sets of numbered intervals. Each is a treap in which a node knows the highest end under it, and is named by its
// root: kNoRow if it is empty. The intervals of one set must differ.
class IntervalForest {
 public:
  using Less = std::function<bool(int64_t, int64_t)>;

  // With `less`, ends are not compared as numbers, but only name values that it compares.
  explicit IntervalForest(Less less = nullptr) : less_(std::move(less)) {}

  const Interval& interval(RowId id) const { return nodes_[id].interval; }

  void insert(RowId& root, RowId id, Interval interval);
  void erase(RowId& root, RowId id);

  // Calls `found(id)`, in order, for each interval that starts by `wanted.high` and ends no sooner than `wanted.low`.
  template <typename Found>
  void find(RowId root, Interval wanted, const Found& found) const {
    for (RowId id = root; id != kNoRow && !less(nodes_[id].highest, wanted.low); id = nodes_[id].right) {
      const Node& node = nodes_[id];
      find(node.left, wanted, found);
      if (less(wanted.high, node.interval.low)) return;
      if (!less(node.interval.high, wanted.low)) found(id);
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

  bool less(int64_t left, int64_t right) const { return less_ ? less_(left, right) : left < right; }
  bool before(const Interval& left, const Interval& right) const;
  void update(RowId id);
  void split(RowId root, const Interval& at, RowId& earlier, RowId& later);
  RowId merge(RowId earlier, RowId later);
  void attach(RowId& root, RowId id);

  Less less_;
  Vector<Node> nodes_;
};

}  // namespace dsms::engine
