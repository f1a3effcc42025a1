// A window by time that becomes a sample of itself when memory runs short.
//   Rule:   as RangeWindow. Above its capacity it doubles its scale: it retracts its rows, and emits those whose draws
//           are still low enough with the new scale. New rows get a lower scale again once there is room for that.
//   Needs:  a stream from a Sample that always draws.
//   State:  the rows of the sample, in panes.
#pragma once

#include <deque>

#include "engine/approximate/throttle.hpp"
#include "engine/data/window_bounds.hpp"
#include "engine/operator/operator.hpp"

namespace dsms::engine {

class SampledWindow final : public Operator {
 public:
  SampledWindow(Context& context, const WindowSpec& spec, std::shared_ptr<Throttle> throttle, size_t scale, size_t draw)
      : Operator(context),
        bounds_(spec, context.tick),
        throttle_(std::move(throttle)),
        scale_column_(scale),
        draw_column_(draw) {}

  Time wake() const override;

 private:
  struct Pane {
    Time first = kBeginning;   // instant
    Time enters = kBeginning;  // or has entered, if it is that
    Time leaves = kBeginning;
    size_t offered = 0;
    size_t held = 0;
    RowBuffer rows{};

    bool is_inside() const { return enters == kBeginning; }
    void persist(Archive& archive) { archive(first, enters, leaves, offered, held, rows); }
  };

  void open() override;
  void push(size_t port, const Batch& batch) override;
  void flush() override;
  void persist(Archive& archive) override { archive(panes_, inside_, capacity_, offered_, held_, scale_); }

  // Adds those of the rows that are in the sample. Returns how many were not.
  int64_t keep(Pane& pane, const Batch& rows);
  void halve();

  WindowBounds bounds_;
  std::shared_ptr<Throttle> throttle_;
  size_t scale_column_;
  size_t draw_column_;

  std::deque<Pane, Allocator<Pane>> panes_;
  size_t inside_ = 0;  // how many of them have entered
  Capacity capacity_;
  size_t offered_ = 0;  // these two are the sums over the panes
  size_t held_ = 0;
  int32_t scale_ = 1;
};

}  // namespace dsms::engine
