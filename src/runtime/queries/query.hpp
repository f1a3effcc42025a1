#pragma once

#include "pg/fiber.hpp"
#include "runtime/queries/backlog.hpp"
#include "runtime/queries/delivery.hpp"
#include "runtime/queries/execution.hpp"
#include "runtime/queries/pace.hpp"
#include "runtime/shared/status.hpp"

namespace dsms::runtime {

class Scheduler;
class Shedder;

// A registered query in the worker: its backlog, its health, and the user and settings under which it runs.
class Query {
 public:
  Query(pg::QueryEntry entry, const Progress& progress, Scheduler& scheduler);

  const pg::QueryEntry& entry() const { return entry_; }
  void set_options(const pg::QueryEntry& entry);
  const Progress& progress() const { return delivery_.progress(); }
  // These are nullptr until the worker has been able to read its definition.
  const Execution* execution() const { return execution_.get(); }
  const plan::Plan* plan() const { return execution_ ? &execution_->plan() : nullptr; }
  // As in Execution.
  const Runner* runner() const { return execution_ ? execution_->runner() : nullptr; }

  // Running, in query.cpp.

  // Works for about the length of its turn, or until it has to wait. Returns whether it did anything.
  bool run(const Epoch& epoch, engine::Duration turn);
  // A quick test: if true, `run` would do nothing.
  bool is_idle() const { return execution_ && in_hand_.empty() && !must_recheck_ && backlog_.waiting().empty(); }
  // Returns whether the tables changed.
  bool write();
  void retry_now() { delivery_.retry_now(); }
  // Its next write is not put off, even if it is behind.
  void end_rest() { delivery_.end_rest(); }
  // Before it does more, it makes sure that its owner may still run it.
  void recheck() { must_recheck_ = true; }
  // Its turn ended in the middle of a step, or its dataflow worker is ahead of it, so its state cannot be saved.
  bool is_interrupted() const { return fiber_ != nullptr || is_ahead(); }
  // It can go on as soon as its dataflow worker has more results.
  bool awaits_results() const { return is_ahead() && run_at_ == engine::kBeginning && takes_results(); }
  // If it is interrupted, it ends that step and begins no other until it has been saved.
  void await_checkpoint() { awaits_checkpoint_ |= is_interrupted(); }

  const Pace& pace() const { return pace_; }
  // The place in the order of events of what it has to do next.
  uint64_t next_sequence() const;
  // The source of its next event, if that source's other readers get the same event; or else InvalidOid.
  Oid next_shared_source() const;
  // Its turn is being put off. Returns since when that has been so.
  engine::Time wait_from(engine::Time now) { return waits_since_ = std::min(waits_since_, now); }

  // Paused or failed, so that nobody should wait for it.
  bool is_held() const { return entry_.paused || has_failed() || !delivery_.error().empty(); }
  bool has_taken(uint64_t sequence) const;
  bool has_unwritten() const { return execution_ && execution_->outlet().has_unwritten(); }
  // It samples its input rather than fall behind.
  bool sheds() const;
  size_t backlog_bytes() const { return backlog_.waiting().bytes(); }
  size_t memory_bytes() const { return execution_ ? execution_->memory_bytes() : 0; }
  // When to try again what had to wait for a lock.
  engine::Time retry_time() const;
  engine::Time next_due() const;
  engine::Time position() const { return execution_ ? execution_->outlet().clock() : engine::kBeginning; }
  QueryStatus status(engine::Time now) const;

  // Failing, starting again and being saved, in query_recovery.cpp.

  void deliver(const Event& event);
  void fail(const pg::Error& error);
  bool has_failed() const { return !error_.empty(); }
  // After a failure. Returns false if it has not kept enough input to catch up, and so needs a restart.
  bool resume();
  // Its saved state does not fit its plan, or it has had to drop input that it cannot do without.
  bool has_lost_input() const { return must_restart_; }
  bool is_blank() const { return !execution_ && !has_saved_state_ && backlog_.waiting().empty(); }

  // The number of the run for a restart.
  uint64_t next_run(bool is_reset) { return run_ += is_reset ? 1 : 0; }
  void add_gap(const Gap& gap) { delivery_.add_gap(gap); }
  // Before a restart that loses the windows. The gap ends where the query goes on.
  void begin_gap(const std::string& reason);
  // Before a restart that goes over the instants so far again.
  void keep_written();
  // Drops all state and input, so that a restart can follow.
  void clear();

  // A large table is saved as soon as it is loaded, so that no later checkpoint holds the results up for it.
  bool wants_checkpoint() const { return backlog_.is_half_full() || has_unsaved_table_; }
  // Just after it has been saved.
  void move_to(size_t place);
  void save();
  void restore();

 private:
  // An event that has been taken, but whose instants are still being closed.
  struct InHand {
    uint64_t sequence;
    engine::Time sealed_at;
  };

  void as_owner(const std::function<void()>& body);
  std::optional<plan::Plan> bind(const std::shared_ptr<Coverage>& coverage) const;
  bool prepare(const Epoch& epoch);
  void check_plan();
  bool is_ready(const Epoch& epoch);
  void forward(Oid reader, Event event);
  bool is_ahead() const { return !in_hand_.empty() && runner() != nullptr && runner()->is_ahead(); }
  bool has_room() const { return execution_->outlet().unwritten_bytes() < delivery_.outbox_limit(); }
  // A checkpoint has to wait for all of them, even if they cannot be written.
  bool takes_results() const { return awaits_checkpoint_ || has_room(); }
  bool has_work() const;
  bool may_take_next() const;
  bool may_take_ahead() const;
  void take_next();
  void work(const Epoch& epoch);
  void take_turn(const Epoch& epoch, engine::Duration turn);

  void shed_backlog();
  void lose_input();
  void drop_execution();
  void save_state();
  void persist_head(engine::Archive& archive);

  pg::QueryEntry entry_;
  Scheduler& scheduler_;
  Backlog backlog_;
  Delivery delivery_;
  std::shared_ptr<Shedder> shedder_;  // the plan has it too
  std::unique_ptr<Execution> execution_;
  std::unique_ptr<pg::Fiber> fiber_;  // after the execution, which it uses as it unwinds
  std::deque<InHand> in_hand_;        // more than one only while a dataflow worker is ahead
  uint64_t run_ = 0;
  engine::Time latest_row_ = engine::kBeginning;  // that it has been sent since its restart
  std::string error_;
  engine::Time run_at_ = engine::kBeginning;
  bool must_restart_ = false;
  bool must_recheck_ = false;
  bool awaits_checkpoint_ = false;

  Pace pace_;
  size_t forwarded_bytes_ = 0;  // in this turn, to all its readers
  size_t peak_backlog_bytes_ = 0;
  engine::Time waits_since_ = engine::kNever;

  // Readers have had its output up to here, so catching up after a failure must not give it to them again.
  Outlet::Place forwarded_;
  std::deque<InHand> saved_in_hand_;
  bool has_saved_state_ = false;
  bool has_run_since_saved_ = false;
  // Clocks alone do not count, since recovery moves them again.
  bool changed_ = true;
  bool has_unsaved_table_ = false;
};

}  // namespace dsms::runtime
