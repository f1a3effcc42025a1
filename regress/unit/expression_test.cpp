#include <gtest/gtest.h>

#include <map>
#include <optional>

#include "engine/data/archive.hpp"
#include "engine/expression/arithmetic.hpp"
#include "engine/expression/comparison.hpp"
#include "engine/expression/evaluator.hpp"

namespace dsms::engine {
namespace {

template <typename T>
using Values = std::vector<std::optional<T>>;
using Errors = std::map<RowId, std::string>;
constexpr auto kNull = std::nullopt;

template <typename T>
ColumnPtr column_of(Storage storage, const Values<T>& values) {
  auto column = make_column(storage, values.size());
  for (size_t row = 0; row < values.size(); ++row) values[row] ? column->set(row, *values[row]) : column->set_null(row);
  return column;
}

// Two columns of one type.
template <typename T>
class Pairs {
 public:
  Pairs(const Type& type, const Values<T>& lefts, const Values<T>& rights)
      : fields_{{7, "a", type}, {3, "b", type}}, batch_(lefts.size()) {
    batch_.add(column_of(type.storage, lefts));
    batch_.add(column_of(type.storage, rights));
  }

  static Pairs all(const Type& type, const Values<T>& values) {
    Values<T> lefts;
    Values<T> rights;
    for (const auto& left : values) {
      lefts.insert(lefts.end(), values.size(), left);
      rights.insert(rights.end(), values.begin(), values.end());
    }
    return {type, lefts, rights};
  }

  ExprPtr a() const { return column_expr(fields_[0]); }
  ExprPtr b() const { return column_expr(fields_[1]); }
  ExprPtr apply(Arithmetic operation) const { return arithmetic_expr(operation, fields_[0].type, {a(), b()}); }

  template <typename Result = T>
  Values<Result> evaluate(const ExprPtr& expr, const Errors& expected = {}) const {
    Failures failures;
    const ColumnPtr column = Evaluator(expr, fields_, false).evaluate(batch_, failures);
    Errors errors;
    for (const Failure& failure : failures) EXPECT_TRUE(errors.emplace(failure.row, failure.message).second);
    EXPECT_EQ(errors, expected);
    Values<Result> values;
    for (size_t row = 0; row < batch_.size(); ++row) {
      const Result value = column->values<Result>()[row];
      EXPECT_TRUE(!column->is_null(row) || value == Result{});
      values.push_back(column->is_null(row) ? kNull : std::optional(value));
    }
    return values;
  }

