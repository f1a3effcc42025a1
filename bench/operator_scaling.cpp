// The CPU time that each native operator spends on a row, in a full window and in one ten times as long. Rows have
// many keys, or all the same one. Usage: operator_scaling [PART OF A NAME]
#include <fmt/core.h>

#include <ctime>
#include <random>

#include "engine/aggregate/functions.hpp"
#include "engine/expression/comparison.hpp"
#include "plan/plan.hpp"
#include "regress/unit/query_builder.hpp"

namespace dsms::test {
namespace {

using namespace plan;  // NOLINT(google-build-using-namespace)
using engine::Batch;
using engine::kSecond;
using engine::Op;
using engine::Time;

constexpr int kRowsPerSecond = 2000;
constexpr int kShortWindow = 10;  // seconds
constexpr int kTimedSeconds = 200;
constexpr int kKeys = 1000;
constexpr int kValues = 1000000;
constexpr int kTableRows = 256;

enum Column : uint8_t { kTime, kKey, kValue, kAddress };

class Discard final : public engine::RowsOnlyHost {
  void push(const Batch& /*rows*/) override {}
  void reject(Time /*instant*/, const Fields& /*fields*/, const Batch& /*row*/, const engine::Failure& failure,
              int64_t /*count*/) override {
    throw std::runtime_error(failure.message);
  }
};

// Makes rows of a source from `row_of(i)`, which gives the time, the key, the value and the address.
template <typename RowOf>
Batch make_rows(size_t count, const Input& input, RowOf row_of) {
  std::vector<std::shared_ptr<engine::Column>> columns;
  for (const engine::Type& type : source_types()) columns.push_back(make_column(type.storage, count));
  for (size_t row = 0; row < count; ++row) {
    std::apply(
        [&](auto... values) {
          size_t i = 0;
          (columns[i++]->set(row, values), ...);
        },
        row_of(static_cast<int32_t>(row)));
  }
  Batch rows(count);
  for (const int number : input.columns) rows.add(columns[number]);
  return rows;
}

engine::Inet address(int32_t host, uint8_t length) {
  return {{10, 0, static_cast<uint8_t>(host), static_cast<uint8_t>(host >> 8)}, 4, length};
}

double nanoseconds_per_row(const Plan& plan, int window, int keys) {
  Discard host;
  const auto dataflow = instantiate(plan, host);
  std::mt19937 random(1);  // NOLINT(cert-msc51-cpp, bugprone-random-generator-seed): runs must be comparable
  std::clock_t spent = 0;
  size_t count = 0;
  for (int second = 0; second < window + kTimedSeconds; ++second) {
    if (second == window) std::tie(spent, count) = std::pair(0, 0);
    for (size_t number = 0; number < plan.inputs.size(); ++number) {
      const Input& input = plan.inputs[number];
      if (input.source.kind == Source::Kind::kTable) {
        const auto row_of = [](int32_t i) { return std::tuple(Time{0}, i, i, address(i, 24)); };
        if (second == 0) dataflow->change_table(number, make_rows(kTableRows, input, row_of));
        continue;
      }
      const Batch rows = make_rows(kRowsPerSecond, input, [&](int32_t i) {
        const auto key = static_cast<int32_t>(random() % keys);
        return std::tuple(second * kSecond + i * kSecond / kRowsPerSecond, key,
                          static_cast<int32_t>(random() % kValues), address(key, 32));
      });
      spent -= std::clock();
      dataflow->feed(number).push(rows);
      dataflow->feed(number).advance((second + 1) * kSecond);
      while (dataflow->step()) {
      }
      spent += std::clock();
      count += rows.size();
    }
  }
  return 1e9 * static_cast<double>(spent) / CLOCKS_PER_SEC / static_cast<double>(count);
}

// Queries whose results change by about as much whatever the window's length.
class Queries : public QueryBuilder {
 public:
  explicit Queries(int seconds) : seconds_(seconds) {}

  std::vector<std::pair<std::string, NodePtr>> all() {
    return {{"range window", rows(0)},
            {"rows window", window(stream(0), counted(0))},
            {"partitioned rows", by_key(counted(seconds_))},
            {"session window", sessions()},
            {"sum", grouped(sum_, false)},
            {"max", grouped(max_, false)},
            {"count distinct", grouped(engine::count_function(), true)},
            {"grouping sets", rolled_up()},
            {"table join", on_key(JoinKind::kInner, table())},
            {"left join", on_key(JoinKind::kLeft, table())},
            {"semi join", on_key(JoinKind::kSemi, rows(1))},
            {"anti join", on_key(JoinKind::kAnti, rows(1))},
            {"single join", on_key(JoinKind::kSingle, table())},
            {"not in", not_in()},
            {"window join", on_time(false)},
            {"range join", on_time(true)},
            {"prefix join", on_prefix(false)},
            {"longest prefix", on_prefix(true)},
            {"except", combined(SetOperation{SetOperation::Kind::kExcept}, pairs(0), pairs(1))},
            {"intersect all", combined(SetOperation{SetOperation::Kind::kIntersect, true}, pairs(0), pairs(1))},
            {"top-k", top()},
            {"window functions", running_sum()},
            {"istream", stamp(ToStream{}, rows(0))}};
  }

 private:
  NodePtr rows(uint32_t number) { return window(stream(number), range_spec(seconds_)); }

  NodePtr pairs(uint32_t number) {
    const NodePtr input = rows(number);
    return compute(input, {column(input, kKey), column(input, kValue)});
  }

  NodePtr by_key(const engine::WindowSpec& spec) {
    const NodePtr input = stream(0);
    return window(input, spec, {input->fields[kKey].id});
  }

  engine::WindowSpec counted(int range) const {
    engine::WindowSpec spec = range_spec(range);
    spec.rows = seconds_ * kRowsPerSecond;
    return spec;
  }

