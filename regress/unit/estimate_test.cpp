// Load shedding and the memory-limited modes, with a throttle that follows a script and not the clock.
#include "plan/estimate.hpp"

#include <random>

#include "engine/aggregate/estimates.hpp"
#include "engine/aggregate/functions.hpp"
#include "engine/expression/arithmetic.hpp"
#include "query_harness.hpp"

namespace dsms::test {
namespace {

using engine::kSecond;

struct ScriptedThrottle : engine::Throttle {
  int32_t scale() override { return next_scale; }
  double memory_pressure() override { return pressure; }
  void report(Loss /*loss*/, Time /*from*/, Time /*to*/, int64_t rows) override { lost += rows; }

  int32_t next_scale = 1;
  double pressure = 0;
  int64_t lost = 0;
};

// Gives the keys, the count and its bound, and the sum of v and its bound.
plan::Query totals_query(const engine::WindowSpec& window, bool by_key) {
  QueryBuilder builder;
  const plan::NodePtr rows = QueryBuilder::window(builder.stream(1), window);
  const engine::ExprPtr v = column(rows, 2);
  const plan::NodePtr groups =
      builder.aggregate(rows, by_key ? plan::Exprs{column(rows, 1)} : plan::Exprs{},
                        {{engine::count_function(), nullptr},
                         deviation_call(cast_expr(engine::integer_expr(1), engine::double_type(), "")),
                         {engine::integer_sum_function(engine::bigint_type()), v},
                         deviation_call(cast_expr(v, engine::double_type(), ""))});
  plan::Exprs values = plan::columns_for(groups->fields);
  values.end()[-3] = cast_expr(count_bound_expr(values.end()[-3]), engine::bigint_type(), "");
  values.back() = cast_expr(sum_bound_expr(values.back()), engine::bigint_type(), "");
  return builder.query(builder.rstream(builder.compute(groups, values)));
}

// Counts the pairs of rows with the same key.
plan::Query pairs_query(const engine::WindowSpec& window) {
  QueryBuilder builder;
  const plan::NodePtr left = QueryBuilder::window(builder.stream(1), window);
  const plan::NodePtr right = QueryBuilder::window(builder.stream(1), window);
  const plan::NodePtr pairs =
      builder.join({plan::JoinKind::kInner, engine::make_expr(engine::Op::kEqual, {column(left, 1), column(right, 1)})},
                   left, right);
  return builder.query(builder.rstream(builder.aggregate(pairs, {}, {{engine::count_function(), nullptr}})));
}

// For each second, rows whose keys are skewed, and drift.
std::vector<Rows> skewed_seconds(int seconds, int rows, uint64_t keys) {
  std::mt19937_64 random(3);
  std::vector<Rows> all(seconds);
  for (int second = 0; second < seconds; ++second) {
    for (int row = 0; row < rows; ++row) {
      const auto key = static_cast<int64_t>(second + random() % (row % 4 == 0 ? 1 + random() % keys % 400 : keys));
      all[second].push_back({second * kSecond, key, static_cast<int64_t>(40 + random() % 1400), std::nullopt});
    }
  }
  return all;
}

// Calls `before(second)` ahead of each second's rows.
History run_estimating(
    const plan::Query& query, const plan::Allowance& allowance, const std::vector<Rows>& seconds,
    bool restarting = false, const std::function<void(int)>& before = [](int) {}) {
  Runner runner(optimise(with_estimates(query, allowance)));
  for (int second = 0; second < std::ssize(seconds) + 8; ++second) {
    before(second);
    if (second < std::ssize(seconds)) runner.send(0, seconds[second]);
    runner.dataflow().feed(0).advance((second + 1) * kSecond);
    runner.catch_up(restarting);
  }
  return runner.outcome.history;
}

auto sampling_by(const std::vector<int>& columns) {
  return [columns](const plan::Source&) { return std::optional(columns); };
}

TEST(Shedding, BoundsHoldAndEstimatesHaveNoBiasWhileTheRateChanges) {
  constexpr int kSeeds = 200;
  constexpr std::array kScales = {1, 6, 3, 8, 2};
  const std::vector<Rows> seconds = skewed_seconds(kScales.size(), 250, 2000);
  const plan::Query query = totals_query(range_spec(5), false);
  const Row truth = run_estimating(query, {}, seconds).at(4 * kSecond).begin()->first;
  for (const std::vector<int>& keys : {std::vector<int>{}, {1}}) {
    std::array<int, 2> covered{};
    std::array<double, 2> bias{};
    for (uint64_t seed = 0; seed < kSeeds; ++seed) {
      const auto throttle = std::make_shared<ScriptedThrottle>();
      const plan::Allowance allowance{.sheds = true, .keys_of = sampling_by(keys), .seed = seed, .throttle = throttle};
      const auto set_scale = [&](int second) { throttle->next_scale = kScales[second % kScales.size()]; };
      const Row got = run_estimating(query, allowance, seconds, false, set_scale).at(4 * kSecond).begin()->first;
      for (size_t i = 0; i < 2; ++i) {
        covered[i] += std::abs(*got[2 * i] - *truth[2 * i]) <= *got[2 * i + 1] ? 1 : 0;
        bias[i] += (static_cast<double>(*got[2 * i]) / static_cast<double>(*truth[2 * i]) - 1) / kSeeds;
      }
    }
    for (size_t i = 0; i < 2; ++i) {
      EXPECT_GE(covered[i], 0.93 * kSeeds);
      EXPECT_NEAR(bias[i], 0, 0.015);
    }
  }
}

// For each second, rows of which about 81%, 15%, 3% and 1% have the keys 0 to 3.
std::vector<Rows> uneven_seconds(int seconds, int rows) {
  std::mt19937_64 random(5);
  std::vector<Rows> all(seconds);
  for (int second = 0; second < seconds; ++second) {
    for (int row = 0; row < rows; ++row) {
      const uint64_t place = random() % 100;
      const int64_t key = std::ranges::count_if(std::array{19U, 4U, 1U}, [&](uint64_t end) { return place < end; });
      all[second].push_back({second * kSecond, key, static_cast<int64_t>(40 + random() % 1400), std::nullopt});
    }
  }
  return all;
}

// The rows of totals_query by key, for a window that has all the seconds.
std::map<Value, Row> group_totals(
    const plan::Allowance& allowance, const std::vector<Rows>& seconds, bool restarting = false,
    const std::function<void(int)>& before = [](int) {}) {
  const int length = static_cast<int>(seconds.size());
  const History history =
      run_estimating(totals_query(range_spec(length), true), allowance, seconds, restarting, before);
  std::map<Value, Row> groups;
  for (const auto& [row, weight] : history.at((length - 1) * kSecond)) groups[row[0]] = row;
  return groups;
}

TEST(Shedding, GroupsAtTheirOwnRatesHaveNoBiasAndBoundsThatHold) {
  constexpr int kSeeds = 100;
  constexpr std::array kScales = {6, 12, 4};
  const std::vector<Rows> seconds = uneven_seconds(kScales.size(), 1000);
  const std::map<Value, Row> truth = group_totals({}, seconds);
  std::map<Value, double> bias;
  int sampled = 0;
  int covered = 0;
  for (uint64_t seed = 0; seed < kSeeds; ++seed) {
    const auto throttle = std::make_shared<ScriptedThrottle>();
    const plan::Allowance allowance{.sheds = true, .keys_of = sampling_by({}), .seed = seed, .throttle = throttle};
    const auto set_scale = [&](int second) { throttle->next_scale = kScales[second % kScales.size()]; };
    const std::map<Value, Row> groups = group_totals(allowance, seconds, false, set_scale);
    EXPECT_NEAR(3000 - throttle->lost, 1000 / 6.0 + 1000 / 12.0 + 1000 / 4.0, 110);
    ASSERT_EQ(groups.at(3), truth.at(3));
    if (seed == 0) {
      EXPECT_EQ(group_totals(allowance, seconds, true, set_scale), groups);
    }
    for (const int64_t key : {0, 1}) {
      const Row& got = groups.at(key);
      const int64_t sum = *truth.at(key)[3];
      ++sampled;
      covered += std::abs(*got[3] - sum) <= *got[4] ? 1 : 0;
      bias[key] += (static_cast<double>(*got[3]) / static_cast<double>(sum) - 1) / kSeeds;
    }
  }
  EXPECT_GE(covered, 0.93 * sampled);
  for (const auto& [key, mean] : bias) EXPECT_NEAR(mean, 0, 0.025);
}

TEST(Shedding, AGroupThatFloodsTheStreamLosesItsFavour) {
  std::vector<Rows> seconds = uneven_seconds(3, 4000);
  for (Row& row : seconds[2]) row[1] = 3;
  const auto throttle = std::make_shared<ScriptedThrottle>();
  throttle->next_scale = 16;
  group_totals({.sheds = true, .keys_of = sampling_by({}), .throttle = throttle}, seconds);
  EXPECT_LT(12000 - throttle->lost, 1.3 * 12000 / 16);
}

TEST(Shedding, AllGroupsHaveOneRateByKeyAndAtTheHighestScale) {
  const std::vector<Rows> seconds = uneven_seconds(2, 4000);
  for (const auto& [keys, scale] : {std::pair{std::vector{2}, 8}, {{}, engine::kHighestScale}}) {
    const auto throttle = std::make_shared<ScriptedThrottle>();
    throttle->next_scale = scale;
    int64_t rows = 0;
    for (const auto& [key, row] :
         group_totals({.sheds = true, .keys_of = sampling_by(keys), .throttle = throttle}, seconds))
      rows += *row[1];
    EXPECT_EQ(rows, scale * (8000 - throttle->lost));
  }
}

const std::vector<engine::WindowSpec> kLimitedWindows = {range_spec(4), range_spec(4, 2), range_spec(3, 2),
                                                         range_spec(1, 3), range_spec(0)};

TEST(MemoryLimit, NothingChangesBelowIt) {
  const std::vector<Rows> seconds = skewed_seconds(6, 60, 40);
  const auto throttle = std::make_shared<ScriptedThrottle>();
  for (const engine::WindowSpec& window : kLimitedWindows) {
    const plan::Query query = totals_query(window, true);
    const History exact = run_estimating(query, {}, seconds);
    EXPECT_EQ(run_estimating(query, {.drops_groups = true, .throttle = throttle}, seconds, true), exact);
    EXPECT_EQ(run_estimating(query, {.samples_windows = true, .keys_of = sampling_by({}), .throttle = throttle},
                             seconds, true),
              exact);
  }
  EXPECT_EQ(throttle->lost, 0);
}

TEST(MemoryLimit, NoGroupHasLostMoreThanItSays) {
  const std::vector<Rows> seconds = skewed_seconds(7, 1500, 3000);
  for (const engine::WindowSpec& window : kLimitedWindows) {
    const plan::Query query = totals_query(window, true);
    const auto throttle = std::make_shared<ScriptedThrottle>();
    throttle->pressure = 1;
    const History kept = run_estimating(query, {.drops_groups = true, .throttle = throttle}, seconds);
    EXPECT_EQ(run_estimating(query, {.drops_groups = true, .throttle = throttle}, seconds, true), kept);
    EXPECT_GT(throttle->lost, 0);
    for (const auto& [instant, groups] : run_estimating(query, {}, seconds)) {
      std::map<Value, Row> found;
      if (kept.contains(instant)) {
        for (const auto& [row, weight] : kept.at(instant)) found[row[0]] = row;
      }
      for (const auto& [exact, weight] : groups) {
        const auto group = found.extract(exact[0]);
        ASSERT_TRUE(group || exact[1] < 30) << window.text;
        if (!group) continue;
        const Row& row = group.mapped();
        ASSERT_TRUE(row[1] <= exact[1] && exact[1] <= *row[1] + *row[2]) << window.text;
        ASSERT_TRUE(!row[4] || row == exact) << window.text;
      }
      EXPECT_TRUE(found.empty());
    }
  }
}

TEST(MemoryLimit, ASampledWindowGivesEstimatesWithinTheirBounds) {
  const std::vector<Rows> seconds = skewed_seconds(4, 1200, 3000);
  int results = 0;
  int covered = 0;
  uint64_t seed = 0;
  for (const engine::WindowSpec& window : kLimitedWindows) {
    const plan::Query query = totals_query(window, false);
    const History exact = run_estimating(query, {}, seconds);
    for (int trial = 0; trial < 30; ++trial) {
      const auto throttle = std::make_shared<ScriptedThrottle>();
      throttle->pressure = 1;
      const plan::Allowance allowance{
          .samples_windows = true, .keys_of = sampling_by({}), .seed = ++seed, .throttle = throttle};
      for (const auto& [instant, rows] : run_estimating(query, allowance, seconds, trial == 0)) {
        const Row& got = rows.begin()->first;
        const Row& truth = exact.at(instant).begin()->first;
        if (got[3] == 0) {
          ASSERT_EQ(got, truth);
        } else if (instant <= 4 * kSecond) {
          ++results;
          covered += std::abs(*got[2] - *truth[2]) <= *got[3] ? 1 : 0;
        }
      }
    }
  }
  EXPECT_GT(results, 150);
  EXPECT_GE(covered, 0.93 * results);
}

// As the worker's, for a limit on the whole dataflow.
struct LimitThrottle final : ScriptedThrottle {
  static constexpr size_t kLimit = 3 << 20;

