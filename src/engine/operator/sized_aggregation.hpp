// GROUP BY over [RANGE AUTO]. The output has the keys, the functions' results, the window's length and its error.
//   Rule:   at each slide the new pane enters the window, and the panes leave that are older than the Sizer's choice.
//           A window that is too short so grows by a slide at a time. All rows are replaced if anything has changed.
//   Needs:  a stream.
//   State:  the window's panes, with one row for each group; their summary; the Sizer; the rows last emitted.
#pragma once

#include "engine/data/window_bounds.hpp"
#include "engine/operator/operator.hpp"
#include "engine/sizing/sizer.hpp"

namespace dsms::engine {

class SizedAggregation final : public Operator {
 public:
  SizedAggregation(Context& context, std::shared_ptr<const SizingSpec> spec);

  Time wake() const override { return sizer_ ? bounds_.enters(now()) : kNever; }

 private:
  struct Pane {
    int64_t number = 0;  // of its slide
    size_t bytes = 0;
    Batch rows;

    void persist(Archive& archive) { archive(number, bytes, rows); }
  };

  void push(size_t port, const Batch& batch) override;
  void flush() override;
  void persist(Archive& archive) override;

  void start_sizing();
  void slide();
  void drop_oldest();
  void show();

  std::shared_ptr<const SizingSpec> spec_;
  WindowBounds bounds_;
  std::optional<Sizer> sizer_;  // none until a row comes, and after a long silence
  Summary open_;
  std::deque<Pane, Allocator<Pane>> panes_;  // those that have rows
  Summary window_;
  size_t bytes_ = 0;  // of the panes
  int64_t slides_ = 0;
  int64_t last_with_rows_ = 0;
  int64_t length_ = 0;  // in slides
  std::optional<double> error_;
  bool is_outdated_ = true;
  Batch shown_;
};

}  // namespace dsms::engine
