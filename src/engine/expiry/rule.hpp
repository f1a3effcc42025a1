#pragma once

#include "engine/data/window_spec.hpp"
#include "engine/expression/expr.hpp"

namespace dsms::engine {

// A reason why, from some point on, no new row will meet a stored row or group.
struct ExpiryRule {
  // All but the first are declared, and each comes with an input that has the stream's constrained columns.
  enum class Kind : uint8_t {
    kClock,      // new rows have a value of at least their instant minus `slack`
    kOrdered,    // no value is below one that came more than `slack` rows before it
    kClustered,  // at most `slack` other rows come between two with the same values
    kKey,        // no two rows have the same values
    kReference,  // a second input has each row's values already, or within its next `slack` rows
  };

  Kind kind = Kind::kClock;
  // Of the stored row. For the first two kinds, the highest value that it can meet; for the next two, the values.
  std::vector<ExprPtr> values;
  int64_t slack = 0;
  bool nulls_meet = false;  // a highest value of NULL is then never passed, and else at once
  int64_t constraint = 0;   // the host's number for it
  std::vector<Type> types;  // of the constrained columns
  std::string text;         // for explain

  size_t inputs() const { return kind == Kind::kClock ? 0 : kind == Kind::kReference ? 2 : 1; }
};

using ExpiryRules = std::vector<ExpiryRule>;

struct ExpiringSide {
  ExpiryRules rules;
  std::optional<WindowSpec> window;  // whose place the join takes
};

}  // namespace dsms::engine
