#pragma once

#include "engine/expression/expr.hpp"

namespace dsms::engine {

// One node of an expression, bound to the positions of its columns.
class Step {
 public:
  Step(ExprPtr expr, const Fields& input);

  Storage storage() const { return expr_->type.storage; }
  // A row may fail more than once, the first time as it would in PostgreSQL. Its result is then arbitrary.
  ColumnPtr run(const Batch& batch, Failures& failures);

 private:
  using Mask = Vector<Bool>;

  // Only the rows that are `wanted` can fail, and only their results mean anything.
  ColumnPtr run_where(const Batch& batch, const Mask& wanted, Failures& failures);
  Batch run_arguments(const Batch& batch, Failures& failures);
  ColumnPtr constant(size_t count);
  ColumnPtr connect(const Batch& batch, Bool decisive, Failures& failures);
  ColumnPtr coalesce(const Batch& batch, Failures& failures);
  ColumnPtr choose(const Batch& batch, Failures& failures);

  ExprPtr expr_;
  std::vector<Step> arguments_;
  bool can_fail_;
  size_t position_ = 0;  // of a column
  ColumnPtr repeated_;   // a constant, as long as the largest batch so far
};

}  // namespace dsms::engine
