#include "engine/expression/arithmetic.hpp"

#include <cstring>

#include "engine/expression/loops.hpp"
#include "engine/expression/numeric.hpp"

namespace dsms::engine {

namespace {

template <typename T>
constexpr Fault kOutOfRange = sizeof(T) == sizeof(int32_t) ? Fault::kIntegerRange : Fault::kBigintRange;
template <typename T>
constexpr T kLowest = std::numeric_limits<T>::min();

// Integers wrap round (-fwrapv), and the tests for that are of a kind that the compiler can vectorise.
template <typename T>
Checked<T> in_range(T value, bool overflowed) {
  return {value, fault_if(overflowed, kOutOfRange<T>)};
}

Checked<double> float_sum(double sum, double left, double right) {
  return {sum, fault_if(std::isinf(sum) && !std::isinf(left) && !std::isinf(right), Fault::kFloatOverflow)};
}

struct Add {
  template <typename T>
  Checked<T> operator()(T left, T right) const {
    const T sum = left + right;
    return in_range(sum, ((left ^ sum) & (right ^ sum)) < 0);
  }
  Checked<double> operator()(double left, double right) const { return float_sum(left + right, left, right); }
};

struct Subtract {
  template <typename T>
  Checked<T> operator()(T left, T right) const {
    const T difference = left - right;
    return in_range(difference, ((left ^ right) & (left ^ difference)) < 0);
  }
  Checked<double> operator()(double left, double right) const { return float_sum(left - right, left, right); }
};

struct Multiply {
  Checked<int32_t> operator()(int32_t left, int32_t right) const {
    return in_range(left * right, int64_t{left} * right != left * right);
  }
  Checked<int64_t> operator()(int64_t left, int64_t right) const {
    int64_t product = 0;
    const bool overflowed = __builtin_mul_overflow(left, right, &product);
    return in_range(product, overflowed);
  }
  Checked<double> operator()(double left, double right) const {
    const double product = left * right;
    if (product == 0) return {product, fault_if(left != 0 && right != 0, Fault::kFloatUnderflow)};
    return float_sum(product, left, right);
  }
};

// Never traps. The quotient of two 32-bit integers is exact in floating point, which has vector instructions.
template <typename T>
T quotient(T left, T right) {
  const T divisor = right == 0 || right == -1 ? 1 : right;
  const T result = sizeof(T) == sizeof(int32_t) ? static_cast<T>(static_cast<double>(left) / divisor) : left / divisor;
  return right == -1 ? -result : result;
}

struct Divide {
  template <typename T>
  Checked<T> operator()(T left, T right) const {
    const Fault range = fault_if(right == -1 && left == kLowest<T>, kOutOfRange<T>);
    return {quotient(left, right), right == 0 ? Fault::kDivisionByZero : range};
  }
  Checked<double> operator()(double left, double right) const {
    const double result = left / right;
    if (right == 0 && !std::isnan(left)) return {result, Fault::kDivisionByZero};
    if (result == 0) return {result, fault_if(left != 0 && !std::isinf(right), Fault::kFloatUnderflow)};
    return {result, fault_if(std::isinf(result) && !std::isinf(left), Fault::kFloatOverflow)};
  }
};

struct Modulo {
  template <typename T>
  Checked<T> operator()(T left, T right) const {
    return {left - quotient(left, right) * right, fault_if(right == 0, Fault::kDivisionByZero)};
  }
};

struct Negate {
  template <typename T>
  Checked<T> operator()(T value) const {
    return in_range<T>(-value, value == kLowest<T>);
  }
  double operator()(double value) const { return -value; }
};

struct Absolute {
  template <typename T>
  Checked<T> operator()(T value) const {
    return in_range<T>(value < 0 ? -value : value, value == kLowest<T>);
  }
  double operator()(double value) const { return std::fabs(value); }
};

// PostgreSQL leaves long shifts to the processor, which reads only the low bits of the distance.
template <bool Left>
struct Shift {
  template <typename T>
  T operator()(T value, T distance) const {
    distance &= std::numeric_limits<T>::digits;
    return Left ? value << distance : value >> distance;
  }
};

template <typename To>
struct Convert {
  template <typename From>
  auto operator()(From value) const {
    if constexpr (std::is_same_v<To, Bool>) {
      return Bool{value != 0};
    } else if constexpr (std::is_floating_point_v<From>) {
      const double rounded = std::rint(value);
      const bool fits = rounded >= static_cast<double>(kLowest<To>) && rounded < -static_cast<double>(kLowest<To>);
      return in_range(static_cast<To>(fits ? rounded : 0), !fits);
    } else if constexpr (sizeof(To) < sizeof(From)) {
      return in_range(static_cast<To>(value), static_cast<To>(value) != value);
    } else {
      return static_cast<To>(value);
    }
  }
};

struct ShiftTime {
  // From 4714 BC to AD 294276.
  static constexpr Time kFirst = -2451545 * kDay;
  static constexpr Time kEnd = 106751983 * kDay;

