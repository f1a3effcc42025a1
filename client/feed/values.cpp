#include "client/feed/values.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <charconv>
#include <chrono>

#include "client/feed/words.hpp"

namespace dsms::client::feed {

namespace {

constexpr size_t kNowhere = std::string_view::npos;

// As a zone's name, PostgreSQL would take +01:00 and UTC+1 to be west of Greenwich, and +0100 for a hundred hours.
constexpr const char* kSetTimeZone = R"sql(
  SELECT set_config('TimeZone', coalesce('interval ' || quote_literal(part[1] || ':' || coalesce(part[2], '00')), $1), false)
  FROM regexp_match($1, '^(?:UTC|GMT)? *([+-][0-9][0-9]?)(?::?([0-9][0-9]))?$', 'i') part)sql";

std::string_view without_sign(std::string_view number) {
  return number.substr(number.starts_with('-') || number.starts_with('+') ? 1 : 0);
}

// As "1.234", but not "0.234", "1234.567" or "1.23".
bool may_be_thousands(std::string_view number) {
  const std::string_view digits = without_sign(number);
  const size_t first = leading_digits(digits);
  return first >= 1 && first <= 3 && digits[0] != '0' && digits.size() == first + 4 && digits[first] == '.' &&
         leading_digits(digits.substr(first + 1)) == 3;
}

// Thousands may be grouped by the mark that is not the decimal one, by an apostrophe or by some kind of space.
bool remove_grouping(std::string_view number, char decimal, std::string& plain) {
  const char other = decimal == ',' ? '.' : ',';
  const std::array<std::string_view, 6> marks = {{{&other, 1}, " ", "'", "\u00A0", "\u202F", "\u2019"}};
  std::string_view rest = without_sign(number);
  const size_t first = leading_digits(rest);
  const bool may_be_grouped = first >= 1 && first <= 3 && rest[0] != '0';
  rest.remove_prefix(first);
  plain = number.substr(0, number.size() - rest.size());
  const auto mark = std::ranges::find_if(marks, [&](std::string_view one) { return rest.starts_with(one); });
  while (mark != marks.end() && rest.starts_with(*mark)) {
    rest.remove_prefix(mark->size());
    if (!may_be_grouped || leading_digits(rest) != 3) return false;
    plain += rest.substr(0, 3);
    rest.remove_prefix(3);
  }
  if (rest.find(other) != kNowhere) return false;
  plain += rest;
  std::ranges::replace(plain, decimal, '.');
  return true;
}

bool is_plain_number(std::string_view text) {
  std::string_view rest = text.substr(text.starts_with('-') ? 1 : 0);
  if (leading_digits(rest) == 0) return false;
  rest.remove_prefix(leading_digits(rest));
  return rest.empty() || (rest[0] == '.' && leading_digits(rest.substr(1)) == rest.size() - 1);
}

// Decimal arithmetic keeps each microsecond, which a double would not. Returns false if the year is not 1 to 9999.
bool write_epoch_time(std::string_view number, std::string_view unit, std::string& time) {
  namespace chrono = std::chrono;
  const int places = unit == "s" ? 6 : unit == "ms" ? 3 : unit == "us" ? 0 : -3;
  const size_t point = std::min(number.find('.'), number.size());
  time = number;
  time.erase(point, 1);
  time.resize(std::max(static_cast<int>(point) + places, 0), '0');
  int64_t count = 0;
  if (std::from_chars(time.data(), time.data() + time.size(), count).ec == std::errc::result_out_of_range) return false;
  const chrono::sys_time<chrono::microseconds> instant{chrono::microseconds(count)};
  const auto day = chrono::floor<chrono::days>(instant);
  if (day < chrono::sys_days(chrono::year(1) / 1 / 1) || day > chrono::sys_days(chrono::year(9999) / 12 / 31))
    return false;
  const chrono::year_month_day date(day);
  const chrono::hh_mm_ss clock(instant - day);
  time.clear();
  fmt::format_to(std::back_inserter(time), FMT_COMPILE("{:04}-{:02}-{:02} {:02}:{:02}:{:02}.{:06}+00"),
                 static_cast<int>(date.year()), static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                 clock.hours().count(), clock.minutes().count(), clock.seconds().count(), clock.subseconds().count());
  return true;
}

// Whether it starts with a whole year, has one and the name of a month, or is a word such as "infinity".
bool has_evident_order(std::string_view time) {
  if (const size_t first = leading_digits(time); first == 4 || first == 8 || first == 14) return true;
  if (std::ranges::none_of(time, is_digit)) return true;
  bool has_year = false;
  for (size_t i = 1; i < time.size(); ++i) {
    // Four digits after a sign that follows the time of day are a zone.
    const bool is_zone = (time[i - 1] == '+' || time[i - 1] == '-') && time.find(':') < i;
    has_year |= !is_digit(time[i - 1]) && !is_zone && leading_digits(time.substr(i)) == 4;
  }
  constexpr std::array kMonths = {"jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"};
  const std::string lower = in_lower_case(time);
  return has_year && std::ranges::any_of(kMonths, [&](const char* month) { return lower.find(month) != kNowhere; });
}

bool has_zone(std::string_view time) {
  static constexpr ByteSet kInTimeOfDay("0123456789:. APMapm");
  const size_t colon = std::min(time.find(':'), time.size());
  return !std::ranges::all_of(time.substr(colon), [](char c) { return kInTimeOfDay.has(c); });
}

}  // namespace

