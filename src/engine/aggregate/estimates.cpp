#include "engine/aggregate/estimates.hpp"

#include "engine/aggregate/sketches.hpp"
#include "engine/expression/loops.hpp"
#include "engine/sketch/sketch.hpp"

namespace dsms::engine {

namespace {

constexpr uint32_t kDoubleOid = 701;

// Since it is not repeatable, no rewrite moves it before it is filled in.
class Unfilled final : public Function {
 public:
  explicit Unfilled(Placeholder which) : Function({kTexts[static_cast<size_t>(which)], false, false}), which(which) {}

  ColumnPtr apply(const Batch& arguments, Failures& /*failures*/) const override { return arguments.shared_column(0); }

  const Placeholder which;

 private:
  static constexpr std::array kTexts{"scale", "draw", "missed"};
};

ExprPtr placeholder_expr(Placeholder which) {
  const ExprPtr exact = exact_value(which);
  return call_expr(Op::kKernel, std::make_shared<Unfilled>(which), exact->type, {exact});
}

struct Reciprocal {
  double operator()(int32_t scale) const { return 1.0 / scale; }
};

// Of a value, its scale and its draw. NaN stands for an error that is not known, and a row that was sure to be kept
// has none.
ColumnPtr deviation_inputs(const Batch& arguments, Failures& /*failures*/) {
  auto inputs = make_column(Storage::kInt64, arguments.size());
  const Column& values = arguments.column(0);
  const Column& scales = arguments.column(1);
  const Column& draws = arguments.column(2);
  for (size_t row = 0; row < arguments.size(); ++row) {
    const int32_t scale = scales.values<int32_t>()[row];
    if (values.is_null(row) || scale == 1) {
      inputs->set_null(row);
    } else if (scales.is_null(row) || draws.is_null(row)) {
      inputs->set(row, Deviations::input_for(NAN, 1, 0));
    } else {
      inputs->set(row, Deviations::input_for(values.values<double>()[row], scale, draws.values<int64_t>()[row]));
    }
  }
  return inputs;
}

Deviations deviations_at(const Column& column, size_t row) {
  return column.is_null(row) ? Deviations() : Sketch::parse(column.values<Bytes>()[row]).as<Deviations>();
}

// `bound_of(row, missed)` gives NaN for none. The last argument is the rows missed.
template <typename Bound>
ColumnPtr bounds_by(const Batch& arguments, Bound bound_of) {
  auto bounds = make_column(Storage::kFloat64, arguments.size());
  const Column& missed = arguments.column(arguments.width() - 1);
  for (size_t row = 0; row < arguments.size(); ++row) {
    const double bound = missed.is_null(row) ? NAN : bound_of(row, missed.values<int64_t>()[row]);
    std::isfinite(bound) ? bounds->set(row, bound) : bounds->set_null(row);
  }
  return bounds;
}

ColumnPtr count_bounds(const Batch& arguments, Failures& /*failures*/) {
  return bounds_by(arguments, [&](size_t row, Weight missed) {
    return deviations_at(arguments.column(0), row).error() + static_cast<double>(missed);
  });
}

ColumnPtr sum_bounds(const Batch& arguments, Failures& /*failures*/) {
  return bounds_by(arguments, [&](size_t row, Weight missed) {
    return missed > 0 ? NAN : deviations_at(arguments.column(0), row).error();
  });
}

// To first order, the error of a mean is that of the sum of the values' distances from it, over their count.
ColumnPtr mean_bounds(const Batch& arguments, Failures& /*failures*/) {
  return bounds_by(arguments, [&](size_t row, Weight missed) {
    Deviations distances = deviations_at(arguments.column(0), row);
    distances.merge(deviations_at(arguments.column(1), row), -arguments.column(2).values<double>()[row]);
    return missed > 0 ? NAN : distances.error() / static_cast<double>(arguments.column(3).values<int64_t>()[row]);
  });
}

}  // namespace

ExprPtr exact_value(Placeholder placeholder) {
  return placeholder == Placeholder::kScale ? integer_expr(1) : bigint_expr(0);
}

bool has_placeholders(const ExprPtr& expr) {
  return expr && (dynamic_cast<const Unfilled*>(expr->function.get()) != nullptr ||
                  std::ranges::any_of(expr->arguments, has_placeholders));
}

ExprPtr fill_placeholders(const ExprPtr& expr, const std::function<ExprPtr(Placeholder)>& value_of) {
  if (const auto* unfilled = dynamic_cast<const Unfilled*>(expr->function.get())) return value_of(unfilled->which);
  Expr copy = *expr;
  for (ExprPtr& argument : copy.arguments) argument = fill_placeholders(argument, value_of);
  return copy.arguments == expr->arguments ? expr : std::make_shared<const Expr>(std::move(copy));
}

Type double_type() { return {Storage::kFloat64, {kDoubleOid}}; }

ExprPtr sampling_rate_expr() {
  return kernel_expr(unary<Reciprocal, int32_t>, {"(1 / $1)"}, double_type(), {placeholder_expr(Placeholder::kScale)});
}

AggregateCall deviation_call(const ExprPtr& value) {
  return {sketch_function("sampling_error", Sketch(Deviations()), Storage::kInt64),
          kernel_expr(deviation_inputs, {"deviation($1)"}, bigint_type(),
                      {value, placeholder_expr(Placeholder::kScale), placeholder_expr(Placeholder::kDraw)})};
}

ExprPtr count_bound_expr(const ExprPtr& of_count) {
  return kernel_expr(count_bounds, {"count_bound($1)"}, double_type(),
                     {of_count, placeholder_expr(Placeholder::kMissed)});
}

ExprPtr sum_bound_expr(const ExprPtr& of_sum) {
  return kernel_expr(sum_bounds, {"sum_bound($1)"}, double_type(), {of_sum, placeholder_expr(Placeholder::kMissed)});
}

ExprPtr mean_bound_expr(const ExprPtr& of_sum, const ExprPtr& of_count, const ExprPtr& mean, const ExprPtr& count) {
  return kernel_expr(mean_bounds, {"mean_bound($1, $2)"}, double_type(),
                     {of_sum, of_count, mean, count, placeholder_expr(Placeholder::kMissed)});
}

}  // namespace dsms::engine
