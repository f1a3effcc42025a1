#include "api/copy_fields.hpp"

#include <sys/socket.h>

#include <array>
#include <bit>
#include <charconv>
#include <cmath>

extern "C" {
#include <catalog/pg_type_d.h>
#include <utils/datetime.h>
#include <utils/inet.h>
#include <utils/timestamp.h>
}

namespace dsms::api {

namespace {

bool no_field(std::string_view /*field*/, engine::Column& /*column*/, size_t /*row*/) { return false; }

template <typename Number>
bool store_number(Number number, engine::Column& column, size_t row) {
  using Whole = std::conditional_t<sizeof(Number) == sizeof(int64_t), int64_t, int32_t>;
  column.set<std::conditional_t<std::is_floating_point_v<Number>, double, Whole>>(row, number);
  return true;
}

bool store_address(std::string_view bytes, uint8_t prefix_length, engine::Column& column, size_t row) {
  engine::Inet& address = column.values<engine::Inet>()[row];
  address = {{}, static_cast<uint8_t>(bytes.size() == 4 ? 4 : 6), prefix_length};
  std::memcpy(address.address.data(), bytes.data(), bytes.size());
  return true;
}

bool any_bytes(std::string_view field, engine::Column& column, size_t row) {
  column.set(row, field);
  return true;
}

template <typename Number, typename Bits = Number>
bool binary_number(std::string_view field, engine::Column& column, size_t row) {
  return field.size() == sizeof(Number) &&
         store_number(std::bit_cast<Number>(from_network_order<Bits>(field.begin())), column, row);
}

bool binary_time(std::string_view field, engine::Column& column, size_t row) {
  return binary_number<int64_t>(field, column, row) && IS_VALID_TIMESTAMP(column.values<int64_t>()[row]);
}

bool binary_bool(std::string_view field, engine::Column& column, size_t row) {
  if (field.size() != 1) return false;
  column.set<engine::Bool>(row, field[0] != 0 ? 1 : 0);
  return true;
}

// Whether no byte is zero or has its high bit set. The last word may overlap the one before.
template <typename Word>
bool is_ascii_by(std::string_view text) {
  constexpr auto kOnes = static_cast<Word>(0x0101010101010101);
  const auto high_bits = [&](size_t start) {
    Word word = 0;
    std::memcpy(&word, text.data() + start, sizeof word);
    return word | static_cast<Word>(word - kOnes);
  };
  const size_t last = text.size() - sizeof(Word);
  Word found = high_bits(last);
  for (size_t start = 0; start < last; start += sizeof(Word)) found |= high_bits(start);
  return (found & kOnes * 0x80) == 0;
}

// ASCII is valid, and the same, in every encoding.
bool binary_text(std::string_view field, engine::Column& column, size_t row) {
  const bool is_ascii = field.size() >= sizeof(uint64_t)   ? is_ascii_by<uint64_t>(field)
                        : field.size() >= sizeof(uint32_t) ? is_ascii_by<uint32_t>(field)
                                                           : field.empty() || is_ascii_by<uint8_t>(field);
  return is_ascii && any_bytes(field, column, row);
}

// The family, the prefix length, a flag that means nothing, and the length of the address come before it.
bool binary_inet(std::string_view field, engine::Column& column, size_t row) {
  if (field.size() < 4) return false;
  const std::string_view address = field.substr(4);
  const auto prefix_length = static_cast<uint8_t>(field[1]);
  const size_t length = field[0] == PGSQL_AF_INET ? 4 : field[0] == PGSQL_AF_INET6 ? 16 : 0;
  if (length == 0 || address.size() != length || static_cast<uint8_t>(field[3]) != length) return false;
  return prefix_length <= 8 * length && store_address(address, prefix_length, column, row);
}

bool binary_macaddr(std::string_view field, engine::Column& column, size_t row) {
  if (field.size() != sizeof(macaddr)) return false;
  const int64_t high = from_network_order<uint16_t>(field.begin());
  return store_number(high << 32 | from_network_order<uint32_t>(field.begin() + 2), column, row);
}

template <typename Number>
bool text_number(std::string_view field, engine::Column& column, size_t row) {
  Number number{};
  const auto [end, error] = std::from_chars(field.begin(), field.end(), number);
  if (error != std::errc() || end != field.end()) return false;
  if constexpr (std::is_floating_point_v<Number>) {
    if (!std::isnormal(number) && field != "0") return false;
  }
  return store_number(number, column, row);
}

bool text_bool(std::string_view field, engine::Column& column, size_t row) {
  column.set<engine::Bool>(row, field == "t" ? 1 : 0);
  return field == "t" || field == "f";
}

// Takes a field apart from the left. Once something does not fit, `is_good` stays false.
class FieldScanner {
 public:
  explicit FieldScanner(std::string_view text) : rest_(text) {}

