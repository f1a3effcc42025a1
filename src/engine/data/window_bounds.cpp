#include "engine/data/window_bounds.hpp"

#include <algorithm>
#include <chrono>

namespace dsms::engine {

namespace {

namespace chrono = std::chrono;

constexpr Duration kLongestMonth = 31 * kDay;
// The calendar repeats after 400 years, which keeps any time within the years that std::chrono can count.
constexpr Duration kCalendarCycle = 146097 * kDay;

bool follows_calendar(const Length& length) { return length.months != 0 || length.days != 0; }

Duration longest(const Length& length) { return length.months * kLongestMonth + length.days * kDay + length.time; }

// As in PostgreSQL, a day that the month lacks becomes its last.
Time add_months(Time local, int64_t months) {
  constexpr int64_t kCycleMonths = int64_t{400} * 12;
  const Time cycle = round_down(local, kCalendarCycle);
  const chrono::sys_days day{chrono::days((local - cycle) / kDay)};
  chrono::year_month_day date = chrono::year_month_day(day) + chrono::months(months % kCycleMonths);
  if (!date.ok()) date = date.year() / date.month() / chrono::last;
  return local + (chrono::sys_days(date) - day).count() * kDay + months / kCycleMonths * kCalendarCycle;
}

Time one_range_after(Time time, const WindowSpec& spec) {
  const Length& range = *spec.range;
  return spec.calendar->from_local(
      add_months(spec.calendar->to_local(time + range.time) + range.days * kDay, range.months));
}

// The first instant in [low, high] for which `holds` is true. It must be for `high`.
template <typename Predicate>
Time first_instant(Time low, Time high, Duration tick, Predicate holds) {
  while (low < high) {
    const Time middle = low + (high - low) / tick / 2 * tick;
    if (holds(middle)) {
      high = middle;
    } else {
      low = middle + tick;
    }
  }
  return low;
}

}  // namespace

bool is_tumbling(const WindowSpec& spec, Duration tick) {
  return !spec.rows && spec.range == spec.slide.value_or(Length{.time = tick});
}

Duration WindowBounds::period() const { return slides() ? longest(*spec_.slide) : tick_; }

// The first end of a window that is after `time`.
Time WindowBounds::boundary_after(Time time) const {
  if (!slides()) return round_down(time, tick_) + tick_;
  const Length& slide = *spec_.slide;
  if (!follows_calendar(slide)) return round_down(time, slide.time, spec_.start_at.value_or(kUnixEpoch)) + slide.time;

  const Calendar& calendar = *spec_.calendar;
  const bool weekly = slide.months == 0 && slide.days % 7 == 0;
  const Time usual_origin = weekly ? kFirstMonday : kUnixEpoch;
  const Time origin = spec_.start_at ? calendar.to_local(*spec_.start_at) : usual_origin;
  const Duration mean = slide.months * chrono::microseconds(chrono::months(1)).count() + slide.days * kDay;
  // Months vary in length and clocks are set back, so the search starts a slide early.
  for (int64_t n = (round_down(calendar.to_local(time), mean, origin) - origin) / mean - 1;; ++n) {
    const Time boundary = calendar.from_local(add_months(origin, n * slide.months) + n * slide.days * kDay);
    if (boundary > time) return boundary;
  }
}

// PostgreSQL's `end - range`.
Time WindowBounds::calendar_start(Time end) const {
  const Length& range = *spec_.range;
  const Time local = add_months(spec_.calendar->to_local(end), -range.months) - range.days * kDay;
  return spec_.calendar->from_local(local) - range.time;
}

Time WindowBounds::enters(Time instant) const {
  return slides() && is_finite(instant) ? round_down(boundary_after(instant) - 1, tick_) : instant;
}

Time WindowBounds::leaves(Time instant) const {
  if (!spec_.range) return kNever;
  if (spec_.range == spec_.slide) return enters(enters(instant) + tick_);
  if (!follows_calendar(*spec_.range)) return enters(instant + spec_.range->time);
  const auto is_gone = [&](Time later) { return calendar_start(boundary_after(later)) > instant; };
  // A month before 29 March and before 30 March is the same day, so the start can go back and `is_gone` be true more
  // than once. A row that has left cannot return, so the search keeps to where the row's own range runs out, if it can.
  const Time due = round_down(one_range_after(instant, spec_), tick_);
  const Time before = std::max(instant, round_down(due - period(), tick_));
  const Time surely_gone = round_down(instant + longest(*spec_.range) + 2 * kDay, tick_) + tick_;
  return enters(first_instant(is_gone(before) ? instant : before, is_gone(due) ? due : surely_gone, tick_, is_gone));
}

Time WindowBounds::pane_end(Time instant) const {
  const Time last = enters(instant);
  if (last == instant) return last;
  const Time leaving = leaves(instant);
  if (leaves(last) == leaving) return last;
  return first_instant(instant, last, tick_, [&](Time later) { return leaves(later) != leaving; }) - tick_;
}

}  // namespace dsms::engine
