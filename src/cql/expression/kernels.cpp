#include "cql/expression/kernels.hpp"

#include <algorithm>

#include "cql/expression/address_kernels.hpp"
#include "engine/expression/arithmetic.hpp"
#include "engine/expression/comparison.hpp"
#include "pg/guard.hpp"
#include "pg/types.hpp"
#include "pg/version.hpp"

extern "C" {
#include <access/stratnum.h>
#include <catalog/pg_type.h>
#include <datatype/timestamp.h>
#include <utils/builtins.h>
#include <utils/fmgroids.h>
#include <utils/lsyscache.h>
#include <utils/typcache.h>
}

namespace dsms::cql {

using engine::Arithmetic;
using engine::Comparison;
using engine::ExprPtr;
using engine::Op;
using engine::Type;

namespace {

using Oids = std::initializer_list<Oid>;

bool is_among(Oid oid, Oids oids) { return std::ranges::find(oids, oid) != oids.end(); }

// Each of these gives what its operation gives on arguments that are first widened to the result's type.
std::optional<Arithmetic> arithmetic_of(Oid function) {
  static const std::vector<std::pair<Arithmetic, std::vector<Oid>>> kOperations = {
      {Arithmetic::kAdd,
       {F_INT4PL, F_INT8PL, F_INT24PL, F_INT42PL, F_INT28PL, F_INT82PL, F_INT48PL, F_INT84PL, F_FLOAT8PL, F_FLOAT48PL,
        F_FLOAT84PL}},
      {Arithmetic::kSubtract,
       {F_INT4MI, F_INT8MI, F_INT24MI, F_INT42MI, F_INT28MI, F_INT82MI, F_INT48MI, F_INT84MI, F_FLOAT8MI, F_FLOAT48MI,
        F_FLOAT84MI}},
      {Arithmetic::kMultiply,
       {F_INT4MUL, F_INT8MUL, F_INT24MUL, F_INT42MUL, F_INT28MUL, F_INT82MUL, F_INT48MUL, F_INT84MUL, F_FLOAT8MUL,
        F_FLOAT48MUL, F_FLOAT84MUL}},
      {Arithmetic::kDivide,
       {F_INT4DIV, F_INT8DIV, F_INT24DIV, F_INT42DIV, F_INT28DIV, F_INT82DIV, F_INT48DIV, F_INT84DIV, F_FLOAT8DIV,
        F_FLOAT48DIV, F_FLOAT84DIV}},
      {Arithmetic::kNegate, {F_INT4UM, F_INT8UM, F_FLOAT8UM}},
      {Arithmetic::kAbsolute, {F_INT4ABS, F_INT8ABS, F_FLOAT8ABS, F_ABS_INT4, F_ABS_INT8, F_ABS_FLOAT8}},
      {Arithmetic::kModulo, {F_INT2MOD, F_INT4MOD, F_INT8MOD, F_MOD_INT4_INT4, F_MOD_INT8_INT8}},
      {Arithmetic::kBitAnd, {F_INT2AND, F_INT4AND, F_INT8AND}},
      {Arithmetic::kBitOr, {F_INT2OR, F_INT4OR, F_INT8OR}},
      {Arithmetic::kBitXor, {F_INT2XOR, F_INT4XOR, F_INT8XOR}},
      {Arithmetic::kBitNot, {F_INT2NOT, F_INT4NOT, F_INT8NOT}},
      {Arithmetic::kShiftLeft, {F_INT4SHL, F_INT8SHL}},
      {Arithmetic::kShiftRight, {F_INT4SHR, F_INT8SHR}},
  };
  for (const auto& [operation, functions] : kOperations) {
    if (std::ranges::find(functions, function) != functions.end()) return operation;
  }
  return std::nullopt;
}

bool is_native_cast(Oid function) {
  return is_among(function, {F_INT4_INT2, F_INT8_INT2, F_INT8_INT4, F_INT4_INT8, F_FLOAT8_INT2, F_FLOAT8_INT4,
                             F_FLOAT8_INT8, F_FLOAT8_FLOAT4, F_INT4_FLOAT8, F_INT8_FLOAT8, F_INT4_BOOL, F_BOOL_INT4,
                             F_NUMERIC_INT2, F_NUMERIC_INT4, F_NUMERIC_INT8});
}

// Months, and days where there is a time zone, have no fixed length.
ExprPtr time_shift(const Exprs& arguments, const Type& result, bool backwards) {
  const engine::Expr& length = *arguments[1];
  if (length.op != Op::kConstant || length.constant->is_null(0)) return nullptr;
  Interval interval;
  std::memcpy(&interval, length.constant->values<engine::Bytes>()->data(), sizeof interval);
  if (interval.month != 0 || interval.day != 0 || interval.time == PG_INT64_MIN) return nullptr;
  return time_shift_expr(arguments[0], backwards ? -interval.time : interval.time, result,
                         (backwards ? " - " : " + ") + length.text);
}

// The type to which both sides can be converted with no loss, if they are of one family.
const Type* common_type(const Type& left, const Type& right) {
  if (left.sql.oid == right.sql.oid) return &left;
  for (const Oids family : {Oids{INT2OID, INT4OID, INT8OID}, Oids{FLOAT4OID, FLOAT8OID}}) {
    const auto* one = std::ranges::find(family, left.sql.oid);
    const auto* other = std::ranges::find(family, right.sql.oid);
    if (one != family.end() && other != family.end()) return one > other ? &left : &right;
  }
  return nullptr;
}

int strategy_of(Oid comparison, Oid type) {
  const TypeCacheEntry* entry = lookup_type_cache(type, TYPECACHE_EQ_OPR | TYPECACHE_BTREE_OPFAMILY);
  if (OidIsValid(comparison) && comparison == entry->eq_opr) return BTEqualStrategyNumber;
  return get_op_opfamily_strategy(comparison, entry->btree_opf);
}

}  // namespace

ExprPtr converted(const ExprPtr& value, const Type& type, bool is_shown) {
  const engine::SqlType& from = value->type.sql;
  if (from.oid == type.sql.oid && from.collation == type.sql.collation && !is_shown) return value;
  return cast_expr(value, type, is_shown ? std::string("::") + pg::call(format_type_be, type.sql.oid) : "");
}

ExprPtr native_call(Oid function, const Type& result, Exprs arguments) {
  if (is_native_cast(function)) return converted(arguments[0], result, true);
  if (const auto operation = arithmetic_of(function)) {
    for (ExprPtr& argument : arguments) argument = converted(argument, result);
    return arithmetic_expr(*operation, result, std::move(arguments));
  }
  switch (function) {
    case F_NETWORK_SUBEQ: return make_expr(Op::kWithin, std::move(arguments));
    case F_NETWORK_SUPEQ: return engine::make_expr(Op::kWithin, {arguments[1], arguments[0]});
    case F_NETWORK_SUB: return strictly_within_expr(arguments[0], arguments[1]);
    case F_NETWORK_SUP: return strictly_within_expr(arguments[1], arguments[0]);
    case F_TIMESTAMP_PL_INTERVAL:
    case F_TIMESTAMPTZ_PL_INTERVAL: return time_shift(arguments, result, false);
    case F_TIMESTAMP_MI_INTERVAL:
    case F_TIMESTAMPTZ_MI_INTERVAL: return time_shift(arguments, result, true);
    case F_TIMESTAMP_MI:
    case F_TIMESTAMPTZ_MI: return time_difference_expr(arguments[0], arguments[1], result, pg::kHasInfiniteIntervals);
    default: return native_address_call(function, result, arguments);
  }
}

ExprPtr native_comparison(Oid comparison, Oid collation, Exprs arguments) {
  const Type* common = arguments.size() == 2 ? common_type(arguments[0]->type, arguments[1]->type) : nullptr;
  if (common == nullptr) return nullptr;
  const Oid oid = common->sql.oid;
  if (OidIsValid(collation) != pg::call(type_is_collatable, oid)) return nullptr;
  const int strategy = pg::call(strategy_of, comparison, oid);
  const bool negated = strategy == InvalidStrategy;
  if (negated && pg::call([&] { return strategy_of(get_negator(comparison), oid); }) != BTEqualStrategyNumber)
    return nullptr;

  const Type type = common->sql.collation == collation ? *common : pg::engine_type({oid, -1, collation});
  for (ExprPtr& argument : arguments) argument = converted(argument, type);
  if (negated) return engine::make_expr(Op::kNot, {make_expr(Op::kEqual, std::move(arguments))});
  if (strategy == BTEqualStrategyNumber) return make_expr(Op::kEqual, std::move(arguments));
  const Comparison order = strategy == BTLessStrategyNumber           ? Comparison::kLess
                           : strategy == BTLessEqualStrategyNumber    ? Comparison::kLessOrEqual
                           : strategy == BTGreaterEqualStrategyNumber ? Comparison::kGreaterOrEqual
                                                                      : Comparison::kGreater;
  return comparison_expr(order, arguments[0], arguments[1]);
}

}  // namespace dsms::cql
