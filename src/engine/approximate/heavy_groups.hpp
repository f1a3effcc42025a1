// GROUP BY over a window by time, which forgets its lighter groups when memory runs short, as lossy counting does. The
// output has the keys, the calls' results, and the most rows that the group can have lost.
//   Rule:   folds each pane into a partial result for each group, and adds that to the group until the pane leaves.
//           At each evaluation it retracts and emits the groups that have changed. Above its capacity it drops the
//           groups with the fewest rows, counting in for each what it may have lost before.
//   Needs:  the stream under the window, whose rows may have weights, and calls that can be split.
//   State:  the groups, their rows as last emitted, and the partial results of the panes that have yet to leave.
#pragma once

#include <deque>

#include "engine/approximate/throttle.hpp"
#include "engine/operator/aggregation.hpp"
#include "engine/state/touched.hpp"

namespace dsms::engine {

class HeavyGroups final : public Operator {
 public:
  HeavyGroups(Context& context, const AggregationSpec& spec, const WindowSpec& window,
              std::shared_ptr<Throttle> throttle);

  Time wake() const override;

 private:
  struct Call {
    std::unique_ptr<Accumulator> pane;
    std::unique_ptr<Accumulator> total;
    std::optional<size_t> argument;
  };

  // The floor only rises. A group is dropped when its rows, on top of the floor at which it began, do not pass that.
  struct Group {
    Weight rows = 0;  // in the window, with the open pane
    Weight open_rows = 0;
    Weight floor = 0;
    Weight missed = 0;
    Time missed_until = kBeginning;
    int64_t shown = kNoRow;
  };

  struct Pane {
    Time first = kBeginning;  // instant
    Time leaves = kNever;
    Selection groups{};
    Vector<Weight> rows{};
    Batch partials{};

    void persist(Archive& archive) { archive(first, leaves, groups, rows, partials); }
  };

  // Of groups whose rows would have left the window by `leaves`.
  struct Drop {
    Time leaves;
    Weight floor;   // before it
    Weight origin;  // the floor as of its window's start
  };

  void open() override;
  void push(size_t port, const Batch& batch) override;
  void flush() override;
  void persist(Archive& archive) override;

  void add(const Batch& batch);
  void make_room();
  void combine(const Pane& pane, const Batch& partials);
  void close_pane();
  void emit_changes();
  void show(RowIds groups);
  size_t held() const { return keys_.size() + partial_rows_; }
  void drop_lighter_half();
  void forget(RowIds groups);

  WindowBounds bounds_;
  std::shared_ptr<Throttle> throttle_;
  Positions key_columns_;
  std::vector<Call> calls_;

  RowTable keys_;
  Vector<Group> groups_;
  Touched in_pane_;
  Touched changed_;
  Pane open_;
  Time pane_end_ = kNever;
  std::deque<Pane, Allocator<Pane>> panes_;
  size_t partial_rows_ = 0;
  RowStore shown_;
  Selection outdated_;  // of those

  Capacity capacity_;
  Weight floor_ = 0;
  std::deque<Drop, Allocator<Drop>> drops_;
};

}  // namespace dsms::engine
