// A PaneAggregation whose groups are made once for all the queries that aggregate the same rows in the same way.
//   Rule:   rows wait in a run, which ends with the pane or when it is large. The groups after a run are a function of
//           those before it and of the run, and never change, so one query works them out and the others take them.
//           Most panes are one run. A pane that begins with no company is left to the base class.
//   State:  the groups after the last run, and the rows of the next. Both are shared, but are saved with each query.
#pragma once

#include "engine/data/claim.hpp"
#include "engine/operator/aggregation.hpp"
#include "engine/share/commons.hpp"

namespace dsms::engine {

class SharedPanes final : public PaneAggregation {
 public:
  SharedPanes(Context& context, const AggregationSpec& spec, const WindowSpec& window, std::unique_ptr<Share> share);
  ~SharedPanes() override;

  Time wake() const override { return std::min(PaneAggregation::wake(), shared_until_); }

 private:
  class Groups;
  struct Run;

  void push(size_t port, const Batch& batch) override;
  void flush() override;
  void persist(Archive& archive) override;

  std::shared_ptr<Groups> new_groups() const;
  std::shared_ptr<Groups> copy_of_groups();
  std::shared_ptr<Run> find_run(bool closes);
  void close(Run& run);
  void finish(Run& run);
  std::shared_ptr<Run> end_run(bool closes);
  void go_alone();
  void claim(size_t bytes);

  AggregationSpec spec_;
  WindowBounds window_;
  std::unique_ptr<Share> share_;

  Time shared_until_ = kNever;      // the end of the pane, if it began in company
  std::shared_ptr<Groups> groups_;  // nullptr if there are none
  uint64_t origin_ = 0;             // the serial of the run that made them
  bool is_alone_ = false;           // no other has them, so rows go straight in
  std::vector<CommonBatchPtr> run_;
  size_t run_bytes_ = 0;
  std::shared_ptr<Groups> spare_;  // empty, but with room
  Claim claim_;
};

}  // namespace dsms::engine
