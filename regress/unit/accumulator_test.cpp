#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "engine/aggregate/functions.hpp"
#include "engine/data/archive.hpp"
#include "engine/expression/numeric.hpp"

namespace dsms::engine {
namespace {

const Type kFloat = {Storage::kFloat64};
const Type kNumeric = {Storage::kBytes};
constexpr RowId kGroups = 3;

// Every test value is a small integer, whatever type it is stored as.
using Value = std::optional<int64_t>;
using Integers = std::vector<int64_t>;

struct Row {
  RowId group;
  Value value;
  Weight weight;
};

ColumnPtr encode(Storage storage, const std::vector<Row>& rows) {
  auto column = make_column(storage, rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    visit(storage, [&]<typename T>(T) {
      if (!rows[i].value) {
        column->set_null(i);
      } else if constexpr (std::is_arithmetic_v<T>) {
        column->set(i, static_cast<T>(*rows[i].value));
      } else {
        column->set<Bytes>(i, numeric_of(*rows[i].value));
      }
    });
  }
  return column;
}

void feed(Accumulator& accumulator, Storage storage, const std::vector<Row>& rows) {
  Selection groups;
  std::vector<Weight> weights;
  for (const Row& row : rows) {
    groups.push_back(row.group);
    weights.push_back(row.weight);
  }
  const bool plain = std::ranges::all_of(weights, [](Weight weight) { return weight == 1; });
  accumulator.add(groups, encode(storage, rows).get(), plain ? nullptr : weights.data());
}

ColumnPtr results(Accumulator& accumulator) {
  Failures failures;
  ColumnPtr column = accumulator.result(row_range(0, kGroups), failures);
  EXPECT_TRUE(failures.empty());
  return column;
}

std::unique_ptr<Accumulator> start(const AggregateCall& call, bool retracts) {
  auto accumulator = make_accumulator(call, retracts);
  accumulator->grow(kGroups);
  return accumulator;
}

struct Case {
  AggregateFunctionPtr function;
  Type input;
  std::function<int64_t(const Integers&)> answer;
};

int64_t total(const Integers& values) { return std::accumulate(values.begin(), values.end(), int64_t{0}); }

int64_t pairwise_spread(const Integers& values) {
  int64_t sum = 0;
  for (const int64_t left : values) {
    for (const int64_t right : values) sum += (left - right) * (left - right);
  }
  return sum / 2;
}

template <typename Operation>
int64_t folded(const Integers& values) {
  return std::accumulate(values.begin(), values.end(), values[0], Operation());
}

std::vector<Case> cases() {
  return {
      {count_function(), kFloat, std::ranges::ssize},
      {integer_sum_function(bigint_type()), integer_type(), total},
      {integer_sum_function(kNumeric), bigint_type(), total},
      {exact_sum_function(kNumeric), kNumeric, total},
      {exact_sum_function(kFloat), kFloat, total},
      {spread_function(kNumeric), kNumeric, pairwise_spread},
      {extreme_function("min", kFloat, Extreme::kLeast), kFloat, std::ranges::min},
      {extreme_function("max", integer_type(), Extreme::kGreatest), integer_type(), std::ranges::max},
      {bit_and_function(integer_type()), integer_type(), folded<std::bit_and<>>},
      {bit_or_function(bigint_type()), bigint_type(), folded<std::bit_or<>>},
  };
}

ColumnPtr brute_force(const Case& test, const std::vector<Row>& rows, bool distinct) {
  std::vector<Row> answers;
  for (RowId group = 0; group < kGroups; ++group) {
    Integers values;
    for (const Row& row : rows) {
      if (row.group != group || !row.value || (distinct && std::ranges::count(values, *row.value) > 0)) continue;
      values.insert(values.end(), distinct ? 1 : row.weight, *row.value);
    }
    const bool is_null = values.empty() && test.function->to_text("") != "count(*)";
    answers.push_back({group, is_null ? Value() : test.answer(values), 1});
  }
  return encode(test.function->result_type().storage, answers);
}

std::vector<Row> random_rows(std::mt19937& random) {
  std::vector<Row> rows(random() % 6);
  for (Row& row : rows) {
    const int64_t value = (static_cast<int64_t>(random() % 9) - 3) * 3333;
    row = {static_cast<RowId>(random() % kGroups), random() % 5 == 0 ? Value() : value, random() % 4 == 0 ? 3 : 1};
  }
  return rows;
}

void check_changes(const Case& test, bool retracts, bool distinct) {
  std::mt19937 random(1);
  const AggregateCall call = {test.function, null_expr(test.input), distinct};
  auto accumulator = start(call, retracts);
  std::vector<Row> present;
  for (int step = 0; step < 100; ++step) {
    std::vector<Row> change = random_rows(random);
    present.insert(present.end(), change.begin(), change.end());
    std::ranges::shuffle(present, random);
    for (size_t left = random() % 8; retracts && left > 0 && !present.empty(); --left, present.pop_back()) {
      change.push_back({present.back().group, present.back().value, -present.back().weight});
    }
    std::ranges::shuffle(change, random);
    feed(*accumulator, test.input.storage, change);

    if (step % 7 == 6) {
      const RowId group = random() % kGroups;
      accumulator->reset({&group, 1});
      std::erase_if(present, [&](const Row& row) { return row.group == group; });
    }
    if (step % 5 == 0) {
      std::string saved;
      Archive output(&saved);
      accumulator->persist(output);
      accumulator = make_accumulator(call, retracts);
      Archive input(saved);
      accumulator->persist(input);
    }
    ASSERT_TRUE(same_values(*results(*accumulator), *brute_force(test, present, distinct)))
        << test.function->to_text("x") << " at step " << step << ", retracts " << retracts << ", distinct " << distinct;
  }
}

TEST(Accumulators, AgreeWithBruteForce) {
  for (const Case& test : cases()) {
    for (const bool retracts : {false, true}) {
      for (const bool distinct : {false, true}) check_changes(test, retracts, distinct);
    }
  }
}

TEST(Accumulators, PartsCombineAtTwoLevelsWithWeights) {
  std::mt19937 random(2);
  const Selection groups = row_range(0, kGroups);
  for (const Case& test : cases()) {
    const auto [partial, combine] = test.function->split().value();
    const auto [middle, last] = combine->split().value();
    const auto whole = start({last, nullptr}, true);
    std::vector<Row> present;
    for (const Weight times : {1, 0, 2, 0, 5}) {
      const std::vector<Row> rows = random_rows(random);
      const auto part = start({partial, nullptr}, false);
      feed(*part, test.input.storage, rows);
      const auto merged = start({middle, nullptr}, false);
      merged->add(groups, results(*part).get(), nullptr);
      for (const Weight weight : {times + 1, Weight{-1}}) {
        whole->add(groups, results(*merged).get(), std::vector<Weight>(kGroups, weight).data());
      }
      for (Weight copy = 0; copy < times; ++copy) present.insert(present.end(), rows.begin(), rows.end());
      EXPECT_TRUE(same_values(*results(*whole), *brute_force(test, present, false))) << test.function->to_text("x");
    }
  }
}

// Adds one value to the first group, and gives that group's result.
template <typename T>
ColumnPtr after(Accumulator& accumulator, Storage storage, T value, Weight weight) {
  accumulator.add(row_range(0, 1), filled_column(storage, 1, value).get(), &weight);
  return results(accumulator);
}

TEST(Accumulators, FloatSumsDoNotDrift) {
  const auto sum = start({exact_sum_function(kFloat), nullptr}, true);
  const auto add = [&](double value, Weight weight) {
    return *after(*sum, kFloat.storage, value, weight)->values<double>();
  };
  EXPECT_EQ(add(1e20, 1), 1e20);
  EXPECT_EQ(add(1, 2), 1e20);
  EXPECT_EQ(add(1e20, -1), 2);
  EXPECT_EQ(add(INFINITY, 1), INFINITY);
  EXPECT_TRUE(std::isnan(add(-INFINITY, 1)));
  EXPECT_EQ(add(INFINITY, -1), -INFINITY);
  EXPECT_EQ(add(-INFINITY, -1), 2);
  // Half way between two values, and then just past it.
  EXPECT_EQ(add(0x1p-52, 1), 2);
  EXPECT_EQ(add(0x1p-1074, 1), 2 + 0x1p-51);
  add(0x1p-52, -1);
  EXPECT_EQ(add(-2, 1), 0x1p-1074);
}

TEST(Accumulators, FloatSpreadsSufferNoCancellation) {
  const auto spread = start({spread_function(kFloat), nullptr}, true);
  after(*spread, kFloat.storage, 1e15 + 1, 1);
  EXPECT_EQ(*after(*spread, kFloat.storage, 1e15 + 3, 1)->values<double>(), 2);
}

TEST(Accumulators, NumericSumsShowTheScaleOfTheRowsThatRemain) {
  Decimal one;
  one.add(0, 1);
  const auto sum = start({exact_sum_function(kNumeric), nullptr}, true);
  const auto scale_after = [&](int scale, Weight weight) {
    const ColumnPtr result = after<Bytes>(*sum, kNumeric.storage, numeric_of(one, scale).value(), weight);
    Decimal value;
    return add_numeric(*result->values<Bytes>(), 1, value).scale;
  };
  EXPECT_EQ(scale_after(1, 1), 1);
  EXPECT_EQ(scale_after(70, 1), 70);
  EXPECT_EQ(scale_after(70, -1), 1);
}

}  // namespace
}  // namespace dsms::engine
