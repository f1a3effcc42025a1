// The half of Query that deals with failures, restarts and checkpoints.
#include "pg/identity.hpp"
#include "runtime/queries/checkpoint_store.hpp"
#include "runtime/queries/query.hpp"
#include "runtime/queries/scheduler.hpp"
#include "runtime/serial.hpp"
#include "runtime/settings.hpp"

extern "C" {
#include <miscadmin.h>
}

namespace dsms::runtime {

void Query::deliver(const Event& event) {
  if (event.has_rows()) latest_row_ = std::max(latest_row_, event.time);
  if (must_restart_) return;
  backlog_.add(event);
  changed_ |= event.kind != Event::Kind::kClock;
  if (backlog_.is_over_limit()) backlog_.give_up_going_back();
  if (backlog_.is_over_limit()) shed_backlog();
}

// Streams' rows go first, as the windows can do without them. Relations' changes cannot be left out.
void Query::shed_backlog() {
  const std::optional<Gap> lost = backlog_.drop_rows();
  if (lost) delivery_.add_gap(*lost);
  if (backlog_bytes() >= max_backlog() / 2) lose_input();
}

void Query::lose_input() {
  fiber_ = nullptr;
  backlog_ = {};
  in_hand_.clear();
  must_restart_ = true;
  changed_ = true;
}

void Query::fail(const pg::Error& error) {
  log_failure(entry_.output, "failed", error);
  error_ = error.what();
  fiber_ = nullptr;
  changed_ = true;
  if (!execution_) return;
  execution_->abandon();
  forwarded_ = std::max(forwarded_, execution_->outlet().place());
  if (backlog_.can_go_back()) {
    backlog_.go_back();
    in_hand_ = saved_in_hand_;
  } else {
    lose_input();
    begin_gap("the query failed");
  }
}

void Query::drop_execution() {
  execution_ = nullptr;
  error_.clear();
  delivery_.forget_error();
}

bool Query::resume() {
  if (must_restart_) return false;
  scheduler_.forget_audiences();
  drop_execution();
  changed_ = true;
  return true;
}

void Query::begin_gap(const std::string& reason) {
  if (latest_row_ != engine::kBeginning) delivery_.open_gap({position(), latest_row_ + 1, reason, {}});
}

void Query::keep_written() {
  if (!has_unwritten()) delivery_.count_as_written({run_, engine::shifted(position(), -1)});
  const engine::Time instant = engine::round_down(position(), entry_.tick);
  if (instant < position()) add_gap({position(), instant + entry_.tick, "the query's tick changed", {}});
}

void Query::clear() {
  scheduler_.forget_audiences();
  if (has_failed()) begin_gap("the query failed");
  lose_input();
  drop_execution();
  forwarded_ = {};
  latest_row_ = engine::kBeginning;
  saved_in_hand_.clear();
  must_restart_ = has_saved_state_ = false;
}

void Query::persist_head(engine::Archive& archive) {
  archive(run_, latest_row_, error_, must_restart_, has_saved_state_, saved_in_hand_, forwarded_, delivery_, backlog_);
}

void Query::save_state() {
  try {
    pg::in_subtransaction([&] {
      pg::run_as(GetUserId(), entry_.settings,
                 [&] { store_part(entry_.id, [&](engine::Archive& archive) { execution_->persist(archive); }); });
    });
  } catch (...) {
    return fail(pg::Error::current());
  }
  saved_in_hand_ = in_hand_;
  has_saved_state_ = true;
  has_run_since_saved_ = false;
  backlog_.forget_taken();
}

void Query::move_to(size_t place) {
  if (is_interrupted() || must_restart_) return;
  try {
    pg::in_subtransaction([&] { as_owner([&] { execution_->move_to(place); }); });
  } catch (...) {
    fail(pg::Error::current());
  }
}

void Query::save() {
  awaits_checkpoint_ = has_unsaved_table_ = false;
  if (!changed_) return;
  if (execution_ && has_run_since_saved_ && !has_failed() && !must_restart_ && !is_interrupted()) save_state();
  // A step that outlasts the checkpoint's patience goes on, but a crash before the next checkpoint restarts the query.
  const bool must_restart = std::exchange(must_restart_, must_restart_ || is_interrupted());
  store_part(-entry_.id, [&](engine::Archive& archive) { persist_head(archive); });
  must_restart_ = must_restart;
  changed_ = is_interrupted();
}

void Query::restore() {
  const std::string head = load_part(-entry_.id);
  engine::Archive archive(head);
  persist_head(archive);
  in_hand_ = saved_in_hand_;
  changed_ = false;
}

}  // namespace dsms::runtime
