#include "runtime/queries/shedder.hpp"

#include <array>
#include <bit>
#include <set>

#include "pg/background.hpp"
#include "runtime/settings.hpp"

extern "C" {
#include <miscadmin.h>
}

namespace dsms::runtime {

namespace {

constexpr double kHighestLevel = std::countr_zero(uint32_t{engine::kHighestScale});

// Shares of a query's lag target. From the first to the second, the queries below it go to their highest level. From
// there to the third, it does so itself. The rest is for the time before rows are sealed and after results are made.
constexpr double kOthersShedFrom = 0.15;
constexpr double kShedsFrom = 0.3;
constexpr double kShedsMostFrom = 0.7;
// Shares of dsms.max_backlog. Packets cannot wait, and may fill it well within the target.
constexpr double kFullFrom = 0.2;
constexpr double kFullestFrom = 0.5;
// In this share of the target, the level falls by half. Input comes in lumps, and an even rate makes the best
// estimates.
constexpr double kLevelHalfLife = 0.75;

constexpr std::array kLossReasons = {"the input was sampled to meet the lag target",
                                     "a window was sampled at the memory limit",
                                     "light groups were dropped at the memory limit"};

// Those with a lag target.
std::set<Shedder*> shedders;

double level_between(double share, double lowest, double highest) {
  return kHighestLevel * std::clamp((share - lowest) / (highest - lowest), 0.0, 1.0);
}

}  // namespace

Shedder::~Shedder() { shedders.erase(this); }

void Shedder::set_options(const std::vector<std::string>& options) {
  const pg::Overload before = std::exchange(options_, pg::Overload::of(options));
  if (options_.lag_target != before.lag_target) level_ = 0;
  shedders.erase(this);
  if (options_.lag_target) shedders.insert(this);
}

void Shedder::take(const Event& event, size_t backlog_bytes) {
  owner_ = GetUserId();
  sealed_at_ = event.sealed_at;
  fullness_ = event.has_packets() ? static_cast<double>(backlog_bytes) / static_cast<double>(max_backlog()) : 0;
}

void Shedder::raise(double level, engine::Time now) {
  const auto elapsed = static_cast<double>(std::max<engine::Duration>(0, now - std::exchange(level_at_, now)));
  level_ = std::max(level, level_ * std::exp2(-elapsed / (kLevelHalfLife * static_cast<double>(*options_.lag_target))));
}

int32_t Shedder::scale() {
  if (!options_.lag_target) return 1;
  const engine::Time now = pg::now();
  const double share =
      sealed_at_ == 0 ? 0 : static_cast<double>(now - sealed_at_) / static_cast<double>(*options_.lag_target);
  raise(std::max(level_between(share, kShedsFrom, kShedsMostFrom), level_between(fullness_, kFullFrom, kFullestFrom)),
        now);
  if (share > kOthersShedFrom) {
    // Anybody can choose any priority, so it has no say over other users' results.
    for (Shedder* other : shedders) {
      if (other->options_.priority < options_.priority && other->owner_ == owner_)
        other->raise(level_between(share, kOthersShedFrom, kShedsFrom), now);
    }
  }
  return engine::round_scale(std::exp2(level_));
}

// A table that grows doubles, and for a moment has its old room too.
double Shedder::memory_pressure() {
  const auto fails_at = static_cast<double>(std::min(max_query_memory(), max_memory()));
  double bytes = 0;
  for (const engine::OperatorStatistics& one : statistics_()) bytes += static_cast<double>(one.memory_bytes);
  return 3 * bytes / std::min(static_cast<double>(options_.memory_limit.value_or(INT64_MAX)), fails_at);
}

void Shedder::report(Loss loss, engine::Time from, engine::Time to, int64_t rows) {
  const char* reason = kLossReasons[static_cast<size_t>(loss)];
  const auto last = std::find_if(gaps_.rbegin(), gaps_.rend(), [&](const Gap& gap) { return gap.reason == reason; });
  if (last == gaps_.rend() || from > last->to || to < last->from) return gaps_.push_back({from, to, reason, rows});
  *last = {std::min(from, last->from), std::max(to, last->to), reason, last->rows_lost.value_or(0) + rows};
}

bool Shedder::has_gap_in(engine::Time from, engine::Time to) const {
  return std::ranges::any_of(gaps_, [&](const Gap& gap) { return gap.from < to && gap.to > from; });
}

}  // namespace dsms::runtime