  NodePtr sessions() {
    engine::WindowSpec spec;
    spec.session_gap = spec.session_max = seconds_ * kSecond;
    return by_key(spec);
  }

  NodePtr grouped(const engine::AggregateFunctionPtr& function, bool distinct) {
    const NodePtr input = rows(0);
    return aggregate(input, {column(input, kKey)}, {{function, column(input, kValue), distinct}});
  }

  NodePtr rolled_up() {
    const NodePtr input = rows(0);
    return grouping_sets(
        input, {{column(input, kKey), column(input, kAddress)}, {{sum_, column(input, kValue)}}, {{0, 1}, {0}, {}}});
  }

  static ExprPtr same_key(const NodePtr& left, const NodePtr& right) {
    return make_expr(Op::kEqual, {column(left, kKey), column(right, right->fields.size() - 3)});
  }

  NodePtr on_key(JoinKind kind, const NodePtr& right) {
    const NodePtr left = rows(0);
    return join({kind, same_key(left, right)}, left, right);
  }

  NodePtr not_in() {
    const std::array sides{rows(0), rows(1)};
    return join({JoinKind::kMark, engine::boolean_expr(true), {}, same_key(sides[0], sides[1])}, sides[0], sides[1]);
  }

  // Each row meets one row of the other window at most.
  NodePtr on_time(bool by_range) {
    const std::array sides{rows(0), rows(1)};
    const Exprs times{column(sides[0], kTime), column(sides[1], kTime)};
    const ExprPtr between =
        engine::conjunction({comparison_expr(engine::Comparison::kLessOrEqual, times[0], times[1]),
                             comparison_expr(engine::Comparison::kGreaterOrEqual, times[0], times[1])});
    const ExprPtr same_time = by_range ? between : make_expr(Op::kEqual, times);
    return join({JoinKind::kInner, engine::conjunction({same_key(sides[0], sides[1]), same_time})}, sides[0], sides[1]);
  }

  NodePtr on_prefix(bool longest) {
    const std::array sides{rows(0), table()};
    Join op{JoinKind::kInner, engine::boolean_expr(true)};
    (longest ? op.longest : op.condition) = make_expr(Op::kWithin, {column(sides[0], kAddress), column(sides[1], 2)});
    return join(op, sides[0], sides[1]);
  }

  NodePtr top() {
    const NodePtr input = rows(0);
    return extended(TopK{{input->fields[kKey].id}, {{input->fields[kValue].id}}, 0, 3}, {input},
                    {engine::bigint_type()});
  }

  NodePtr running_sum() {
    const NodePtr input = stream(0);
    const engine::OverCall call{.call = {sum_, column(input, kValue)}, .range = seconds_ * kSecond, .peers = true};
    return extended(Over{{input->fields[kKey].id}, input->fields[kTime].id, {call}}, {input}, {engine::bigint_type()});
  }

  int seconds_;
  engine::AggregateFunctionPtr sum_ = engine::integer_sum_function(engine::bigint_type());
  engine::AggregateFunctionPtr max_ = extreme_function("max", engine::integer_type(), engine::Extreme::kGreatest);
};

// What it costs to close an instant of a small query that few rows reach.
double nanoseconds_per_instant(int instants_per_row) {
  constexpr int kInstants = 1000000;
  QueryBuilder builder;
  const NodePtr rows = QueryBuilder::window(builder.stream(0), range_spec(1));
  const Plan plan = optimise(
      builder.query(builder.rstream(builder.aggregate(rows, {}, {{engine::count_function(), nullptr, false}}))));
  Discard host;
  const auto dataflow = instantiate(plan, host);
  engine::Feed& feed = dataflow->feed(0);
  const std::clock_t start = std::clock();
  for (Time second = 0; second < kInstants; ++second) {
    if (second % instants_per_row == 0) {
      Batch row(1);
      row.add(filled_column(engine::Storage::kInt64, 1, second * kSecond));
      feed.push(row);
    }
    feed.advance((second + 1) * kSecond);
    while (dataflow->step()) {
    }
  }
  return 1e9 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / kInstants;
}

void report(std::string_view wanted) {
  fmt::print("Nanoseconds for a row, in windows of {} and {} rows\n", kShortWindow * kRowsPerSecond,
             10 * kShortWindow * kRowsPerSecond);
  fmt::print("{:18}{:>24}{:>24}\n", "", fmt::format("{} keys", kKeys), "one key");
  const auto names = Queries(kShortWindow).all();
  for (size_t number = 0; number < names.size(); ++number) {
    if (names[number].first.find(wanted) == std::string::npos) continue;
    fmt::print("{:18}", names[number].first);
    for (const int keys : {kKeys, 1}) {
      const auto cost = [&](int window) {
        Queries queries(window);
        return nanoseconds_per_row(optimise(queries.query(queries.all()[number].second)), window, keys);
      };
      const std::array costs{cost(kShortWindow), cost(10 * kShortWindow)};
      fmt::print("{:10.0f}{:7.0f}{:6.1f}x", costs[0], costs[1], costs[1] / costs[0]);
    }
    fmt::print("\n");
  }
  if (std::string_view("instant").find(wanted) == std::string_view::npos) return;
  fmt::print("Nanoseconds for an instant of a count: {:.0f} with a row, {:.0f} with none\n", nanoseconds_per_instant(1),
             nanoseconds_per_instant(1000));
}

}  // namespace
}  // namespace dsms::test

int main(int argc, char** argv) {
  try {
    dsms::test::report(argc > 1 ? argv[1] : "");
  } catch (const std::exception& error) {
    fmt::print(stderr, "operator_scaling: {}\n", error.what());
    return 1;
  }
}
