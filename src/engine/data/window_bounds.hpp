#pragma once

#include "engine/data/window_spec.hpp"

namespace dsms::engine {

// Whether each row is in the window for exactly one evaluation.
bool is_tumbling(const WindowSpec& spec, Duration tick);

// When the rows of each instant enter and leave a window. All times are instants.
class WindowBounds {
 public:
  WindowBounds(WindowSpec spec, Duration tick) : spec_(std::move(spec)), tick_(tick) {}

  bool slides() const { return spec_.slide.has_value(); }
  // About how long one slide is.
  Duration period() const;

  // The window's first evaluation at or after the instant.
  Time enters(Time instant) const;
  // The first evaluation at which the rows are too old, or kNever. If that is `enters`, the window jumps over them.
  Time leaves(Time instant) const;
  // The last instant whose rows enter and leave together with those of this one.
  Time pane_end(Time instant) const;

 private:
  Time boundary_after(Time time) const;
  Time calendar_start(Time end) const;

  WindowSpec spec_;
  Duration tick_;
};

}  // namespace dsms::engine
