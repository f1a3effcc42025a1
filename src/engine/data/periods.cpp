#include "engine/data/periods.hpp"

#include <algorithm>
#include <chrono>

#include "engine/data/window_spec.hpp"

namespace dsms::engine {

namespace {

Period months_round(Time local, unsigned count) {
  namespace chrono = std::chrono;
  const auto midnight = [](chrono::year_month month) {
    return kUnixEpoch + chrono::sys_days(month / 1).time_since_epoch().count() * kDay;
  };
  const chrono::year_month_day date(chrono::sys_days(chrono::days((round_down(local, kDay) - kUnixEpoch) / kDay)));
  const chrono::year_month first = date.year() / static_cast<int>((unsigned(date.month()) - 1) / count * count + 1);
  return {midnight(first), midnight(first + chrono::months(count))};
}

Period local_period(Time local, TimeUnit unit) {
  const auto of_length = [&](Duration length) {
    const Time start = round_down(local, length, kFirstMonday);
    return Period{start, start + length};
  };
  switch (unit) {
    case TimeUnit::kSecond: return of_length(kSecond);
    case TimeUnit::kMinute: return of_length(kMinute);
    case TimeUnit::kHour: return of_length(60 * kMinute);
    case TimeUnit::kDay: return of_length(kDay);
    case TimeUnit::kWeek: return of_length(7 * kDay);
    case TimeUnit::kMonth: return months_round(local, 1);
    case TimeUnit::kQuarter: return months_round(local, 3);
    case TimeUnit::kYear: break;
  }
  return months_round(local, 12);
}

}  // namespace

std::optional<TimeUnit> time_unit_named(std::string_view name) {
  const auto* found = std::ranges::find(kTimeUnits, name);
  if (found == kTimeUnits.end()) return std::nullopt;
  return static_cast<TimeUnit>(found - kTimeUnits.begin());
}

// As in date_trunc, a unit below a day keeps the time's offset from UTC, so the hour that is repeated in autumn is two.
void Periods::find(Time time) {
  const Duration offset = calendar_->to_local(time) - time;
  const Period local = local_period(time + offset, unit_);
  const Period shifted{local.start - offset, local.end - offset};
  found_ = shifted;
  if (unit_ >= TimeUnit::kDay) found_ = {calendar_->from_local(local.start), calendar_->from_local(local.end)};
  // Offsets change on full minutes.
  const Time minute = round_down(time, kMinute);
  known_ = {std::max(minute, shifted.start), std::min(minute + kMinute, shifted.end)};
  found_.end = std::max(found_.end, known_.end);
}

}  // namespace dsms::engine
