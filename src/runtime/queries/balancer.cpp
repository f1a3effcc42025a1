#include "runtime/queries/balancer.hpp"

#include <algorithm>

#include "pg/background.hpp"
#include "runtime/crew/crew.hpp"
#include "runtime/settings.hpp"

namespace dsms::runtime {

namespace {

// A move copies the state and holds the other queries up meanwhile, so it must be small and clearly worth it.
constexpr size_t kLargestMoved = size_t{256} << 20;
constexpr int kBusyPercent = 25;
constexpr int kLeastGainPercent = 10;

struct Load {
  Query* query;
  size_t place;
  engine::Duration time;
};

engine::Duration time_spent(const Runner& runner) {
  uint64_t nanoseconds = 0;
  for (const engine::OperatorStatistics& step : runner.report().operators) nanoseconds += step.cpu_nanoseconds;
  return static_cast<engine::Duration>(nanoseconds / 1000);
}

// Makes the one move that takes most off the busiest worker, without making another as busy.
void relieve_busiest(const std::vector<Load>& loads, engine::Duration period) {
  std::vector<engine::Duration> totals(worker_count());
  for (const Load& load : loads) totals[load.place] += load.time;
  const auto [idlest, busiest] = std::ranges::minmax_element(totals);
  if (*busiest * 100 < period * kBusyPercent) return;
  Query* best = nullptr;
  engine::Duration best_gain = *busiest * kLeastGainPercent / 100;
  for (const Load& load : loads) {
    const engine::Duration gain = std::min(load.time, *busiest - *idlest - load.time);
    if (&totals[load.place] != &*busiest || gain <= best_gain || load.query->memory_bytes() > kLargestMoved) continue;
    best = load.query;
    best_gain = gain;
  }
  if (best != nullptr) best->move_to(idlest - totals.begin());
}

}  // namespace

void Balancer::rebalance(Scheduler::Queries& queries) {
  for (auto& [id, query] : queries) {
    if (query.runner() != nullptr && query.runner()->place() >= worker_count()) query.move_to(crew::emptiest_place());
  }
  if (worker_count() == 1) return;
  std::map<int64_t, engine::Duration> spent;
  std::vector<Load> loads;
  for (auto& [id, query] : queries) {
    const Runner* runner = query.runner();
    if (runner == nullptr || runner->place() >= worker_count()) continue;
    spent[id] = time_spent(*runner);
    loads.push_back({&query, runner->place(), std::max<engine::Duration>(0, spent[id] - spent_[id])});
  }
  spent_ = std::move(spent);
  const engine::Time before = std::exchange(looked_at_, pg::now());
  relieve_busiest(loads, looked_at_ - before);
}

}  // namespace dsms::runtime
