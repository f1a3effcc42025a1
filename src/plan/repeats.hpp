// Subplans that one query has several times.
#pragma once

#include <unordered_map>

#include "plan/node.hpp"

namespace dsms::plan {

// The last rewrite. Equal subplans become one node, so the plan is no longer a tree. A subplan that reads only some
// of another's columns takes them from it.
NodePtr merge_repeats(const NodePtr& root);

// Guides a walk that meets each node before its inputs, and goes below a repeated node only at its last place.
class Repeats {
 public:
  struct Visit {
    int number = 0;  // of the repeated node, from 1; 0 if the node has one place
    bool is_last = true;
  };

  explicit Repeats(const NodePtr& root);

  Visit visit(const NodePtr& node);

 private:
  struct Places {
    size_t left = 0;
    int number = 0;
  };

  std::unordered_map<const Node*, Places> places_;
  int numbers_ = 0;
};

}  // namespace dsms::plan
