#pragma once

#include "runtime/cluster/merger.hpp"
#include "runtime/queries/scheduler.hpp"

namespace dsms::runtime {

// The sequencer's mergers: one for each query that reads a spread stream.
class Mergers {
 public:
  explicit Mergers(Scheduler& scheduler) : scheduler_(scheduler) {}

  // Each row of the chunk is a NodeNews.
  void take(Oid query, const Chunk& news, engine::Time now);
  Merger* find(Oid query);
  bool contains(Oid query) const { return mergers_.contains(query); }
  // The query is behind with what its nodes have sent.
  bool is_congested(Oid query) const;
  void keep_only(const std::function<bool(Oid query)>& exists);

  // As in Merger.
  void tick(engine::Time now);
  engine::Time next_tick() const;
  void forgive(engine::Time now);
  void add_to(Status& status) const;

  void persist(engine::Archive& archive);

 private:
  Merger& merger_of(Oid query);

  Scheduler& scheduler_;
  std::map<Oid, Merger> mergers_;
};

}  // namespace dsms::runtime
