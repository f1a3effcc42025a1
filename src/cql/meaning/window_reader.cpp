#include "cql/meaning/window_reader.hpp"

#include <fmt/ranges.h>

#include "cql/tree/markers.hpp"
#include "pg/values.hpp"

extern "C" {
#include <utils/fmgrprotos.h>
#include <utils/timestamp.h>
}

namespace dsms::cql {

namespace {

using engine::Duration;
using engine::kDay;
using engine::Length;

constexpr Duration kHour = 60 * engine::kMinute;
constexpr Duration kLongestYears = engine::kLongestDuration / kDay / 365;
constexpr Duration kMeanMonth = engine::kLongestDuration / kLongestYears / MONTHS_PER_YEAR;

struct Unit {
  const char* name;
  int64_t size;
};

// Each part in the largest unit that divides it.
std::string length_text(const Length& length) {
  std::vector<std::string> parts;
  const auto add = [&](int64_t amount, std::initializer_list<Unit> units) {
    for (const auto& [name, size] : units) {
      if (amount == 0 || amount % size != 0) continue;
      parts.push_back(fmt::format("{} {}{}", amount / size, name, amount == size ? "" : "S"));
      return;
    }
  };
  add(length.months, {{"YEAR", MONTHS_PER_YEAR}, {"MONTH", 1}});
  add(length.days, {{"WEEK", 7}, {"DAY", 1}});
  add(length.time, {{"HOUR", kHour},
                    {"MINUTE", engine::kMinute},
                    {"SECOND", engine::kSecond},
                    {"MILLISECOND", engine::kMillisecond},
                    {"MICROSECOND", 1}});
  return fmt::format("{}", fmt::join(parts, " "));
}

bool follows_calendar(const std::optional<Length>& length) {
  return length && (length->months != 0 || length->days != 0);
}

class WindowReader {
 public:
  WindowReader(const FuncExpr* marker, std::optional<Duration> tick, const Origin& origin)
      : marker_(marker), tick_(tick), origin_(origin) {}

  engine::WindowSpec read(const std::vector<std::string>& partition) {
    engine::WindowSpec spec;
    if (!partition.empty()) words_.push_back(fmt::format("PARTITION BY {}", fmt::join(partition, ", ")));
    spec.rows = rows();
    spec.session_gap = duration(kSessionGap, "SESSION");
    spec.session_max = duration(kSessionMax, "MAX");
    spec.range = length(kRange, "RANGE");
    if (words_.empty()) words_.emplace_back("RANGE UNBOUNDED");
    spec.slide = length(kSlide, "SLIDE");
    spec.start_at = start();
    check_combination(spec);
    spec.text = fmt::format("[{}]", fmt::join(words_, " "));
    return spec;
  }

  engine::SizingGoal read_sizing() {
    engine::SizingGoal goal;
    goal.tolerance = DatumGetFloat8(value(kTolerance).value_or(Float8GetDatum(-1)));
    if (!(goal.tolerance >= 0)) {
      throw invalid(kTolerance, "TOLERANCE must not be negative", "It is a mean distance, in the results' own units.");
    }
    words_.push_back(fmt::format("RANGE AUTO TOLERANCE {}", goal.tolerance));
    if (const auto slide = duration(kSlide, "SLIDE")) goal.window.slide = Length{.time = *slide};
    goal.longest = duration(kLongest, "MAX").value_or(goal.longest);
    if (goal.longest < goal.slide(tick_.value_or(0)))
      throw invalid(kLongest, "MAX must not be shorter than the slide", "It limits the longest window that is tried.");
    goal.memory = memory();
    goal.window.text = fmt::format("[{}]", fmt::join(words_, " "));
    return goal;
  }

 private:
  pg::Error invalid(WindowArgument argument, const std::string& message, const std::string& hint) const {
    return origin_.at(location_of(list_nth(marker_->args, argument)),
                      pg::Error(ERRCODE_INVALID_PARAMETER_VALUE, message).hint(hint));
  }

  std::string tick_hint() const {
    return fmt::format("The query's tick is {}. You can choose another with the argument \"tick\".",
                       pg::duration_text(tick_.value_or(0)));
  }

  std::optional<Datum> value(WindowArgument argument) const {
    const auto* constant = DSMS_NODE_IF(Const, list_nth(marker_->args, argument));
    if (constant == nullptr) throw invalid(argument, "a window's size must be a constant", "Write it in quotes.");
    return constant->constisnull ? std::nullopt : std::optional(constant->constvalue);
  }

  std::optional<int64_t> rows() {
    const auto datum = value(kRows);
    if (!datum) return std::nullopt;
    const int64_t count = DatumGetInt64(*datum);
    if (count <= 0) throw invalid(kRows, "ROWS must be greater than zero", "For every row, write ROWS UNBOUNDED.");
    words_.push_back(fmt::format("ROWS {}", count));
    return count;
  }