void append_escaped(std::string& row, std::string_view text) {
  static constexpr ByteSet kEscaped("\\\t\n\r");
  size_t done = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (!kEscaped.has(c)) continue;
    row += text.substr(done, i - done);
    row += c == '\t' ? "\\t" : c == '\n' ? "\\n" : c == '\r' ? "\\r" : "\\\\";
    done = i + 1;
  }
  row += text.substr(done);
}

std::string_view without_zero_fraction(std::string_view number) {
  const size_t point = number.find_last_not_of('0');
  return point != kNowhere && point > 0 && number[point] == '.' ? number.substr(0, point) : number;
}

void configure_session(RawConnection& connection, const Options& options) {
  const std::string order = options.date_order.empty() ? "mdy" : options.date_order;
  connection.query("SELECT set_config('DateStyle', $1, false)", {"ISO, " + order});
  if (!options.time_zone.empty()) connection.query(kSetTimeZone, {options.time_zone});
}

Values::Values(const Options& options, Loader& loader, bool has_semicolons)
    : options_(options), loader_(loader), has_semicolons_(has_semicolons) {}

std::string_view Values::prepared(Kind kind, std::string_view text) {
  if (kind == Kind::kNumber) return number(text);
  if (kind == Kind::kInteger) {
    const std::string_view plain = number(text);
    return options_.decimal.empty() && may_be_thousands(plain) ? plain : without_zero_fraction(plain);
  }
  return kind == Kind::kLocalTime || kind == Kind::kZonedTime ? time(text, kind == Kind::kZonedTime) : text;
}

void Values::append(std::string& row, const Column& column, std::string_view text) {
  const Kind kind = column.is_array ? Kind::kOther : column.kind;
  if (kind == Kind::kText) return append_escaped(row, text);
  text = trimmed(text);
  if (text.empty()) {
    row += kCopyNull;
  } else if ((kind == Kind::kInteger || kind == Kind::kNumber) && leading_digits(text) == text.size()) {
    row += text;  // The commonest value of all needs no closer look.
  } else {
    append_escaped(row, prepared(kind, text));
  }
}

std::string_view Values::number(std::string_view text) {
  if (options_.decimal.empty()) {
    if (std::ranges::count(text, ',') == 0 && !(has_semicolons_ && may_be_thousands(text))) return text;
    throw Error(fmt::format("number {} needs --decimal to be read", shown(text)), {},
                "Pass --decimal comma for numbers like 1.234,5, or --decimal point for numbers like 1,234.5.");
  }
  if (remove_grouping(text, options_.decimal == "comma" ? ',' : '.', rewritten_)) return rewritten_;
  throw Error(fmt::format("{} is not a number with a decimal {}", shown(text), options_.decimal));
}

std::string_view Values::time(std::string_view text, bool is_zoned) {
  if (is_plain_number(text)) {
    if (!options_.epoch.empty()) {
      if (write_epoch_time(text, options_.epoch, rewritten_)) return rewritten_;
      throw Error(fmt::format("time {} is out of range for --epoch {}", shown(text), options_.epoch));
    }
    if (text.size() != 8 || leading_digits(text) != 8) {
      throw Error(fmt::format("time {} is a bare number", shown(text)), {},
                  "If it counts from 1970, give its unit with --epoch s, ms, us or ns. A spreadsheet's count of days "
                  "must be saved as a date.");
    }
  }
  if (options_.date_order.empty() && !has_evident_order(text)) {
    throw Error(fmt::format("date {} needs --date-order to be read", shown(text)), {},
                "Pass --date-order dmy, mdy or ymd, or write dates as 2024-12-31.");
  }
  if (!has_noted_zone_[is_zoned ? 1 : 0] && is_zoned != has_zone(text) && std::ranges::any_of(text, is_digit))
    note_zone(is_zoned);
  return with_bare_offset(text);
}

// Those who write GMT+0100 mean +0100, but PostgreSQL would read it as POSIX does, where plus is west.
std::string_view Values::with_bare_offset(std::string_view time) {
  size_t offset = time.size();
  while (offset > 0 && (is_digit(time[offset - 1]) || time[offset - 1] == ':')) --offset;
  if (offset < 5) return time;
  const size_t sign = offset - 1;
  if ((time[sign] != '+' && time[sign] != '-') || is_digit(time[sign - 1])) return time;
  const std::string name = in_lower_case(time.substr(sign - 3, 3));
  // Etc/GMT+1 is the name of a zone.
  if ((name != "utc" && name != "gmt") || time[sign - 4] == '/') return time;
  return rewritten_.assign(time).erase(sign - 3, 3);
}

void Values::note_zone(bool is_zoned) {
  has_noted_zone_[is_zoned ? 1 : 0] = true;
  if (!is_zoned) {
    loader_.note("the zones of times are ignored in columns of type date and timestamp; timestamptz would heed them");
  } else if (options_.time_zone.empty()) {
    loader_.note(fmt::format("times without a zone are read as {}; --time-zone names another", loader_.time_zone()));
  }
}

Error at_column(uint64_t line, const Column& column, const Error& error) {
  return at_place(fmt::format("line {}, column \"{}\"", line, column.name), error);
}

}  // namespace dsms::client::feed
