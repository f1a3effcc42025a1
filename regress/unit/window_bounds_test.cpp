#include "engine/data/window_bounds.hpp"

#include <gtest/gtest.h>

#include <chrono>

namespace dsms::engine {
namespace {

constexpr Duration kHour = 60 * kMinute;

Time utc(int year, unsigned month, unsigned day, int hour = 0) {
  const std::chrono::sys_days date = std::chrono::year(year) / month / day;
  return kUnixEpoch + date.time_since_epoch().count() * kDay + hour * kHour;
}

// Oslo in 2026: an hour ahead of UTC, and two from 29 March to 25 October.
class Oslo final : public Calendar {
 public:
  Time to_local(Time time) const override { return time + offset(time); }
  Time from_local(Time local) const override {
    const bool summer = offset(local - kHour) == 2 * kHour && offset(local - 2 * kHour) == 2 * kHour;
    return local - (summer ? 2 : 1) * kHour;
  }

 private:
  static Duration offset(Time time) {
    return (time >= utc(2026, 3, 29, 1) && time < utc(2026, 10, 25, 1) ? 2 : 1) * kHour;
  }
};

WindowBounds bounds(Length range, std::optional<Length> slide, std::optional<Time> start_at = {}) {
  WindowSpec spec;
  spec.range = range;
  spec.slide = slide;
  spec.start_at = start_at;
  spec.calendar = std::make_shared<Oslo>();
  return {spec, kSecond};
}

TEST(WindowBounds, CutsASlideInTwoPanesIfTheRangeIsNoMultipleOfIt) {
  const WindowBounds window = bounds({.time = 7 * kSecond}, Length{.time = 3 * kSecond});
  EXPECT_EQ(window.enters(0), 2 * kSecond);
  EXPECT_EQ(window.pane_end(0), kSecond);
  EXPECT_EQ(window.leaves(kSecond), 8 * kSecond);
  EXPECT_EQ(window.leaves(2 * kSecond), 11 * kSecond);
}

TEST(WindowBounds, DaysFollowTheWallClock) {
  const WindowBounds daily = bounds({.days = 1}, Length{.days = 1});
  EXPECT_EQ(daily.enters(utc(2026, 3, 28, 23)), utc(2026, 3, 29, 22) - kSecond);
  EXPECT_EQ(daily.leaves(utc(2026, 10, 24, 12)), utc(2026, 10, 25, 23) - kSecond);
  EXPECT_EQ(bounds({.days = 1}, std::nullopt).leaves(utc(2026, 3, 28, 12)), utc(2026, 3, 29, 11));
}

TEST(WindowBounds, WeeksStartOnMonday) {
  EXPECT_EQ(bounds({.days = 7}, Length{.days = 7}).enters(utc(2026, 1, 1)), utc(2026, 1, 4, 23) - kSecond);
  EXPECT_EQ(bounds({.days = 7}, Length{.days = 7}).enters(utc(1969, 12, 25)), utc(1969, 12, 28, 23) - kSecond);
}

TEST(WindowBounds, MonthsHaveTheirOwnLengths) {
  const WindowBounds quarter = bounds({.months = 3}, Length{.months = 1});
  EXPECT_EQ(quarter.enters(utc(2026, 2, 10)), utc(2026, 2, 28, 23) - kSecond);
  EXPECT_EQ(quarter.pane_end(utc(2026, 2, 10)), utc(2026, 2, 28, 23) - kSecond);
  EXPECT_EQ(quarter.leaves(utc(2026, 2, 10)), utc(2026, 5, 31, 22) - kSecond);

  const WindowBounds month_ends = bounds({.months = 1}, Length{.months = 1}, utc(2025, 12, 31));
  EXPECT_EQ(month_ends.enters(utc(2026, 2, 10)), utc(2026, 2, 28) - kSecond);
  EXPECT_EQ(month_ends.leaves(utc(2026, 2, 10)), utc(2026, 3, 30, 23) - kSecond);
}

// A month before each of the last four days of March is 28 February, so a window's start goes back at their midnights.
TEST(WindowBounds, ARowLeavesWhenItsRangeHasPassedThoughTheStartGoesBack) {
  for (int hour = 0; hour < 22; ++hour) {
    const Time row = utc(2026, 2, 28, hour);
    EXPECT_EQ(bounds({.months = 1}, std::nullopt).leaves(row), utc(2026, 3, 28, hour));
    EXPECT_EQ(bounds({.months = 1}, Length{.time = kHour}).leaves(row), utc(2026, 3, 28, hour + 1) - kSecond);
  }
  EXPECT_EQ(bounds({.months = 1}, std::nullopt).leaves(utc(2026, 1, 30, 12)), utc(2026, 2, 28, 23) - kSecond);
}

TEST(WindowBounds, RowsLeaveInOrderWhenTheClocksChange) {
  for (const Length range : {Length{.days = 1}, Length{.months = 1}}) {
    const WindowBounds window = bounds(range, std::nullopt);
    for (const Time first : {utc(2026, 2, 26), utc(2026, 3, 27), utc(2026, 9, 23), utc(2026, 10, 23)}) {
      for (Time row = first; row < first + 6 * kDay; row += 10 * kMinute)
        ASSERT_LE(window.leaves(row), window.leaves(row + 10 * kMinute)) << (row - first) / kMinute;
    }
  }
}

}  // namespace
}  // namespace dsms::engine
