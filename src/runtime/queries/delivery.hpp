#pragma once

#include "pg/guard.hpp"
#include "runtime/output/incidents.hpp"
#include "runtime/output/sink.hpp"

namespace dsms::runtime {

// How far a query's results have been written, and when to try again if a lock or an error is in the way.
class Delivery {
 public:
  Delivery(Oid output, const Progress& progress) : output_(output), progress_(progress) {}

  const Progress& progress() const { return progress_; }
  void count_as_written(Mark mark) { progress_.reported = progress_.written = std::max(progress_.written, mark); }
  // Of the last attempt.
  const std::string& error() const { return error_; }
  engine::Time retry_time() const { return retry_at_; }
  engine::Time waiting_since() const { return waiting_since_; }
  // Work stops here until the results have been written, so that even with slow triggers a write is short.
  size_t outbox_limit() const { return outbox_limit_; }
  void retry_now() { retry_at_ = engine::kBeginning; }
  void forget_error();

  // Whether another write now would take more than its share of the time of a query that is behind.
  bool has_just_written() const;
  void end_rest() { rested_at_ = engine::kBeginning; }
  // Runs `write` in a subtransaction, if it is time to. Returns whether that committed.
  bool attempt(size_t bytes, const std::function<void(Progress&)>& write);

  void add_gap(const Gap& gap) { gaps_.push_back(gap); }
  // It lasts until the query runs again, if that is after its end.
  void open_gap(Gap gap);
  // `running_at` is the query's position, or kBeginning if it is not running.
  void record_gaps(engine::Time running_at);

  void persist(engine::Archive& archive) { archive(gaps_, open_until_); }

 private:
  Oid output_;
  Progress progress_;
  std::string error_;
  int failures_ = 0;
  size_t outbox_limit_ = size_t{16} << 10;
  engine::Time retry_at_ = engine::kBeginning;
  engine::Time waiting_since_ = engine::kNever;
  engine::Time rested_at_ = engine::kBeginning;
  std::vector<Gap> gaps_;
  std::optional<engine::Time> open_until_;
};

void log_failure(Oid query, const char* what, const pg::Error& error);

}  // namespace dsms::runtime
