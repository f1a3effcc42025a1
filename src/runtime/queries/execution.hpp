#pragma once

#include <map>

#include "runtime/crew/runner.hpp"
#include "runtime/queries/coverage.hpp"
#include "runtime/queries/outlet.hpp"
#include "runtime/queries/table_mirror.hpp"

namespace dsms::runtime {

// A query's plan, with all the state that depends on it. It is used only as the query's owner, with its settings.
class Execution {
 public:
  Execution(const pg::QueryEntry& query, plan::Plan plan, std::shared_ptr<Coverage> coverage, Outlet::Forward forward);

  const plan::Plan& plan() const { return plan_; }
  const std::string& fingerprint() const { return fingerprint_; }
  // Empty if the plan does not read that source.
  std::vector<Chunk::Attribute> columns_of(Oid source) const;
  Outlet& outlet() { return outlet_; }
  const Outlet& outlet() const { return outlet_; }
  // nullptr before the first restart, and once it has finished or failed.
  Runner* runner() const { return runner_.get(); }
  engine::MemoryAccount& memory() { return memory_; }
  size_t memory_bytes() const;
  Runner::Report report() const { return runner_ ? runner_->report() : last_report_; }

  void begin_turn();
  // If the first event reloads a table, does that. Returns false if it has to wait for a lock.
  bool read_table(const Inbox& inbox, const Epoch& epoch);
  void take(const Event& event);
  // Whether it can take rows and clocks before the last event's steps have been taken.
  bool can_take_ahead() const { return runner_ && runner_->is_ahead() && runner_->has_room() && archives_.empty(); }
  // Closes an instant, if it can. Sets `had_rows` if that gave any.
  bool step(bool& had_rows);
  // Between events.
  void move_to(size_t place);
  // Frees the dataflow. Results that have yet to be written stay.
  void abandon();

  // Results that are on their way out must not fail.
  void lift_memory_limit() { memory_.set_limit(std::numeric_limits<size_t>::max()); }

  // Restoring returns false, having read nothing more, if the state is that of another plan.
  bool persist(engine::Archive& archive);

 private:
  void note_waiting_rows(Oid reset_stream);
  void restart(uint64_t run);
  void instantiate();
  void apply(const Event& event);
  void subscribe(Oid reader);
  void enable_preview();
  void limit_memory();
  engine::BatchConsumer table_consumer(size_t input);
  size_t input_of(Oid source) const { return plan::input_number(plan_.inputs, source); }
  void feed(size_t input, const Event& event);
  bool feed_from_archives();

  pg::QueryEntry query_;
  plan::Plan plan_;
  std::string fingerprint_;
  std::vector<std::vector<Chunk::Attribute>> columns_;  // by input
  std::shared_ptr<Coverage> coverage_;                  // the plan's expressions have it too
  std::vector<ArchiveCursor> archives_;                 // yet to be read
  engine::MemoryAccount memory_;
  Outlet outlet_;
  std::map<size_t, TableMirror> mirrors_;  // by input
  std::vector<engine::Time> clocks_;
  std::vector<engine::Time> latest_rows_;
  std::unique_ptr<Runner> runner_;
  Runner::Report last_report_;
};

}  // namespace dsms::runtime
