// Native aggregate functions. A partial result is an ordinary column, so it can pass through windows and joins.
#pragma once

#include <optional>

#include "engine/expression/expr.hpp"

namespace dsms::engine {

// One function's state for many groups, which are numbered as the rows of a RowTable are.
class Accumulator {
 public:
  virtual ~Accumulator() = default;

  // Makes room for the groups below `limit`. New ones are empty.
  virtual void grow(size_t limit) = 0;
  // Adds row i to groups[i]. `values` is nullptr for count(*), and `weights` when all are 1. A row may be retracted
  // before it is added, as long as no weight is below zero when a result is read.
  virtual void add(RowIds groups, const Column* values, const Weight* weights) = 0;
  // A failure's row is a position in `groups`.
  virtual ColumnPtr result(RowIds groups, Failures& failures) = 0;
  // Empties these groups, so that their numbers can be used again.
  virtual void reset(RowIds groups) = 0;
  // Forgets all groups; `grow` comes next.
  virtual void clear() = 0;
  virtual void persist(Archive& archive) = 0;
};

class AggregateFunction;
using AggregateFunctionPtr = std::shared_ptr<const AggregateFunction>;

class AggregateFunction {
 public:
  // `combine` over the results of `partial` on any parts of the rows, with any weights, equals the function on all
  // of them. `partial` never fails, and `combine` can be split in turn.
  struct Split {
    AggregateFunctionPtr partial;
    AggregateFunctionPtr combine;
  };

  virtual ~AggregateFunction() = default;

  virtual Type result_type() const = 0;
  // As SQL, for explain.
  virtual std::string to_text(const std::string& argument) const = 0;
  // Without `retracts`, no weight is ever below 1.
  virtual std::unique_ptr<Accumulator> make_accumulator(bool retracts) const = 0;
  virtual std::optional<Split> split() const = 0;
};

struct AggregateCall {
  AggregateFunctionPtr function;
  ExprPtr argument;  // nullptr for count(*)
  bool distinct = false;
};

AggregateFunctionPtr count_function();

// Honours `distinct`. A call that has it cannot be split, but is unchanged by dropping duplicate rows beforehand.
std::unique_ptr<Accumulator> make_accumulator(const AggregateCall& call, bool retracts);

}  // namespace dsms::engine
