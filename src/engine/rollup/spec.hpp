// What a SELECT CONTINUOUS or PERIODIC computes. A *cell* is one group of the result: a member at some level of each
// dimension. A *set* is one such choice of levels. A *leaf* is a group of readings that all count in the same cells.
#pragma once

#include "engine/aggregate/aggregate.hpp"
#include "engine/data/periods.hpp"
#include "engine/data/window_spec.hpp"

namespace dsms::engine {

struct RollupSpec {
  // The start of the reading's period, or else a value that cannot fail and that the leaf's columns determine.
  struct Key {
    std::optional<TimeUnit> unit;
    ExprPtr value;
  };

  // The member whose punctuation closes a cell.
  struct Closer {
    size_t level = 0;  // among those of the hierarchy's input
    size_t key = 0;
  };

  struct Set {
    Positions keys;                // the others are NULL
    ExprPtr chosen;                // whether a leaf counts in this set
    std::optional<TimeUnit> unit;  // cells close when this period ends
    std::vector<Closer> closers;   // one for each hierarchy
    // A set with a condition, on the output's fields, gives no rows. It is an anchor: a leaf's cell in another set is
    // shown only while the condition holds for its cell in this one. The two close together.
    ExprPtr condition;
    Positions anchors;
  };

  bool periodic = false;
  ColumnId time = 0;
  // Set if `time` is not the stream's own: how long after its end the clock closes a period.
  std::optional<Duration> lateness;
  bool has_history = false;  // the first instant that has rows may have some of any age
  std::shared_ptr<const Calendar> calendar;

  std::vector<ColumnId> leaf;
  std::optional<TimeUnit> leaf_unit;  // nests in every other
  std::vector<ColumnId> members;      // for each hierarchy, the reading's member at the finest level
  // For each hierarchy, the fields by which keys and sets read the member's other levels, which the readings then lack.
  // Empty if they have them.
  std::vector<Fields> ancestors;
  std::vector<Key> keys;
  std::vector<Set> sets;
  Batch labels;                      // a row for each set
  std::vector<AggregateCall> calls;  // their arguments are columns
};

}  // namespace dsms::engine