  Checked<Time> operator()(Time time, Duration length) const {
    const Checked<Time> sum = Add()(time, length);
    const bool valid = sum.fault == Fault::kNone && sum.value >= kFirst && sum.value < kEnd;
    return {is_finite(time) ? sum.value : time, fault_if(is_finite(time) && !valid, Fault::kTimestampRange)};
  }
};

template <bool kMayBeInfinite>
struct TimeDifference {
  Checked<Duration> operator()(Time left, Time right) const {
    const Checked<Duration> difference = Subtract()(left, right);
    if (is_finite(left) && is_finite(right))
      return {difference.value, fault_if(difference.fault != Fault::kNone, Fault::kIntervalRange)};
    return {0, kMayBeInfinite ? fault_if(left == right, Fault::kIntervalRange) : Fault::kInfiniteDifference};
  }
};

ColumnPtr unchanged(const Batch& arguments, Failures& /*failures*/) { return arguments.shared_column(0); }

template <typename T>
ColumnPtr integer_to_numeric(const Batch& arguments, Failures& /*failures*/) {
  const Column& integers = arguments.column(0);
  auto result = make_column(Storage::kBytes, arguments.size());
  for (size_t row = 0; row < arguments.size(); ++row) result->set<Bytes>(row, numeric_of(integers.values<T>()[row]));
  inherit_nulls(integers, *result);
  return result;
}

constexpr uint32_t kIntervalOid = 1186;

struct SqlInterval {
  Duration time;
  int32_t days;
  int32_t months;
};

constexpr SqlInterval kInfiniteInterval = {INT64_MAX, INT32_MAX, INT32_MAX};
constexpr SqlInterval kMinusInfiniteInterval = {INT64_MIN, INT32_MIN, INT32_MIN};

template <bool kMayBeInfinite>
ColumnPtr intervals_between(const Batch& arguments, Failures& failures) {
  const ColumnPtr lengths = binary<TimeDifference<kMayBeInfinite>, Time>(arguments, failures);
  const Time* left = arguments.column(0).values<Time>();
  const Time* right = arguments.column(1).values<Time>();
  auto result = make_column(Storage::kBytes, arguments.size());
  for (size_t row = 0; row < arguments.size(); ++row) {
    const Duration length = lengths->values<Duration>()[row];
    SqlInterval interval = {length % kDay, static_cast<int32_t>(length / kDay), 0};
    if (kMayBeInfinite && !(is_finite(left[row]) && is_finite(right[row])))
      interval = left[row] > right[row] ? kInfiniteInterval : kMinusInfiniteInterval;
    result->set(row, Bytes(reinterpret_cast<const char*>(&interval), sizeof interval));
  }
  inherit_nulls(*lengths, *result);
  return result;
}

struct Choice {
  Kernel kernel;
  const char* text;
  bool can_fail;
};

template <typename T>
Choice choose_integer_only(Arithmetic operation, bool safe_divisor) {
  switch (operation) {
    case Arithmetic::kModulo: return {binary<Modulo, T>, "($1 % $2)", !safe_divisor};
    case Arithmetic::kBitAnd: return {binary<std::bit_and<>, T>, "($1 & $2)", false};
    case Arithmetic::kBitOr: return {binary<std::bit_or<>, T>, "($1 | $2)", false};
    case Arithmetic::kBitXor: return {binary<std::bit_xor<>, T>, "($1 # $2)", false};
    case Arithmetic::kBitNot: return {unary<std::bit_not<>, T>, "(~ $1)", false};
    case Arithmetic::kShiftLeft: return {binary<Shift<true>, T>, "($1 << $2)", false};
    default: return {binary<Shift<false>, T>, "($1 >> $2)", false};
  }
}

template <typename T>
Choice choose(Arithmetic operation, const Expr& last) {
  constexpr bool kInteger = std::is_integral_v<T>;
  const bool safe_divisor = kInteger && last.op == Op::kConstant && *last.constant->values<T>() > 0;
  switch (operation) {
    case Arithmetic::kAdd: return {binary<Add, T>, "($1 + $2)", true};
    case Arithmetic::kSubtract: return {binary<Subtract, T>, "($1 - $2)", true};
    case Arithmetic::kMultiply: return {binary<Multiply, T>, "($1 * $2)", true};
    case Arithmetic::kDivide: return {binary<Divide, T>, "($1 / $2)", !safe_divisor};
    case Arithmetic::kNegate: return {unary<Negate, T>, "(- $1)", kInteger};
    case Arithmetic::kAbsolute: return {unary<Absolute, T>, "abs($1)", kInteger};
    default: break;
  }
  if constexpr (kInteger) return choose_integer_only<T>(operation, safe_divisor);
  throw std::logic_error("no such operation on floating-point numbers");
}

bool calls_kernel(const ExprPtr& expr, Kernel kernel) {
  return expr->op == Op::kKernel &&
         same_expr(expr, kernel_expr(kernel, expr->function->traits(), expr->type, expr->arguments));
}

Kernel conversion(Storage from, Storage to) {
  if (from == to) return unchanged;
  if (from == Storage::kBool) return unary<Convert<int32_t>, Bool>;
  const bool narrow = from == Storage::kInt32;
  const bool floating = from == Storage::kFloat64;
  switch (to) {
    case Storage::kBool: return unary<Convert<Bool>, int32_t>;
    case Storage::kInt32: return floating ? unary<Convert<int32_t>, double> : unary<Convert<int32_t>, int64_t>;
    case Storage::kInt64: return floating ? unary<Convert<int64_t>, double> : unary<Convert<int64_t>, int32_t>;
    case Storage::kFloat64: return narrow ? unary<Convert<double>, int32_t> : unary<Convert<double>, int64_t>;
    default: return narrow ? integer_to_numeric<int32_t> : integer_to_numeric<int64_t>;
  }
}

}  // namespace

ExprPtr arithmetic_expr(Arithmetic operation, const Type& type, std::vector<ExprPtr> arguments) {
  const auto chooser = type.storage == Storage::kInt32   ? choose<int32_t>
                       : type.storage == Storage::kInt64 ? choose<int64_t>
                                                         : choose<double>;
  const Choice choice = chooser(operation, *arguments.back());
  return kernel_expr(choice.kernel, {choice.text, choice.can_fail}, type, std::move(arguments));
}

ExprPtr mean_expr(const ExprPtr& sum, const ExprPtr& count) {
  return kernel_expr(binary<std::divides<>, double>, {"($1 / $2)"}, sum->type, {sum, cast_expr(count, sum->type, "")});
}

ExprPtr cast_expr(ExprPtr value, const Type& type, const std::string& suffix) {
  const Storage from = value->type.storage;
  const Kernel kernel = conversion(from, type.storage);
  const bool narrows = (type.storage == Storage::kInt32 && from == Storage::kInt64) ||
                       (type.storage != Storage::kFloat64 && from == Storage::kFloat64);
  if (value->op != Op::kConstant || narrows)
    return kernel_expr(kernel, {"$1" + suffix, narrows}, type, {std::move(value)});
  Batch constant(1);
  constant.add(value->constant);
  Failures none;
  return constant_expr(type, kernel(constant, none), value->text + suffix);
}

ExprPtr time_shift_expr(ExprPtr time, Duration length, const Type& type, const std::string& suffix) {
  return kernel_expr(binary<ShiftTime, Time>, {"($1" + suffix + ")", true}, type,
                     {std::move(time), bigint_expr(length)});
}

std::optional<Duration> time_shift_of(const ExprPtr& expr) {
  if (!calls_kernel(expr, binary<ShiftTime, Time>)) return std::nullopt;
  return *expr->arguments[1]->constant->values<Duration>();
}

bool is_time_difference(const ExprPtr& expr) {
  return calls_kernel(expr, intervals_between<false>) || calls_kernel(expr, intervals_between<true>);
}

std::optional<Duration> interval_length(const ExprPtr& expr) {
  if (expr->op != Op::kConstant || expr->type.sql.oid != kIntervalOid || expr->constant->is_null(0))
    return std::nullopt;
  SqlInterval interval{};
  std::memcpy(&interval, expr->constant->values<Bytes>()->data(), sizeof interval);
  const __int128 length = (__int128{interval.months} * 30 + interval.days) * kDay + interval.time;
  if (length < -kLongestDuration || length > kLongestDuration) return std::nullopt;
  return static_cast<Duration>(length);
}

ExprPtr time_difference_expr(ExprPtr left, ExprPtr right, const Type& interval, bool may_be_infinite) {
  return kernel_expr(may_be_infinite ? intervals_between<true> : intervals_between<false>, {"($1 - $2)", true},
                     interval, {std::move(left), std::move(right)});
}

}  // namespace dsms::engine
