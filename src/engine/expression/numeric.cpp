#include "engine/expression/numeric.hpp"

#include <array>

namespace dsms::engine {

namespace {

// A value is 16-bit words: a header, in the long form the place of the first digit, and then the digits.
constexpr uint16_t kFormMask = 0xC000;
constexpr uint16_t kLongNegative = 0x4000;
constexpr uint16_t kShort = 0x8000;
constexpr int kLongestScale = 0x3FFF;

constexpr uint16_t kShortNegative = 0x2000;
constexpr int kShortScaleShift = 7;
constexpr int kShortLimit = 64;  // of the scale and the place
constexpr int kShortPlaceMask = 2 * kShortLimit - 1;

constexpr uint16_t kNanHeader = 0xC000;
constexpr uint16_t kInfinityHeader = 0xD000;
constexpr uint16_t kMinusInfinityHeader = 0xF000;

constexpr size_t kMostIntegerDigits = 10;

uint16_t take_word(Bytes& bytes) {
  uint16_t word = 0;
  std::memcpy(&word, bytes.data(), sizeof word);
  bytes.remove_prefix(sizeof word);
  return word;
}

void append_word(std::string& bytes, int64_t value) {
  const auto word = static_cast<uint16_t>(value);
  bytes.append(reinterpret_cast<const char*>(&word), sizeof word);
}

std::string header_of(bool negative, int scale, int place) {
  std::string bytes;
  if (scale < kShortLimit && place >= -kShortLimit && place < kShortLimit) {
    append_word(bytes,
                kShort | (negative ? kShortNegative : 0) | scale << kShortScaleShift | (place & kShortPlaceMask));
  } else {
    append_word(bytes, (negative ? kLongNegative : 0) | scale);
    append_word(bytes, place);
  }
  return bytes;
}

struct Parts {
  NumberForm form;
  int sign = 1;
  int place = 0;  // of the first digit
  Bytes digits{};
};

Parts parts_of(Bytes numeric) {
  const uint16_t header = take_word(numeric);
  if (header == kNanHeader) return {{NumberKind::kNan}};
  if (header == kInfinityHeader) return {{NumberKind::kInfinity}};
  if (header == kMinusInfinityHeader) return {{NumberKind::kMinusInfinity}};
  if ((header & kFormMask) == kShort) {
    return {{NumberKind::kFinite, header >> kShortScaleShift & (kShortLimit - 1)},
            (header & kShortNegative) != 0 ? -1 : 1,
            (header & (kShortLimit - 1)) - (header & kShortLimit),
            numeric};
  }
  const auto place = static_cast<int16_t>(take_word(numeric));
  return {{NumberKind::kFinite, header & kLongestScale}, (header & kLongNegative) != 0 ? -1 : 1, place, numeric};
}

void add_digits(Bytes digits, int place, Int128 times, Decimal& sum) {
  while (!digits.empty()) sum.add(place--, take_word(digits) * times);
}

// Division of 128 bits is slow, and seldom needed.
int take_last_digit(Int128& number) {
  const auto narrow = static_cast<int64_t>(number);
  const Int128 rest = narrow == number ? Int128{narrow / kNumericBase} : number / kNumericBase;
  return std::abs(static_cast<int>(std::exchange(number, rest) - rest * kNumericBase));
}

}  // namespace

NumberForm add_numeric(Bytes numeric, int64_t times, Decimal& sum) {
  const Parts parts = parts_of(numeric);
  add_digits(parts.digits, parts.place, Int128{times} * parts.sign, sum);
  return parts.form;
}

void add_numeric_square(Bytes numeric, int64_t times, Decimal& sum) {
  const Parts parts = parts_of(numeric);
  Bytes rest = parts.digits;
  for (int place = 2 * parts.place; !rest.empty(); --place)
    add_digits(parts.digits, place, Int128{times} * take_word(rest), sum);
}

std::optional<std::string> numeric_of(const Decimal& value, int scale) {
  const int place = value.is_zero() ? 0 : value.highest();
  if (scale > kLongestScale || place != static_cast<int16_t>(place)) return std::nullopt;
  std::string bytes = header_of(value.is_negative(), scale, place);
  for (int digit = value.highest(); digit >= value.lowest(); --digit) append_word(bytes, value.magnitude_at(digit));
  return bytes;
}

std::string numeric_of(Int128 integer) {
  std::array<int, kMostIntegerDigits> digits{};
  int count = 0;
  for (Int128 rest = integer; rest != 0;) digits[count++] = take_last_digit(rest);
  int lowest = 0;
  while (lowest < count && digits[lowest] == 0) ++lowest;
  std::string bytes = header_of(integer < 0, 0, std::max(count - 1, 0));
  while (count > lowest) append_word(bytes, digits[--count]);
  return bytes;
}

std::string numeric_of(NumberKind kind) {
  std::string bytes;
  const uint16_t infinity = kind == NumberKind::kInfinity ? kInfinityHeader : kMinusInfinityHeader;
  append_word(bytes, kind == NumberKind::kNan ? kNanHeader : infinity);
  return bytes;
}

}  // namespace dsms::engine
