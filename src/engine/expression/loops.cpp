#include "engine/expression/loops.hpp"

namespace dsms::engine {

namespace {

class KernelFunction final : public Function {
 public:
  KernelFunction(Kernel kernel, Traits traits) : Function(std::move(traits)), kernel_(kernel) {}

  ColumnPtr apply(const Batch& arguments, Failures& failures) const override { return kernel_(arguments, failures); }
  bool same(const Function& other) const override {
    return kernel_ == static_cast<const KernelFunction&>(other).kernel_;
  }

 private:
  Kernel kernel_;
};

template <typename T>
DSMS_VECTORISED void mask(size_t count, const Bool* __restrict masked, Bool* __restrict nulls,
                          T* __restrict values) noexcept {
  for (size_t row = 0; row < count; ++row) {
    nulls[row] |= masked[row];
    values[row] = masked[row] != 0 ? T{} : values[row];
  }
}

}  // namespace

Failure failure_of(Fault fault, size_t row) {
  const auto id = static_cast<RowId>(row);
  switch (fault) {
    case Fault::kDivisionByZero: return {id, "22012", "division by zero"};
    case Fault::kIntegerRange: return {id, "22003", "integer out of range"};
    case Fault::kBigintRange: return {id, "22003", "bigint out of range"};
    case Fault::kFloatOverflow: return {id, "22003", "value out of range: overflow"};
    case Fault::kFloatUnderflow: return {id, "22003", "value out of range: underflow"};
    case Fault::kTimestampRange: return {id, "22008", "timestamp out of range"};
    case Fault::kIntervalRange: return {id, "22008", "interval out of range"};
    case Fault::kInfiniteDifference: return {id, "22008", "cannot subtract infinite timestamps"};
    case Fault::kNone: break;
  }
  throw std::logic_error("a row failed without a fault");
}

void inherit_nulls(const Column& argument, Column& result) {
  if (argument.nulls() == nullptr) return;
  Bool* nulls = result.writable_nulls();
  visit(result.storage(), [&]<typename T>(T) { mask(result.size(), argument.nulls(), nulls, result.values<T>()); });
}

ExprPtr kernel_expr(Kernel kernel, Function::Traits traits, const Type& type, std::vector<ExprPtr> arguments) {
  return call_expr(Op::kKernel, std::make_shared<KernelFunction>(kernel, std::move(traits)), type,
                   std::move(arguments));
}

}  // namespace dsms::engine
