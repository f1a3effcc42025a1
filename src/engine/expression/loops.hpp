// The loops that turn a function of values into a function of columns.
#pragma once

#include "engine/data/tuning.hpp"
#include "engine/expression/expr.hpp"

namespace dsms::engine {

enum class Fault : uint8_t {
  kNone,
  kDivisionByZero,
  kIntegerRange,
  kBigintRange,
  kFloatOverflow,
  kFloatUnderflow,
  kTimestampRange,
  kIntervalRange,
  kInfiniteDifference,
};

Failure failure_of(Fault fault, size_t row);

constexpr Fault fault_if(bool condition, Fault fault) { return condition ? fault : Fault::kNone; }

template <typename T>
constexpr Storage storage_of() {
  if (std::is_same_v<T, Bool>) return Storage::kBool;
  if (std::is_same_v<T, int32_t>) return Storage::kInt32;
  if (std::is_same_v<T, int64_t>) return Storage::kInt64;
  if (std::is_same_v<T, double>) return Storage::kFloat64;
  return std::is_same_v<T, Inet> ? Storage::kInet : Storage::kBytes;
}

// Makes `result` NULL wherever `argument` is.
void inherit_nulls(const Column& argument, Column& result);

// The result of an operation that can fail.
template <typename T>
struct Checked {
  T value;
  Fault fault;
};

namespace loops {

template <typename T>
Checked<T> checked(T value) {
  return {value, Fault::kNone};
}
template <typename T>
Checked<T> checked(Checked<T> result) {
  return result;
}

// Runs on NULLs too, so that it has no branch. Returns whether any row had a fault.
template <typename Operation, typename Result, typename... Arguments>
DSMS_VECTORISED __attribute__((flatten)) bool dense(size_t count, Result* __restrict results,
                                                    const Arguments*... arguments) noexcept {
  uint8_t faults = 0;
  for (size_t row = 0; row < count; ++row) {
    const Checked<Result> result = checked(Operation()(arguments[row]...));
    results[row] = result.value;
    faults |= static_cast<uint8_t>(result.fault);
  }
  return faults != 0;
}

template <typename Operation, typename T, typename... Columns>
ColumnPtr strict(size_t count, Failures& failures, const Columns&... columns) {
  using Result = decltype(checked(Operation()(*columns.template values<T>()...)).value);
  auto result = make_column(storage_of<Result>(), count);
  const bool faulty = dense<Operation>(count, result->template values<Result>(), columns.template values<T>()...);
  (inherit_nulls(columns, *result), ...);
  for (size_t row = 0; faulty && row < count; ++row) {
    const Fault fault = checked(Operation()(columns.template values<T>()[row]...)).fault;
    if (fault == Fault::kNone || result->is_null(row)) continue;
    failures.push_back(failure_of(fault, row));
    result->set_null(row);
  }
  return result;
}

}  // namespace loops

using Kernel = ColumnPtr (*)(const Batch& arguments, Failures& failures);

// Kernels whose arguments are all of type T, and whose result is NULL if any of them is.
template <typename Operation, typename T>
ColumnPtr unary(const Batch& arguments, Failures& failures) {
  return loops::strict<Operation, T>(arguments.size(), failures, arguments.column(0));
}

template <typename Operation, typename T>
ColumnPtr binary(const Batch& arguments, Failures& failures) {
  return loops::strict<Operation, T>(arguments.size(), failures, arguments.column(0), arguments.column(1));
}

ExprPtr kernel_expr(Kernel kernel, Function::Traits traits, const Type& type, std::vector<ExprPtr> arguments);

}  // namespace dsms::engine