  double memory_pressure() override {
    double bytes = 0;
    for (const engine::OperatorStatistics& one : dataflow->statistics()) bytes += static_cast<double>(one.memory_bytes);
    return bytes / (kLimit / 3.0);
  }

  const engine::Dataflow* dataflow = nullptr;
};

TEST(MemoryLimit, AQueryGoesOnWhereAnExactOneFails) {
  std::vector<Batch> batches;
  for (const Rows& rows : skewed_seconds(8, 16000, 1000000)) batches.push_back(batch_of(rows, source_types()));
  const auto throttle = std::make_shared<LimitThrottle>();
  const auto run = [&](const plan::Query& query, const plan::Allowance& allowance) {
    Runner runner(optimise(with_estimates(query, allowance)));
    throttle->dataflow = &runner.dataflow();
    runner.dataflow().memory().set_limit(LimitThrottle::kLimit);
    const std::vector<int>& columns = runner.inputs()[0].columns;
    for (int second = 0; second < std::ssize(batches); ++second) {
      runner.dataflow().feed(0).push(batches[second].project({columns.begin(), columns.end()}));
      runner.dataflow().feed(0).advance((second + 1) * kSecond);
      runner.catch_up();
    }
  };
  for (const engine::WindowSpec& window : {range_spec(7), range_spec(8, 8), range_spec(0)}) {
    const plan::Query query = totals_query(window, true);
    EXPECT_THROW(run(query, {}), engine::MemoryLimitExceeded);
    EXPECT_NO_THROW(run(query, {.drops_groups = true, .throttle = throttle})) << window.text;
    EXPECT_THROW(run(pairs_query(window), {}), engine::MemoryLimitExceeded);
    EXPECT_NO_THROW(
        run(pairs_query(window), {.samples_windows = true, .keys_of = sampling_by({1}), .throttle = throttle}))
        << window.text;
  }
}

}  // namespace
}  // namespace dsms::test
