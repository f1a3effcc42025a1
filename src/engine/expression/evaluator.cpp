#include "engine/expression/evaluator.hpp"

#include <algorithm>

#include "engine/expression/memo.hpp"
#include "engine/expression/step.hpp"

namespace dsms::engine {

Evaluator::Evaluator(const ExprPtr& expr, const Fields& input, bool retracts)
    : root_(std::make_unique<Step>(expr, input)),
      memo_(retracts && !is_repeatable(expr) ? std::make_unique<Memo>(expr, input) : nullptr) {}

Evaluator::Evaluator(Evaluator&&) noexcept = default;
Evaluator& Evaluator::operator=(Evaluator&&) noexcept = default;
Evaluator::~Evaluator() = default;

ColumnPtr Evaluator::evaluate(const Batch& batch, Failures& failures) {
  if (batch.empty()) return make_column(root_->storage(), 0);
  if (!memo_) return compute(batch, failures);
  return memo_->recall(batch, failures, [this](const Batch& rows, Failures& failed) { return compute(rows, failed); });
}

ColumnPtr Evaluator::compute(const Batch& batch, Failures& failures) {
  Failures raised;
  ColumnPtr values = root_->run(batch, raised);
  if (raised.empty()) return values;

  auto result = make_column(values->storage(), 0);
  result->append(*values, batch.size());
  std::ranges::stable_sort(raised, {}, &Failure::row);
  RowId previous = kNoRow;
  for (Failure& failure : raised) {
    if (std::exchange(previous, failure.row) == failure.row) continue;
    result->set_null(failure.row);
    failures.push_back(std::move(failure));
  }
  return result;
}

void Evaluator::persist(Archive& archive) {
  if (memo_) memo_->persist(archive);
}

}  // namespace dsms::engine
