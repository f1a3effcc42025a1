#pragma once

#include <map>
#include <set>

#include "runtime/queries/audience.hpp"
#include "runtime/queries/query.hpp"

namespace dsms::runtime {

// Hands events to the queries that read their source, and gives the queries turns.
class Scheduler {
 public:
  using Queries = std::map<int64_t, Query>;

  Queries& queries() { return queries_; }
  const Queries& queries() const { return queries_; }
  Query* find(Oid output) const;
  Query& add(const pg::QueryEntry& entry);
  void update(Query& query, const pg::QueryEntry& entry);
  void remove(int64_t id);
  void recheck();
  // What an earlier worker wrote, by query.
  void set_earlier_progress(std::map<int64_t, Progress> progress) { earlier_progress_ = std::move(progress); }

  const std::vector<Query*>& readers_of(Oid source) const;
  // Directly or through other queries, in order of id.
  const std::vector<Query*>& all_readers_of(Oid source) const;
  // The query itself, and the queries, streams and tables under it.
  std::vector<Oid> all_under(const Query& query) const;
  bool is_read(Oid stream, int column) { return audience_of(stream).reads(column); }

  // Starts the next place in the order of events.
  uint64_t next_sequence();
  uint64_t sequence() const { return sequence_; }
  void set_time(engine::Time now) { now_ = now; }
  // At the current place.
  void send(Query& query, Event event) const;
  void publish(const Event& event);
  void publish_rows(const Event& rows);
  // Only to the queries for which it closes an instant.
  void publish_clock(Oid stream, engine::Time previous, engine::Time clock);
  void forward(Oid reader, const Event& event) const;

  // Hands out the rows that routers have gathered.
  void flush(bool all = true);
  // A plan has come or gone.
  void forget_audiences();
  std::map<Oid, std::vector<SharedFilter>> shared_filters() const;

  // Returns whether there may be more to do at once.
  bool run(const Epoch& epoch, engine::Time deadline);
  // Whether no query is in the middle of a step. Those that are will stop at its end, until they are saved.
  bool can_be_saved();
  void end_steps(const Epoch& epoch, engine::Time deadline);
  // Returns false at once if no query is waiting for a dataflow worker.
  bool wait_for_results() const;
  bool wants_checkpoint() const;
  // Returns the queries whose tables changed.
  std::vector<Query*> write();

  bool inputs_have_taken(const Query& query, uint64_t sequence) const;
  // Whether all queries that can run have written what came of the events up to there. If only the writing is
  // left, they all do that next: relations that are behind might never write at the same time by themselves.
  bool settle(uint64_t sequence);
  // It, or a query under it, is paused or has failed.
  bool is_held(const Query& query) const;

  // How sources and queries take turns. A query that sheds goes by what waits for it, so rows must not wait in a source
  // that keeps a pace instead: that is emptied more often, in larger portions, and up to a larger backlog.

  // It can run, and has so much input waiting that it should get no more for now.
  bool is_behind(const Query& query, bool keeps_pace = false) const;
  // Some query that reads it is behind.
  bool is_congested(Oid source, bool keeps_pace = false) const;
  // A source hands over about so many rows, and then the queries run while those are still in the cache.
  size_t rows_per_turn(Oid source, bool keeps_pace) const;
  // Until when queries may run before the sources' next turn.
  engine::Time sources_due(engine::Time deadline) const;

  void persist(engine::Archive& archive) { archive(sequence_); }

 private:
  Audience& audience_of(Oid stream);
  Router::Sender sender() const;
  void link(Query& query);
  void unlink(Query& query);
  std::vector<const Query*> with_inputs(const Query& query) const;

  Queries queries_;
  std::map<int64_t, Progress> earlier_progress_;
  std::map<Oid, Query*> by_output_;
  std::map<Oid, std::vector<Query*>> readers_;
  std::map<Oid, Audience> audiences_;  // by stream, made as they are needed
  mutable std::map<Oid, std::vector<Query*>> all_readers_;
  uint64_t sequence_ = 0;
  engine::Time now_ = 0;
};

}  // namespace dsms::runtime
