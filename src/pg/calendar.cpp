#include "pg/calendar.hpp"

#include <map>

#include "pg/guard.hpp"

extern "C" {
#include <pgtime.h>
#include <utils/datetime.h>
}

namespace dsms::pg {

namespace {

// The conversions raise no errors. A time that is infinite or beyond PostgreSQL's range counts as UTC.
class ZoneCalendar final : public engine::Calendar {
 public:
  explicit ZoneCalendar(pg_tz* zone) : zone_(zone) {}

  engine::Time to_local(engine::Time time) const override {
    pg_tm parts;
    fsec_t fraction = 0;
    int seconds_west = 0;
    if (!IS_VALID_TIMESTAMP(time) || timestamp2tm(time, &seconds_west, &parts, &fraction, nullptr, zone_) != 0) {
      return time;
    }
    return time - seconds_west * engine::kSecond;
  }

  engine::Time from_local(engine::Time local) const override {
    pg_tm parts;
    fsec_t fraction = 0;
    if (!IS_VALID_TIMESTAMP(local) || timestamp2tm(local, nullptr, &parts, &fraction, nullptr, nullptr) != 0) {
      return local;
    }
    return local + DetermineTimeZoneOffset(&parts, zone_) * engine::kSecond;
  }

 private:
  pg_tz* zone_;  // PostgreSQL never frees it
};

std::shared_ptr<const engine::Calendar> calendar_of(pg_tz* zone) {
  static std::map<pg_tz*, std::shared_ptr<const engine::Calendar>> calendars;
  auto& calendar = calendars[zone];
  if (calendar == nullptr) calendar = std::make_shared<ZoneCalendar>(zone);
  return calendar;
}

}  // namespace

std::shared_ptr<const engine::Calendar> calendar_of(const std::string& time_zone) {
  pg_tz* zone = call(pg_tzset, time_zone.c_str());
  if (zone == nullptr) {
    throw Error(ERRCODE_INVALID_PARAMETER_VALUE, fmt::format("time zone \"{}\" not recognized", time_zone));
  }
  return calendar_of(zone);
}

std::shared_ptr<const engine::Calendar> session_calendar() { return calendar_of(session_timezone); }

}  // namespace dsms::pg
