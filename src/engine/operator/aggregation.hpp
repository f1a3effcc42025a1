// GROUP BY, in two forms. The output has the keys, then the calls' results.
#pragma once

#include "engine/aggregate/aggregate.hpp"
#include "engine/data/window_bounds.hpp"
#include "engine/operator/operator.hpp"

namespace dsms::engine {

struct AggregationSpec {
  Fields input;
  Fields output;
  Positions keys;
  std::vector<AggregateCall> calls;  // their arguments are columns
  Sameness sameness = Sameness::kSql;
  bool retracts = false;
};

// State: the groups' keys, and an accumulator for each call.
class Aggregation : public Operator {
 protected:
  Aggregation(Context& context, const AggregationSpec& spec);

  bool has_calls() const { return !calls_.empty(); }
  RowTable& groups() { return groups_; }

  // The group of each row, which is made if it is new. Valid until the next call.
  RowIds find_groups(const Batch& batch) { return find_keys(batch.project(key_columns_)); }
  RowIds find_keys(const Batch& keys);
  void accumulate(RowIds groups, const Batch& batch);
  void emit_groups(RowIds groups, Weight sign);
  void erase(RowIds groups);
  void clear();
  void persist(Archive& archive) override;

 private:
  struct Call {
    std::unique_ptr<Accumulator> accumulator;
    std::optional<size_t> argument;
  };

  Positions key_columns_;
  std::vector<Call> calls_;
  RowTable groups_;
  Selection found_;
};

// Aggregates ahead of a window.
//   Rule:   at the end of each of the window's panes, emits one row for each group that had rows in it.
//   Needs:  a stream. It gives a stream.
//   State:  the groups of one pane.
class PaneAggregation : public Aggregation {
 public:
  PaneAggregation(Context& context, const AggregationSpec& spec, const WindowSpec& window)
      : Aggregation(context, spec), bounds_(window, context.tick) {}

  Time wake() const override { return pane_end_; }

 protected:
  void push(size_t port, const Batch& batch) override;
  void flush() override;
  void persist(Archive& archive) override;

 private:
  WindowBounds bounds_;
  Time pane_end_ = kNever;
};

// Aggregates a relation.
//   Rule:   retracts a group's row when the instant first touches it, and emits its new row when the instant closes.
//           With no calls, a row changes only when its group comes or goes. The standing groups always have a row.
//   State:  the groups, and the number of rows in each.
class RelationAggregation : public Aggregation {
 public:
  // `standing` has the keys of those groups.
  RelationAggregation(Context& context, const AggregationSpec& spec, Batch standing)
      : Aggregation(context, spec), standing_(std::move(standing)) {}

 protected:
  void push(size_t port, const Batch& batch) override;
  void flush() override;
  void persist(Archive& archive) override;

  // In the open instant.
  const Selection& touched() const { return touched_; }
  // After a flush. Their rows are not retracted.
  void forget(RowIds groups);

 private:
  struct Status {
    Bool touched = 0;
    Bool emitted = 0;
  };

  void touch(RowIds ids);

  Batch standing_;  // until the first instant closes
  Vector<Weight> sizes_;
  Vector<Status> statuses_;
  Selection touched_;
};

}  // namespace dsms::engine
