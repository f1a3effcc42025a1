#include "runtime/queries/turns.hpp"

#include <algorithm>

#include "engine/progress_chart.hpp"
#include "pg/background.hpp"
#include "runtime/queries/scheduler.hpp"
#include "runtime/settings.hpp"

namespace dsms::runtime {

namespace {

using engine::ProgressChart;

constexpr size_t kBurstBytes = size_t{512} << 10;
// Work this small is never put off, so a burst on one stream does not delay the queries on a calm one.
constexpr engine::Duration kSmallTurn = engine::kMillisecond;
// No query waits more than this many times as long as it would if all took turns.
constexpr int kMostRoundsMissed = 8;
// Or this many, if its turn would only add to the backlog of a reader that is behind.
constexpr int kMostRoundsMissedForReader = 64;
// A query with this share of dsms.max_backlog waiting is never put off, or it could lose rows for the others' sake.
constexpr size_t kDangerousShare = 8;

bool is_in_burst(const Query* query) { return query->backlog_bytes() > kBurstBytes && !query->is_held(); }

bool has_little_to_do(const Query& query) {
  const auto bytes = static_cast<double>(query.backlog_bytes());
  return !query.is_interrupted() && bytes * query.pace().cost() < kSmallTurn &&
         bytes * query.pace().selectivity() < kBurstBytes;
}

bool is_overdue(Query& query, const Scheduler& scheduler, engine::Time now, engine::Duration round) {
  const bool floods = std::ranges::any_of(scheduler.readers_of(query.entry().output), is_in_burst);
  return query.backlog_bytes() > max_backlog() / kDangerousShare ||
         now - query.wait_from(now) >= round * (floods ? kMostRoundsMissedForReader : kMostRoundsMissed);
}

class ChainOrder {
 public:
  explicit ChainOrder(const Scheduler& scheduler) : scheduler_(scheduler) {}

  // The queries must be in order of their next events, which those of equal priority then keep.
  void sort(std::vector<Query*>& queries) {
    std::map<const Query*, double> priorities;
    // A batch is freed when all who wait for it have taken it, and they include those that are further behind.
    std::map<Oid, ProgressChart> behind;
    for (auto first = queries.begin(); first != queries.end();) {
      const uint64_t sequence = (*first)->next_sequence();
      const auto last = std::find_if(first, queries.end(), [&](Query* q) { return q->next_sequence() != sequence; });
      for (const Query* query : std::span(first, last)) behind[query->next_shared_source()].add(chart_of(*query));
      for (const Query* query : std::span(first, last)) {
        const Oid source = query->next_shared_source();
        priorities[query] = (source != InvalidOid ? behind[source] : chart_of(*query)).steepest_descent();
      }
      first = last;
    }
    std::ranges::stable_sort(queries, std::greater(), [&](const Query* query) { return priorities[query]; });
  }

 private:
  const ProgressChart& chart_of(const Query& query) {
    const auto [known, is_new] = charts_.try_emplace(&query);
    if (!is_new) return known->second;
    ProgressChart readers;
    for (const Query* reader : scheduler_.readers_of(query.entry().output)) {
      if (!reader->is_held()) readers.add(chart_of(*reader));
    }
    return known->second = ProgressChart(query.pace().cost(), query.pace().selectivity(), readers);
  }

  const Scheduler& scheduler_;
  std::map<const Query*, ProgressChart> charts_;
};

// Runs the first query that is not waiting for a lock or for another query, and then all who hold the same batch, which
// until then frees nothing and would be saved once for each of them by a checkpoint.
bool run_first(const std::vector<Query*>& queries, const TurnGiver& give_turn) {
  for (Query* first : queries) {
    const Oid source = first->next_shared_source();
    const uint64_t sequence = first->next_sequence();
    if (!give_turn(*first)) continue;
    for (Query* other : queries) {
      if (other != first && source != InvalidOid && other->next_shared_source() == source &&
          other->next_sequence() <= sequence)
        give_turn(*other);
    }
    return true;
  }
  return false;
}

}  // namespace

bool run_round(Scheduler& scheduler, const TurnGiver& give_turn) {
  const Scheduling policy = scheduling();
  const bool chooses =
      policy != Scheduling::kRoundRobin &&
      std::ranges::any_of(scheduler.queries(), is_in_burst, [](const auto& entry) { return &entry.second; });
  bool worked = false;
  std::vector<Query*> candidates;
  for (auto& [id, query] : scheduler.queries()) {
    if (query.is_idle()) continue;
    if (chooses && !query.is_held() && (policy == Scheduling::kFifo || !has_little_to_do(query))) {
      candidates.push_back(&query);
    } else {
      worked |= give_turn(query);
    }
  }
  if (candidates.empty()) return worked;

  const engine::Time now = pg::now();
  const engine::Duration round = kTurn * std::ssize(candidates);
  for (Query* query : candidates) {
    if (policy == Scheduling::kChain && is_overdue(*query, scheduler, now, round)) worked |= give_turn(*query);
  }
  std::ranges::stable_sort(candidates, {}, &Query::next_sequence);
  if (policy == Scheduling::kChain) ChainOrder(scheduler).sort(candidates);
  return run_first(candidates, give_turn) || worked;
}

}  // namespace dsms::runtime
