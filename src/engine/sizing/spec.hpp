// An aggregation over a window whose length is chosen from the data.
#pragma once

#include "engine/aggregate/aggregate.hpp"
#include "engine/data/window_spec.hpp"

namespace dsms::engine {

// What the user asks of the window.
struct SizingGoal {
  WindowSpec window;  // only its slide counts, which is not in days or months
  double tolerance = 0;
  // The reference is the answer over the longest window within these two.
  Duration longest = kLongestDuration;
  size_t memory = 0;

  Duration slide(Duration tick) const { return window.slide ? window.slide->time : tick; }
};

// The input is a stream with the keys, and then one argument for each function.
struct SizingSpec {
  SizingGoal goal;
  Fields results;                               // the keys, then one for each function
  std::vector<AggregateFunctionPtr> functions;  // each can be split
  std::vector<ExprPtr> measures;                // floats, computed from the results, to which the tolerance applies

  size_t keys() const { return results.size() - functions.size(); }
};

}  // namespace dsms::engine
