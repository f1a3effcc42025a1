#pragma once

#include <cstdint>
#include <limits>

namespace dsms::engine {

// Microseconds since 2000-01-01 00:00 UTC, as in a timestamptz.
using Time = int64_t;
using Duration = int64_t;

constexpr Duration kMillisecond = 1000;
constexpr Duration kSecond = 1000 * kMillisecond;
constexpr Duration kMinute = 60 * kSecond;
constexpr Duration kDay = 1440 * kMinute;

// No length that users give may pass this, so sums of a few times and lengths cannot overflow.
constexpr Duration kLongestDuration = 365250 * kDay;

constexpr Time kUnixEpoch = -10957 * kDay;
constexpr Time kFirstMonday = kUnixEpoch + 4 * kDay;
constexpr Time kBeginning = std::numeric_limits<Time>::min();
constexpr Time kNever = std::numeric_limits<Time>::max();

constexpr bool is_finite(Time time) { return time != kBeginning && time != kNever; }

// The latest `origin + n * step` that is not after `time`. Infinite times stay as they are.
constexpr Time round_down(Time time, Duration step, Time origin = kUnixEpoch) {
  if (!is_finite(time)) return time;
  const Duration remainder = (time - origin) % step;
  return time - (remainder < 0 ? remainder + step : remainder);
}

// Adds a length to a time. Infinite times stay as they are.
constexpr Time shifted(Time time, Duration by) { return is_finite(time) ? time + by : time; }

}  // namespace dsms::engine
