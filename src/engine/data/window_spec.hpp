#pragma once

#include <memory>
#include <optional>
#include <string>

#include "engine/data/time.hpp"

namespace dsms::engine {

// The wall clock of a time zone.
class Calendar {
 public:
  virtual ~Calendar() = default;
  // A local time is what the wall clock shows, counted as if it were UTC.
  virtual Time to_local(Time time) const = 0;
  // Reads a skipped or repeated local time as PostgreSQL does.
  virtual Time from_local(Time local) const = 0;
};

// As an interval: months and days follow the calendar.
struct Length {
  int32_t months = 0;
  int32_t days = 0;
  Duration time = 0;

  bool operator==(const Length&) const = default;
};

// [NOW] is a range of one tick. A window with no range, rows or session is unbounded.
struct WindowSpec {
  std::optional<Length> range;
  std::optional<Length> slide;  // has only one of its three parts; whole weeks count from Monday
  std::optional<Time> start_at;
  std::optional<int64_t> rows;
  std::optional<Duration> session_gap;
  std::optional<Duration> session_max;
  std::shared_ptr<const Calendar> calendar;  // set if a length has months or days
  std::string text;                          // for explain, with its brackets
};

}  // namespace dsms::engine