 private:
  Fields fields_;
  Batch batch_;
};

template <typename T>
void check_against_wide_integers(const Type& type, const std::string& overflow) {
  using Wide = __int128;
  using Limits = std::numeric_limits<T>;
  const Values<T> edges = {
      0, 1, -1, 2, -7, 46341, Limits::max(), Limits::max() - 1, Limits::min(), Limits::min() + 1, kNull};
  const auto pairs = Pairs<T>::all(type, edges);
  const std::map<Arithmetic, std::function<Wide(Wide, Wide)>> operations = {{Arithmetic::kAdd, std::plus()},
                                                                            {Arithmetic::kSubtract, std::minus()},
                                                                            {Arithmetic::kMultiply, std::multiplies()},
                                                                            {Arithmetic::kDivide, std::divides()},
                                                                            {Arithmetic::kModulo, std::modulus()},
                                                                            {Arithmetic::kBitXor, std::bit_xor()}};
  for (const auto& [operation, exact] : operations) {
    Values<T> expected(edges.size() * edges.size());
    Errors errors;
    for (RowId row = 0; row < expected.size(); ++row) {
      const auto& left = edges[row / edges.size()];
      const auto& right = edges[row % edges.size()];
      if (!left || !right) continue;
      if (*right == 0 && (operation == Arithmetic::kDivide || operation == Arithmetic::kModulo)) {
        errors[row] = "division by zero";
      } else if (const Wide result = exact(*left, *right); result != static_cast<T>(result)) {
        errors[row] = overflow;
      } else {
        expected[row] = static_cast<T>(result);
      }
    }
    EXPECT_EQ(pairs.evaluate(pairs.apply(operation), errors), expected);
  }
}

TEST(Kernels, IntegersAreExactOrFail) {
  check_against_wide_integers<int32_t>(integer_type(), "integer out of range");
  check_against_wide_integers<int64_t>(bigint_type(), "bigint out of range");
}

TEST(Kernels, FloatsFailOnlyWhereFiniteValuesLeaveTheRange) {
  const Pairs<double> pairs({Storage::kFloat64}, {1e308, 1e-308, INFINITY, 1, 1}, {1e-10, 1e300, 2, INFINITY, 0});
  const Errors errors = {
      {0, "value out of range: overflow"}, {1, "value out of range: underflow"}, {4, "division by zero"}};
  EXPECT_EQ(pairs.evaluate(pairs.apply(Arithmetic::kDivide), errors),
            (Values<double>{kNull, kNull, INFINITY, 0, kNull}));
}

TEST(Kernels, NanEqualsItselfAndIsGreatest) {
  const Pairs<double> pairs({Storage::kFloat64}, {NAN, NAN, -0.0, kNull}, {NAN, INFINITY, 0.0, 1});
  EXPECT_EQ(pairs.evaluate<Bool>(make_expr(Op::kEqual, {pairs.a(), pairs.b()})), (Values<Bool>{1, 0, 1, kNull}));
  EXPECT_EQ(pairs.evaluate<Bool>(comparison_expr(Comparison::kGreater, pairs.a(), pairs.b())),
            (Values<Bool>{0, 1, 0, kNull}));
}

TEST(Kernels, CastsRoundHalvesToEven) {
  const Values<double> values = {0.5, 1.5, -2147483648.5, 2147483647.5, NAN};
  const Pairs<double> pairs({Storage::kFloat64}, values, values);
  const Errors errors = {{3, "integer out of range"}, {4, "integer out of range"}};
  EXPECT_EQ(pairs.evaluate<int32_t>(cast_expr(pairs.a(), integer_type(), ""), errors),
            (Values<int32_t>{0, 2, INT32_MIN, kNull, kNull}));
}

TEST(Kernels, ANullInAListMakesMissesUnknown) {
  const Pairs<int64_t> pairs(bigint_type(), {0, 5, kNull}, {0, 0, 0});
  const auto among = [&](const Values<int64_t>& members) {
    return pairs.evaluate<Bool>(membership_expr(pairs.a(), column_of(Storage::kInt64, members), ""));
  };
  EXPECT_EQ(among({5, 6}), (Values<Bool>{0, 1, kNull}));
  EXPECT_EQ(among({5, kNull}), (Values<Bool>{kNull, 1, kNull}));
}

TEST(Evaluator, LogicHasThreeValues) {
  const auto pairs = Pairs<Bool>::all(boolean_type(), {0, 1, kNull});
  const auto table = [&](Op op) { return pairs.evaluate(make_expr(op, {pairs.a(), pairs.b()})); };
  EXPECT_EQ(table(Op::kAnd), (Values<Bool>{0, 0, 0, 0, 1, kNull, 0, kNull, kNull}));
  EXPECT_EQ(table(Op::kOr), (Values<Bool>{0, 1, kNull, 1, 1, 1, kNull, 1, kNull}));
  EXPECT_EQ(table(Op::kNotDistinct), (Values<Bool>{1, 0, 0, 0, 1, 0, 0, 0, 1}));
  EXPECT_EQ(table(Op::kCoalesce), (Values<Bool>{0, 0, 0, 1, 1, 1, 0, 1, kNull}));
}

TEST(Evaluator, GuardsKeepRowsFromFailing) {
  const Pairs<int64_t> pairs(bigint_type(), {6, 6, kNull, INT64_MIN}, {0, 3, 0, -1});
  const ExprPtr by_zero = make_expr(Op::kEqual, {pairs.b(), bigint_expr(0)});
  const ExprPtr ratio = pairs.apply(Arithmetic::kDivide);
  const ExprPtr is_two = make_expr(Op::kEqual, {ratio, bigint_expr(2)});
  const Errors errors = {{3, "bigint out of range"}};
  EXPECT_EQ(pairs.evaluate(make_expr(Op::kCase, {by_zero, bigint_expr(9), ratio}), errors),
            (Values<int64_t>{9, 2, 9, kNull}));
  EXPECT_EQ(pairs.evaluate<Bool>(make_expr(Op::kOr, {by_zero, is_two, is_two}), errors),
            (Values<Bool>{1, 1, 1, kNull}));
  EXPECT_EQ(pairs.evaluate(make_expr(Op::kCoalesce, {pairs.a(), ratio})), (Values<int64_t>{6, 6, kNull, INT64_MIN}));
}

// Numbers its calls, and fails the second.
class Ticket final : public Function {
 public:
  Ticket() : Function({"ticket($1, '$1')", true, false}) {}

