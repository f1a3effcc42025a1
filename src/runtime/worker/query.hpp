#pragma once

#include "runtime/shared/status.hpp"
#include "runtime/worker/execution.hpp"

namespace dsms::runtime {

class Scheduler;

// A registered query in the worker: its inbox, its health, and the user and settings under which it runs.
class Query {
 public:
  // What a checkpoint holds of it.
  struct Saved {
    std::string head;
    std::string state;
  };

  Query(pg::QueryEntry entry, const Progress& progress, Scheduler& scheduler);

  const pg::QueryEntry& entry() const { return entry_; }
  void set_options(const pg::QueryEntry& entry) { entry_ = entry; }
  const Progress& progress() const { return progress_; }
  // nullptr until the worker has been able to read its definition.
  const plan::Plan* plan() const { return execution_ ? &execution_->plan() : nullptr; }

  void deliver(const Event& event);
  // The number of the run for a restart.
  uint64_t next_run(bool is_reset) { return run_ += is_reset ? 1 : 0; }
  // Drops all state and input, so that a restart can follow.
  void clear();
  // Before a restart that loses the windows. The gap ends where the query goes on.
  void begin_gap(const std::string& reason);
  // Before a restart that goes over the instants so far again.
  void keep_written();
  // Before it does more, it makes sure that its owner may still run it.
  void recheck() { must_recheck_ = true; }

  // Works for about the length of its turn, or until it has to wait. Returns whether it did anything.
  bool run(const Epoch& epoch, engine::Duration turn);
  // Returns whether the tables changed.
  bool write();
  void retry_now() { write_at_ = engine::kBeginning; }

  bool has_failed() const { return !error_.empty(); }
  // Paused or failed, so that nobody should wait for it.
  bool is_held() const { return entry_.paused || has_failed() || !write_error_.empty(); }
  // Its saved state does not fit its plan, or it has had to drop input that it cannot do without.
  bool has_lost_input() const { return must_restart_; }
  bool is_blank() const { return !execution_ && saved_state_.empty() && inbox_.empty(); }
  bool has_taken(uint64_t sequence) const;
  bool has_unwritten() const { return execution_ && execution_->outlet().has_unwritten(); }
  size_t backlog_bytes() const { return inbox_.bytes(); }
  // When to try again what had to wait for a lock.
  engine::Time retry_time() const;
  engine::Time next_due() const;
  engine::Time position() const { return execution_ ? execution_->outlet().clock() : engine::kBeginning; }
  QueryStatus status(engine::Time now) const;

  bool changed_since_saved() const { return changed_; }
  Saved save();
  void restore(Saved saved);

 private:
  // An event that has been taken, but whose instants are still being closed.
  struct InHand {
    uint64_t sequence;
    engine::Time sealed_at;
  };

  void as_owner(const std::function<void()>& body);
  std::optional<plan::Query> bind(const std::shared_ptr<Coverage>& coverage) const;
  bool prepare(const Epoch& epoch);
  bool is_ready(const Epoch& epoch);
  bool work(const Epoch& epoch, engine::Time deadline);
  bool may_take_next() const;
  void shed_backlog();
  void fail();
  void persist_head(engine::Archive& archive) { archive(run_, error_, must_restart_, gap_is_open_, inbox_, in_hand_); }

  pg::QueryEntry entry_;
  Scheduler& scheduler_;
  Inbox inbox_;
  std::unique_ptr<Execution> execution_;
  std::string saved_state_;  // until there is a plan to restore it into
  std::vector<Gap> losses_;  // yet to be recorded
  Progress progress_;
  uint64_t run_ = 0;
  std::optional<InHand> in_hand_;
  std::string error_;
  std::string write_error_;
  int write_failures_ = 0;
  engine::Time run_at_ = engine::kBeginning;
  engine::Time write_at_ = engine::kBeginning;
  engine::Time unwritten_since_ = engine::kNever;
  bool must_restart_ = false;
  bool must_recheck_ = false;
  bool gap_is_open_ = false;
  bool changed_ = true;
};

}  // namespace dsms::runtime