  bool is_good_to_the_end() const { return is_good_ && rest_.empty(); }
  bool at_digit() const { return !rest_.empty() && rest_[0] >= '0' && rest_[0] <= '9'; }

  bool skip(char character) {
    if (!rest_.starts_with(character)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void expect(char character) { is_good_ &= skip(character); }

  int digits(int count, int lowest, int highest) {
    int number = 0;
    for (; count > 0 && at_digit(); --count, rest_.remove_prefix(1)) number = number * 10 + rest_[0] - '0';
    is_good_ &= count == 0 && number >= lowest && number <= highest;
    return number;
  }

 private:
  std::string_view rest_;
  bool is_good_ = true;
};

// In seconds east of UTC.
int scan_zone(FieldScanner& text) {
  if (text.skip('Z')) return 0;
  const bool is_west = text.skip('-');
  if (!is_west) text.expect('+');
  int seconds = text.digits(2, 0, MAX_TZDISP_HOUR) * SECS_PER_HOUR;
  if (text.skip(':')) seconds += text.digits(2, 0, 59) * SECS_PER_MINUTE;
  return is_west ? -seconds : seconds;
}

// ISO 8601, which means the same whatever DateStyle and TimeZone say.
template <bool kHasZone>
bool text_time(std::string_view field, engine::Column& column, size_t row) {
  FieldScanner text(field);
  const int year = text.digits(4, 1, 9999);
  text.expect('-');
  const int month = text.digits(2, 1, MONTHS_PER_YEAR);
  text.expect('-');
  const int day = text.digits(2, 1, 31);
  if (!text.skip('T')) text.expect(' ');
  int64_t seconds = text.digits(2, 0, 23) * SECS_PER_HOUR;
  text.expect(':');
  seconds += text.digits(2, 0, 59) * SECS_PER_MINUTE;
  text.expect(':');
  seconds += text.digits(2, 0, 59);
  int64_t fraction = 0;
  if (text.skip('.')) {
    int64_t unit = USECS_PER_SEC / 10;
    do fraction += text.digits(1, 0, 9) * unit;
    while ((unit /= 10) > 0 && text.at_digit());
  }
  if (kHasZone) seconds -= scan_zone(text);
  if (!text.is_good_to_the_end() || day > day_tab[isleap(year) ? 1 : 0][month - 1]) return false;
  const int64_t days = date2j(year, month, day) - POSTGRES_EPOCH_JDATE;
  return store_number<int64_t>(days * USECS_PER_DAY + seconds * USECS_PER_SEC + fraction, column, row);
}

// An IPv4 host.
bool text_inet(std::string_view field, engine::Column& column, size_t row) {
  std::array<char, 4> bytes{};
  const char* next = field.begin();
  for (size_t i = 0; i < bytes.size(); ++i) {
    if (i > 0 && (next == field.end() || *next != '.')) return false;
    if (i > 0) ++next;
    uint8_t byte = 0;
    const auto [end, error] = std::from_chars(next, field.end(), byte);
    if (error != std::errc() || (*next == '0' && end - next > 1)) return false;
    bytes[i] = static_cast<char>(byte);
    next = end;
  }
  return next == field.end() && store_address({bytes.data(), bytes.size()}, 32, column, row);
}

}  // namespace

FieldReader binary_field_reader(Oid type) {
  switch (type) {
    case BOOLOID: return binary_bool;
    case INT2OID: return binary_number<int16_t>;
    case INT4OID: return binary_number<int32_t>;
    case INT8OID: return binary_number<int64_t>;
    case FLOAT4OID: return binary_number<float, int32_t>;
    case FLOAT8OID: return binary_number<double, int64_t>;
    case TIMESTAMPOID:
    case TIMESTAMPTZOID: return binary_time;
    case TEXTOID:
    case VARCHAROID: return binary_text;
    case BYTEAOID: return any_bytes;
    case INETOID: return binary_inet;
    case MACADDROID: return binary_macaddr;
    default: return no_field;
  }
}

FieldReader text_field_reader(Oid type) {
  switch (type) {
    case BOOLOID: return text_bool;
    case INT2OID: return text_number<int16_t>;
    case INT4OID: return text_number<int32_t>;
    case INT8OID: return text_number<int64_t>;
    case FLOAT4OID: return text_number<float>;
    case FLOAT8OID: return text_number<double>;
    case TIMESTAMPOID: return text_time<false>;
    case TIMESTAMPTZOID: return text_time<true>;
    case TEXTOID:
    case VARCHAROID: return any_bytes;
    case INETOID: return text_inet;
    default: return no_field;
  }
}

}  // namespace dsms::api
