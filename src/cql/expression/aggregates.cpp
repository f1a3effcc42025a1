// PostgreSQL's aggregate functions in terms of the engine's.
#include <map>

#include "cql/expression/expression.hpp"
#include "cql/expression/kernels.hpp"
#include "cql/expression/row_key.hpp"
#include "cql/expression/sketches.hpp"
#include "cql/tree/synthesis.hpp"
#include "engine/aggregate/functions.hpp"
#include "engine/expression/arithmetic.hpp"
#include "engine/expression/evaluator.hpp"
#include "pg/fallback.hpp"
#include "pg/guard.hpp"
#include "pg/types.hpp"

extern "C" {
#include <access/htup_details.h>
#include <access/transam.h>
#include <catalog/pg_aggregate.h>
#include <catalog/pg_type.h>
#include <utils/fmgroids.h>
#include <utils/lsyscache.h>
#include <utils/syscache.h>
#include <utils/typcache.h>
}

namespace dsms::cql {

using engine::Arithmetic;
using engine::bigint_expr;
using engine::ExprPtr;
using engine::make_expr;
using engine::Op;
using engine::Type;

namespace {

bool is_integer(Oid type) { return type == INT2OID || type == INT4OID || type == INT8OID; }
bool is_number(Oid type) { return is_integer(type) || type == NUMERICOID || type == FLOAT4OID || type == FLOAT8OID; }

enum class Kind : uint8_t { kLeast, kGreatest, kCount, kSum, kAverage, kBitAnd, kBitOr, kVariance, kDeviation };

// An aggregate with a sort operator promises to give the first value in that order.
std::optional<Kind> extreme_of(Oid function, Oid type) {
  HeapTuple tuple = SearchSysCache1(AGGFNOID, ObjectIdGetDatum(function));
  if (!HeapTupleIsValid(tuple)) return std::nullopt;
  const Oid order = reinterpret_cast<Form_pg_aggregate>(GETSTRUCT(tuple))->aggsortop;
  ReleaseSysCache(tuple);
  if (!OidIsValid(order)) return std::nullopt;
  const TypeCacheEntry* entry = lookup_type_cache(type, TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
  if (order == entry->lt_opr) return Kind::kLeast;
  if (order == entry->gt_opr) return Kind::kGreatest;
  return std::nullopt;
}

Oid input_of(const Aggref& aggregate) {
  return aggregate.aggargtypes != NIL ? linitial_oid(aggregate.aggargtypes) : InvalidOid;
}

std::optional<Kind> kind_of(const Aggref& aggregate) {
  static const std::map<std::string_view, Kind> of_numbers = {{"sum", Kind::kSum},
                                                              {"avg", Kind::kAverage},
                                                              {"bit_and", Kind::kBitAnd},
                                                              {"bit_or", Kind::kBitOr},
                                                              {"variance", Kind::kVariance},
                                                              {"var_samp", Kind::kVariance},
                                                              {"var_pop", Kind::kVariance},
                                                              {"stddev", Kind::kDeviation},
                                                              {"stddev_samp", Kind::kDeviation},
                                                              {"stddev_pop", Kind::kDeviation}};
  if (aggregate.aggkind != AGGKIND_NORMAL) return std::nullopt;
  const Oid input = input_of(aggregate);
  if (const auto extreme = pg::call(extreme_of, aggregate.aggfnoid, input); extreme && input == aggregate.aggtype) {
    const bool has_order = aggregate.inputcollid == aggregate.aggcollid &&
                           OidIsValid(aggregate.inputcollid) == pg::call(type_is_collatable, input);
    return has_order ? extreme : std::nullopt;
  }
  if (aggregate.aggfnoid >= FirstGenbkiObjectId) return std::nullopt;
  const std::string_view name = pg::call(get_func_name, aggregate.aggfnoid);
  if (name == "count") return Kind::kCount;
  const auto found = of_numbers.find(name);
  return is_number(input) && found != of_numbers.end() ? std::optional(found->second) : std::nullopt;
}

ExprPtr host_call(Oid function, Exprs arguments) {
  Nodes parameters;
  for (size_t i = 0; i < arguments.size(); ++i) parameters.push_back(pg::make_parameter(i, arguments[i]->type.sql));
  return pg::foreign_expr(make_call(function, parameters), std::move(arguments));
}

// The operand, if the value is a cast of a smallint or an integer to double precision.
ExprPtr integer_behind(const ExprPtr& value) {
  if (value->type.sql.oid != FLOAT8OID || value->arguments.size() != 1) return nullptr;
  const ExprPtr& operand = value->arguments[0];
  const bool fits = operand->type.sql.oid == INT2OID || operand->type.sql.oid == INT4OID;
  return fits && same_expr(value, converted(operand, value->type, true)) ? operand : nullptr;
}

// PostgreSQL rounds a standard deviation to the scale of the variance.
class DeviationRoot final : public engine::Function {
 public:
  explicit DeviationRoot(const Type& numeric)
      : Function({"sqrt($1)", true}), evaluator_(root_of({0, "", numeric}), {{0, "", numeric}}, false) {}

  engine::ColumnPtr apply(const engine::Batch& arguments, engine::Failures& failures) const override {
    return evaluator_.evaluate(arguments, failures);
  }

 private:
  // The root is first taken to so many more places that rounding twice cannot change it.
  static ExprPtr root_of(const engine::Field& variance) {
    constexpr int32_t kSparePlaces = 60;
    const Type integer = engine::integer_type();
    const ExprPtr square = column_expr(variance);
    const ExprPtr scale =
        make_expr(Op::kCoalesce, {host_call(F_SCALE, {square}), engine::integer_expr(0)});  // NaN has none
    const ExprPtr finer = arithmetic_expr(Arithmetic::kAdd, integer, {scale, engine::integer_expr(kSparePlaces)});
    const ExprPtr root = host_call(F_SQRT_NUMERIC, {host_call(F_ROUND_NUMERIC_INT4, {square, finer})});
    return host_call(F_ROUND_NUMERIC_INT4, {root, scale});
  }

  mutable engine::Evaluator evaluator_;  // keeps only constants between calls
};

class AggregateBinder {
 public:
  AggregateBinder(const Aggref& aggregate, const Resolver& resolve, const AddAggregate& add, bool may_be_absent)
      : aggregate_(aggregate),
        resolve_(resolve),
        add_(add),
        may_be_absent_(may_be_absent),
        name_(pg::call(get_func_name, aggregate.aggfnoid)),
        input_(input_of(aggregate)),
        result_(pg::engine_type({aggregate.aggtype, -1, aggregate.aggcollid})) {}

  ExprPtr bind() const {
    switch (kind_of(aggregate_).value()) {
      case Kind::kLeast: return add_({extreme_function(name_, result_, engine::Extreme::kLeast), argument()});
      case Kind::kGreatest: return add_({extreme_function(name_, result_, engine::Extreme::kGreatest), argument()});
      case Kind::kCount: return count(argument());
      case Kind::kSum: return sum(argument());
      case Kind::kAverage: return average();
      case Kind::kBitAnd: return add_({bit_and_function(result_), argument()});
      case Kind::kBitOr: return add_({bit_or_function(result_), argument()});
      case Kind::kVariance: return variance();
      case Kind::kDeviation: break;
    }
    return deviation();
  }

 private:
  // NULL where FILTER drops the row.
  ExprPtr argument() const {
    ExprPtr value =
        aggregate_.aggstar ? nullptr : unfiltered(as_node(linitial_node(TargetEntry, aggregate_.args)->expr));
    if (aggregate_.aggfilter == nullptr) return value;
    if (!value) value = engine::boolean_expr(true);
    const ExprPtr filter = bind_expression(reinterpret_cast<Node*>(aggregate_.aggfilter), resolve_);
    return make_expr(Op::kCase, {filter, value, null_expr(value->type)});
  }

  // A row that is only counted need not be built by PostgreSQL.
  ExprPtr unfiltered(Node* argument) const {
    if (const auto* row = DSMS_NODE_IF(RowExpr, argument); row != nullptr && kind_of(aggregate_) == Kind::kCount) {
      Exprs values;
      for (Node* value : pg::Elements<Node>(row->args)) values.push_back(bind_expression(value, resolve_));
      if (ExprPtr key = row_key_expr(values)) return key;
    }
    return bind_expression(argument, resolve_);
  }

  ExprPtr fold(engine::AggregateFunctionPtr function, const ExprPtr& value) const {
    return add_({std::move(function), value, aggregate_.aggdistinct != NIL});
  }

  ExprPtr count(const ExprPtr& value) const {
    const ExprPtr rows = fold(engine::count_function(), value);
    return may_be_absent_ ? make_expr(Op::kCoalesce, {rows, bigint_expr(0)}) : rows;
  }

  ExprPtr sum(const ExprPtr& value) const {
    if (input_ == INT8OID) return fold(integer_sum_function(result_), value);
    if (is_integer(input_)) return fold(integer_sum_function(engine::bigint_type()), value);
    // An exact sum of floats that were integers is the sum of those, rounded once, which is far cheaper to keep.
    if (const ExprPtr integer = integer_behind(value))
      return converted(fold(integer_sum_function(engine::bigint_type()), integer), result_);
    return fold(result_.sql.oid == FLOAT4OID ? real_sum_function(result_) : exact_sum_function(result_), value);
  }

  bool is_exact() const { return result_.sql.oid == NUMERICOID; }

  ExprPtr average() const {
    const ExprPtr value = input_ == FLOAT4OID ? converted(argument(), result_) : argument();
    const ExprPtr total = sum(value);
    const ExprPtr integer = integer_behind(value);
    const ExprPtr values = count(integer ? integer : value);
    if (!is_exact()) return mean_expr(total, values);
    return host_call(F_NUMERIC_DIV, {converted(total, result_), converted(values, result_)});
  }

  ExprPtr variance() const {
    const ExprPtr value = argument();
    const ExprPtr spread = fold(spread_function(result_), converted(value, result_));
    const ExprPtr values = count(value);
    const ExprPtr none = bigint_expr(name_.ends_with("_pop") ? 0 : 1);
    const ExprPtr freedom = arithmetic_expr(Arithmetic::kSubtract, values->type, {values, none});
    Exprs branches = {make_expr(Op::kEqual, {values, none}), null_expr(result_)};
    if (is_exact()) {
      const ExprPtr zero = converted(bigint_expr(0), result_);
      const ExprPtr divisor = host_call(F_NUMERIC_MUL, {converted(values, result_), converted(freedom, result_)});
      branches.insert(branches.end(),
                      {make_expr(Op::kEqual, {spread, zero}), zero, host_call(F_NUMERIC_DIV, {spread, divisor})});
    } else {
      branches.push_back(mean_expr(spread, freedom));
    }
    return make_expr(Op::kCase, std::move(branches));
  }

  ExprPtr deviation() const {
    const ExprPtr square = variance();
    if (!is_exact()) return host_call(F_SQRT_FLOAT8, {square});
    return engine::call_expr(Op::kForeign, std::make_shared<DeviationRoot>(result_), result_, {square});
  }

  const Aggref& aggregate_;
  const Resolver& resolve_;
  const AddAggregate& add_;
  bool may_be_absent_;
  std::string name_;
  Oid input_;
  Type result_;
};

}  // namespace

bool is_native(const Aggref* aggregate) { return kind_of(*aggregate) || is_native_sketch(aggregate); }

ExprPtr bind_aggregate(Aggref* aggregate, const Resolver& resolve, const AddAggregate& add, bool may_be_absent) {
  if (is_native_sketch(aggregate)) return bind_sketch(aggregate, resolve, add);
  return AggregateBinder(*aggregate, resolve, add, may_be_absent).bind();
}

}  // namespace dsms::cql
