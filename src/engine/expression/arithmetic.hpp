// Native arithmetic and casts, with PostgreSQL's results and errors.
#pragma once

#include <optional>

#include "engine/data/time.hpp"
#include "engine/expression/expr.hpp"

namespace dsms::engine {

enum class Arithmetic : uint8_t {
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kNegate,
  kAbsolute,
  kModulo,  // this and the rest are for integers only
  kBitAnd,
  kBitOr,
  kBitXor,
  kBitNot,
  kShiftLeft,
  kShiftRight,
};

// The arguments and the result are all integer, all bigint or all double precision.
ExprPtr arithmetic_expr(Arithmetic operation, const Type& type, std::vector<ExprPtr> arguments);
// A double precision sum over a bigint count. Unlike division, it does not fail on underflow.
ExprPtr mean_expr(const ExprPtr& sum, const ExprPtr& count);

// Converts between integer, bigint and double precision, from boolean to integer and back, and from integers to
// numeric. Where the storage is the same, only the type changes. `suffix` is the cast as SQL.
ExprPtr cast_expr(ExprPtr value, const Type& type, const std::string& suffix);

// A timestamp plus a fixed length. `suffix` is the operator and the length as SQL.
ExprPtr time_shift_expr(ExprPtr time, Duration length, const Type& type, const std::string& suffix);
// The interval between two timestamps. Where intervals cannot be infinite, an infinite timestamp is an error.
ExprPtr time_difference_expr(ExprPtr left, ExprPtr right, const Type& interval, bool may_be_infinite = false);
// The length, if the expression is such a shift.
std::optional<Duration> time_shift_of(const ExprPtr& expr);
bool is_time_difference(const ExprPtr& expr);
// The length by which it sorts, if the expression is a constant interval of no more than the longest duration.
std::optional<Duration> interval_length(const ExprPtr& expr);

}  // namespace dsms::engine
