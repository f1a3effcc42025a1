#pragma once

#include "runtime/queries/scheduler.hpp"
#include "runtime/sequencer/mergers.hpp"
#include "runtime/sequencer/stream.hpp"

namespace dsms::runtime {

// Puts all input into one order. Given the same epochs, it hands the same events to the same queries.
class Sequencer {
 public:
  Scheduler& scheduler() { return scheduler_; }
  const Scheduler& scheduler() const { return scheduler_; }
  std::map<Oid, Stream>& streams() { return streams_; }
  Mergers& mergers() { return mergers_; }
  Stream* find_stream(Oid relation);
  engine::Time now() const { return now_; }

  // Takes in what has been made, changed and dropped. New queries wait for `start`.
  void load_catalog(SnapshotData* snapshot);
  const std::map<int64_t, pg::QueryEntry>& unstarted() const { return unstarted_; }
  // For a query whose state comes from a checkpoint.
  Query& adopt(int64_t id);
  // Starts those that no record in the list will.
  void start_queries(std::span<const Record> later);

  // Time never steps back, even if the wall clock does.
  void move_to(engine::Time time);
  // Hands out the first `count` of the epoch's records. `drain` is called when queries have too much waiting.
  void apply(Epoch& epoch, size_t count, const std::function<void()>& drain);
  void reset(Stream& stream);
  // Whether a query has been replaced, or a stream altered, since this was last asked. Only a checkpoint can record
  // that.
  bool take_new_rules() { return std::exchange(has_new_rules_, false); }
  // For the queries that ask for it.
  void restart_stalled();
  // Tells all queries where the clocks are, and may have them compare their tables with what they have seen.
  void remind_queries(bool of_tables);

  // When a clock that moves by itself next gives a query work, or a query should try again.
  engine::Time next_wake() const;
  // The wall time at which wall-clock streams will have left the short instants that hold `time`; nothing if they have.
  std::optional<engine::Time> leaves_instants(engine::Time time) const;

  void persist(engine::Archive& archive);

 private:
  void apply_record(const Record& record, engine::Time clock_limit);
  void register_query(Oid output, engine::Time since);
  // With `since`, the first of them reads its streams' archives from that time.
  void restart(const std::vector<Query*>& queries, Oid reset_stream, std::optional<engine::Time> since = std::nullopt);
  void restart_from(Query& query, std::optional<engine::Time> since = std::nullopt);
  bool can_refill(const Query& query) const;
  bool is_table(Oid input) const { return !streams_.contains(input) && scheduler_.find(input) == nullptr; }

  Scheduler scheduler_;
  Mergers mergers_{scheduler_};
  std::map<Oid, Stream> streams_;
  std::set<Oid> captures_;  // the streams to which the transaction being applied sends a capture
  std::map<int64_t, pg::QueryEntry> unstarted_;
  engine::Time now_ = engine::kBeginning;
  bool has_new_rules_ = false;
};

}  // namespace dsms::runtime