  size_t memory() {
    const std::optional<Datum> size = value(kMemory);
    int64_t bytes = 0;
    try {
      if (size) bytes = DatumGetInt64(pg::call([&] { return DirectFunctionCall1(pg_size_bytes, *size); }));
    } catch (const pg::Error& error) {
      throw origin_.at(location_of(list_nth(marker_->args, kMemory)), error);
    }
    if (bytes <= 0) throw invalid(kMemory, "MEMORY must be greater than zero", "Give a size such as '64 MB'.");
    words_.push_back(fmt::format("MEMORY '{}'", pg::text_of(*size)));
    return bytes;
  }

  std::optional<Length> length(WindowArgument argument, const std::string& clause) {
    const auto datum = value(argument);
    if (!datum) return std::nullopt;
    const Interval* interval = DatumGetIntervalP(*datum);
    const Length length{interval->month, interval->day, interval->time};
    if (length == Length{} || length.months < 0 || length.days < 0 || length.time < 0) {
      throw invalid(argument, clause + " must be greater than zero", "The shortest window is [NOW].");
    }
    if (__int128{length.months} * kMeanMonth + __int128{length.days} * kDay + length.time > engine::kLongestDuration) {
      throw invalid(argument, fmt::format("{} must not be longer than {} years", clause, kLongestYears),
                    "For every row, write RANGE UNBOUNDED.");
    }
    words_.push_back(clause + " " + length_text(length));
    // A month is any whole number of days.
    if (tick_ && ((length.days * kDay + length.time) % *tick_ != 0 || (length.months != 0 && kDay % *tick_ != 0))) {
      throw invalid(argument, words_.back() + " is not a multiple of the tick", tick_hint());
    }
    return length;
  }

  std::optional<Duration> duration(WindowArgument argument, const std::string& clause) {
    const std::optional<Length> given = length(argument, clause);
    if (!given) return std::nullopt;
    if (given->months != 0) throw invalid(argument, clause + " cannot be in months or years", "Give it in days.");
    return given->days * kDay + given->time;
  }

  std::optional<engine::Time> start() {
    const auto datum = value(kStartAt);
    if (!datum) return std::nullopt;
    const engine::Time time = DatumGetTimestampTz(*datum);
    if (time < engine::kUnixEpoch - engine::kLongestDuration || time > engine::kLongestDuration) {
      throw invalid(kStartAt, "START AT is out of range",
                    "Give any time at which the window slides, near the present.");
    }
    if (tick_ && engine::round_down(time, *tick_) != time) {
      throw invalid(kStartAt, "START AT is not at the start of an instant", tick_hint());
    }
    words_.push_back(fmt::format("START AT '{}'", pg::time_text(time)));
    return time;
  }

  void check_combination(const engine::WindowSpec& spec) const {
    if (spec.start_at && !spec.slide)
      throw invalid(kStartAt, "START AT needs a SLIDE", "It says where slides count from.");
    if (spec.session_max && !spec.session_gap) {
      throw invalid(kSessionMax, "MAX needs a SESSION", "Write, for example, SESSION 30 SECONDS MAX 1 HOUR.");
    }
    if (spec.session_gap && (spec.range || spec.rows || spec.slide)) {
      throw invalid(kSessionGap, "SESSION cannot be combined with RANGE, ROWS or SLIDE",
                    "MAX limits a session's length.");
    }
    if (!spec.slide) return;
    if (spec.rows) throw invalid(kSlide, "SLIDE cannot be combined with ROWS", "Use it with RANGE alone.");
    if (int{spec.slide->months != 0} + int{spec.slide->days != 0} + int{spec.slide->time != 0} > 1) {
      throw invalid(kSlide, "SLIDE cannot mix months, days and shorter units",
                    "Give it in one unit, such as 36 HOURS.");
    }
  }

  const FuncExpr* marker_;
  std::optional<Duration> tick_;
  const Origin& origin_;
  std::vector<std::string> words_;
};

}  // namespace

engine::WindowSpec read_window(const FuncExpr* marker, const std::vector<std::string>& partition, const Timing& timing,
                               const Origin& origin) {
  if (marker_of(as_node(marker)) == Marker::kNow) return now_window(timing);
  if (marker_of(as_node(marker)) == Marker::kAutoWindow) {
    // To the functions that give a window's bounds, it is like one of ROWS: it has an end, but no fixed start.
    engine::WindowSpec spec = read_sizing(marker, timing, origin).window;
    spec.rows = INT64_MAX;
    return spec;
  }
  engine::WindowSpec spec = WindowReader(marker, timing.tick, origin).read(partition);
  if (follows_calendar(spec.range) || follows_calendar(spec.slide)) spec.calendar = timing.calendar;
  return spec;
}

engine::SizingGoal read_sizing(const FuncExpr* marker, const Timing& timing, const Origin& origin) {
  return WindowReader(marker, timing.tick, origin).read_sizing();
}

engine::WindowSpec now_window(const Timing& timing) {
  engine::WindowSpec spec;
  spec.range = Length{.time = timing.tick_or_default()};
  spec.text = "[NOW]";
  return spec;
}

engine::WindowSpec unbounded_window() {
  engine::WindowSpec spec;
  spec.text = "[RANGE UNBOUNDED]";
  return spec;
}

}  // namespace dsms::cql
