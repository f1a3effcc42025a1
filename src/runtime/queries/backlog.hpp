#pragma once

#include "runtime/input/event.hpp"
#include "runtime/output/incidents.hpp"

namespace dsms::runtime {

// A query's input: the events that it has yet to take and, so that it can go back to its saved state after a failure,
// those that it has taken since that was saved. Together they stay within dsms.max_backlog.
class Backlog {
 public:
  const Inbox& waiting() const { return waiting_; }
  bool is_over_limit() const;
  // Saving the query's state would soon be needed to keep it able to go back.
  bool is_half_full() const;

  void add(const Event& event) { waiting_.add(event); }
  Event take();
  // The query's state has been saved.
  void forget_taken();

  bool can_go_back() const { return can_go_back_; }
  void go_back();
  // Frees the events that have been taken.
  void give_up_going_back();
  // Drops streams' rows, and returns their loss, if there were any.
  std::optional<Gap> drop_rows();

  void persist(engine::Archive& archive) { archive(waiting_); }

 private:
  Inbox waiting_;
  std::vector<Event> taken_;
  size_t taken_bytes_ = 0;
  bool can_go_back_ = true;
};

}  // namespace dsms::runtime
