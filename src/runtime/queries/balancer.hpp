#pragma once

#include "runtime/queries/scheduler.hpp"

namespace dsms::runtime {

// Moves dataflows between workers: off those beyond dsms.workers, and from a busy one to one that has time.
class Balancer {
 public:
  // Just after a checkpoint, when no query is in the middle of anything.
  void rebalance(Scheduler::Queries& queries);

 private:
  std::map<int64_t, engine::Duration> spent_;  // by each query, at the last look
  engine::Time looked_at_ = 0;
};

}  // namespace dsms::runtime
