// [RANGE], [NOW] and unbounded windows.
//   Rule:   a row is emitted at the evaluation at which it enters, and retracted at the one at which it leaves.
//   Needs:  a stream.
//   State:  the rows that have yet to enter or to leave, in panes that do both together. Other windows may hold
//           the same columns.
#pragma once

#include <deque>

#include "engine/data/window_bounds.hpp"
#include "engine/operator/operator.hpp"
#include "engine/share/window_store.hpp"

namespace dsms::engine {

class RangeWindow final : public Operator {
 public:
  RangeWindow(Context& context, const WindowSpec& spec, WindowStore store)
      : Operator(context), bounds_(spec, context.tick), store_(std::move(store)) {}

  Time wake() const override;

 private:
  struct Stay {
    Time enters = kBeginning;
    Time leaves = kBeginning;

    bool operator==(const Stay&) const = default;
  };
  struct Pane {
    Stay stay;
    RowBuffer rows;
    Claim shared{};

    void persist(Archive& archive) { archive(stay, rows); }
  };
  using Panes = std::deque<Pane, Allocator<Pane>>;

  void open() override;
  void push(size_t port, const Batch& batch) override;
  void flush() override;
  void persist(Archive& archive) override { archive(waiting_, inside_, loose_); }

  Panes& filling() { return bounds_.slides() ? waiting_ : inside_; }
  Batch store(const Batch& batch);
  void store_loose();

  WindowBounds bounds_;
  WindowStore store_;
  BatchBuilder loose_;  // the open instant's latest small batches, which go to a shared store together
  Panes waiting_;
  Panes inside_;
  Time pane_end_ = kBeginning;
  Stay stay_;  // of the rows that come until pane_end_
};

}  // namespace dsms::engine
