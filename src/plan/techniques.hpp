#pragma once

namespace dsms::plan {

// The settings of the query that is being planned or run. While its constraints hold, no result depends on them.
struct Techniques {
  bool time_bounds = true;
  bool adaptive_order = true;
  bool shared_subplans = true;
  bool shared_windows = true;
};

inline Techniques techniques;

}  // namespace dsms::plan
