#pragma once

#include "engine/expression/expr.hpp"

namespace dsms::engine {

class Memo;
class Step;

// Runs an expression over batches whose columns are `input`.
class Evaluator {
 public:
  // If rows can be retracted, results that are not repeatable are kept for as long as their rows' weights add up to
  // anything but zero, so that a row leaves with the value, or the failure, that it came with.
  Evaluator(const ExprPtr& expr, const Fields& input, bool retracts);
  Evaluator(Evaluator&&) noexcept;
  Evaluator& operator=(Evaluator&&) noexcept;
  ~Evaluator();

  // A row that fails is NULL in the result, and is appended to `failures` once.
  ColumnPtr evaluate(const Batch& batch, Failures& failures);

  void persist(Archive& archive);

 private:
  ColumnPtr compute(const Batch& batch, Failures& failures);

  std::unique_ptr<Step> root_;
  std::unique_ptr<Memo> memo_;
};

}  // namespace dsms::engine
