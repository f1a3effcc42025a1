#include "engine/expression/numeric.hpp"

#include <algorithm>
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
constexpr int kDecimalsInDigit = 4;

constexpr size_t kMostSmallDigits = 4;
constexpr int kLargestSmallScale = 24;   // and place
constexpr int kDecimalsOfQuotient = 16;  // the fewest that are significant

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

uint16_t short_header(bool negative, int scale, int place) {
  return kShort | (negative ? kShortNegative : 0) | scale << kShortScaleShift | (place & kShortPlaceMask);
}

std::string header_of(bool negative, int scale, int place) {
  std::string bytes;
  if (scale < kShortLimit && place >= -kShortLimit && place < kShortLimit) {
    append_word(bytes, short_header(negative, scale, place));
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

// A value that fits the short form.
struct Small {
  Int128 coefficient = 0;
  int last_place = 0;  // of the coefficient's last digit
  int scale = 0;
};

std::string numeric_from(const Small& value) {
  std::array<uint16_t, kMostIntegerDigits + 1> words{};
  size_t first = words.size();
  for (Int128 rest = value.coefficient; rest != 0;) words[--first] = take_last_digit(rest);
  const int place = value.coefficient == 0 ? 0 : value.last_place + static_cast<int>(words.size() - first) - 1;
  size_t end = words.size();
  while (end > first && words[end - 1] == 0) --end;
  words[--first] = short_header(value.coefficient < 0, value.scale, place);
  return {reinterpret_cast<const char*>(&words[first]), (end - first) * sizeof(uint16_t)};
}

std::optional<Small> small_of(const Parts& parts) {
  const size_t count = parts.digits.size() / sizeof(uint16_t);
  if (parts.form.kind != NumberKind::kFinite || count > kMostSmallDigits ||
      std::max(parts.form.scale, parts.place) > kLargestSmallScale) {
    return std::nullopt;
  }
  int64_t magnitude = 0;
  for (Bytes rest = parts.digits; !rest.empty();) magnitude = magnitude * kNumericBase + take_word(rest);
  return Small{magnitude * parts.sign, parts.place + 1 - static_cast<int>(count), parts.form.scale};
}

// PostgreSQL judges how large a quotient will be by the first digits alone.
int quotient_scale(Parts dividend, Parts divisor) {
  const int leading = dividend.digits.empty() ? 0 : take_word(dividend.digits);
  const int place = dividend.place - divisor.place - (leading <= take_word(divisor.digits) ? 1 : 0);
  return std::max({kDecimalsOfQuotient - kDecimalsInDigit * place, dividend.form.scale, divisor.form.scale});
}

// From 1 to the greatest that leaves room for a sum of two.
constexpr auto kPowersOfTen = [] {
  std::array<Int128, 38> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = 10 * powers[i - 1];
  return powers;
}();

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

std::string numeric_of(Int128 integer) { return numeric_from({integer}); }

std::string numeric_of(NumberKind kind) {
  std::string bytes;
  const uint16_t infinity = kind == NumberKind::kInfinity ? kInfinityHeader : kMinusInfinityHeader;
  append_word(bytes, kind == NumberKind::kNan ? kNanHeader : infinity);
  return bytes;
}

std::optional<std::string> small_product(Bytes left, Bytes right) {
  const std::optional<Small> one = small_of(parts_of(left));
  const std::optional<Small> other = small_of(parts_of(right));
  if (!one || !other) return std::nullopt;
  return numeric_from(
      {one->coefficient * other->coefficient, one->last_place + other->last_place, one->scale + other->scale});
}

std::optional<std::string> small_quotient(Bytes dividend, Bytes divisor) {
  const std::array parts = {parts_of(dividend), parts_of(divisor)};
  const std::optional<Small> top = small_of(parts[0]);
  const std::optional<Small> bottom = small_of(parts[1]);
  if (!top || !bottom || bottom->coefficient == 0) return std::nullopt;
  const int scale = quotient_scale(parts[0], parts[1]);
  const int shift = kDecimalsInDigit * (top->last_place - bottom->last_place) + scale;
  const int padding = -scale & (kDecimalsInDigit - 1);  // to a whole digit
  const int room = static_cast<int>(kPowersOfTen.size()) - 1 - shift - padding;
  const auto magnitude = [](const Small& value) { return std::abs(static_cast<int64_t>(value.coefficient)); };
  if (scale >= kShortLimit || shift < 0 || room < 0 || magnitude(*top) > kPowersOfTen[room]) return std::nullopt;
  // A half is rounded away from zero.
  const Int128 rounded = (magnitude(*top) * kPowersOfTen[shift] + magnitude(*bottom) / 2) / magnitude(*bottom);
  return numeric_from(
      {rounded * kPowersOfTen[padding] * parts[0].sign * parts[1].sign, -(scale + padding) / kDecimalsInDigit, scale});
}

}  // namespace dsms::engine