  ColumnPtr apply(const Batch& arguments, Failures& failures) const override {
    auto result = make_column(Storage::kInt64, arguments.size());
    for (RowId row = 0; row < arguments.size(); ++row) {
      result->set(row, ++calls_);
      if (calls_ == 2) failures.push_back({row, "P0001", "second"});
    }
    return result;
  }

 private:
  mutable int64_t calls_ = 0;
};

TEST(Evaluator, RowsLeaveWithTheOutcomeThatTheyCameWith) {
  const Fields fields = {{1, "a", bigint_type()}};
  const ExprPtr expr = call_expr(Op::kForeign, std::make_shared<Ticket>(), bigint_type(), {column_expr(fields[0])});
  Evaluator evaluator(expr, fields, true);
  const auto outcome = [&](int64_t key, Weight weight) {
    Batch batch(1);
    batch.add(filled_column(Storage::kInt64, 1, key));
    batch.set_weights({&weight, 1});
    Failures failures;
    const ColumnPtr result = evaluator.evaluate(batch, failures);
    return failures.empty() ? std::to_string(*result->values<int64_t>()) : failures[0].message;
  };
  EXPECT_EQ(outcome(10, 2), "1");
  EXPECT_EQ(outcome(20, 1), "second");

  std::string saved;
  Archive output(&saved);
  evaluator.persist(output);
  evaluator = Evaluator(expr, fields, true);
  Archive input(saved);
  evaluator.persist(input);

  EXPECT_EQ(outcome(20, -1), "second");
  EXPECT_EQ(outcome(10, -1), "1");
  EXPECT_EQ(outcome(10, -1), "1");
  EXPECT_EQ(outcome(10, 1), "3");
}

TEST(Expr, SubstitutionReachesIntoForeignCalls) {
  const ExprPtr a = column_expr({1, "a", bigint_type()});
  const ExprPtr call = call_expr(Op::kForeign, std::make_shared<Ticket>(), bigint_type(), {a});
  ExprPtr half =
      arithmetic_expr(Arithmetic::kDivide, bigint_type(), {column_expr({2, "b", bigint_type()}), bigint_expr(2)});
  const ExprPtr moved = substitute(call, [&](ColumnId) { return half; });
  EXPECT_EQ(to_text(moved), "postgres[ticket((b / 2), '$1')]");
  EXPECT_EQ(columns_of(moved), std::set<ColumnId>{2});
  EXPECT_FALSE(same_expr(moved, call));
  EXPECT_TRUE(same_expr(moved, substitute(call, [&](ColumnId) { return half; })));
  EXPECT_FALSE(can_fail(half));
  EXPECT_FALSE(is_repeatable(moved));
}

}  // namespace
}  // namespace dsms::engine
