// Measures, over stored rows, the error and the memory of each window that a Sizer would choose among.
#pragma once

#include <deque>

#include "engine/host.hpp"
#include "engine/sizing/summary.hpp"

namespace dsms::engine {

// The host of a dataflow that gives the input of a SizingSpec.
class WindowSurvey final : public RowsOnlyHost {
 public:
  struct Finding {
    Duration length = 0;
    double error = 0;
    size_t bytes = 0;  // the mean that the window holds
  };

  // It keeps the newest rows whose partial results fit in `most_bytes`.
  WindowSurvey(const SizingSpec& spec, Duration tick, size_t most_bytes, std::function<void()> poll);

  // From the shortest candidate to the reference, which is at most half of what was kept. None if that is too little.
  std::vector<Finding> findings();

  void push(const Batch& rows) override;
  void poll() override { poll_(); }

 private:
  struct Pane {
    int64_t number = 0;  // of its slide
    size_t bytes = 0;
    Batch rows;
  };
  using Panes = std::deque<Pane, Allocator<Pane>>;
  class Window;

  void close_pane();
  int64_t reference_length(int64_t span) const;

  const SizingSpec& spec_;
  Duration slide_;
  size_t most_bytes_;
  std::function<void()> poll_;
  Summary open_{spec_, Summary::Stage::kPartial};
  std::optional<int64_t> open_number_;
  Panes panes_;
  size_t bytes_ = 0;
};

}  // namespace dsms::engine
