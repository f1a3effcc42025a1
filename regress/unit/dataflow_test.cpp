// What the random queries do not check: plans, order, rejected rows, skips and clocks.
#include "engine/aggregate/functions.hpp"
#include "engine/expression/arithmetic.hpp"
#include "engine/expression/comparison.hpp"
#include "engine/expression/loops.hpp"
#include "query_harness.hpp"

namespace dsms::test {
namespace {

using namespace plan;  // NOLINT(google-build-using-namespace)
using engine::kSecond;
using engine::Op;

Row row(int64_t second, Value k, Value v = 0) { return {second * kSecond, k, v, std::nullopt}; }

ExprPtr ten_over(const ExprPtr& value) {
  return arithmetic_expr(engine::Arithmetic::kDivide, value->type, {engine::integer_expr(10), value});
}

class Dataflows : public testing::Test, public QueryBuilder {
 protected:
  Plan planned(const NodePtr& root) { return optimise(query(root)); }

  std::string operators(const NodePtr& root) {
    std::string names;
    for (const auto& line : describe(planned(root))) names += (names.empty() ? "" : ", ") + line.name;
    return names;
  }

  static void run_through(Runner& run, const Rows& rows) {
    run.send(0, rows);
    run.dataflow().feed(0).finish(engine::kBeginning);
    run.catch_up();
  }

  const engine::AggregateCall count_{engine::count_function(), nullptr, false};
};

TEST_F(Dataflows, AggregatesUnderAPrefixJoin) {
  const NodePtr packets = window(stream(0), range_spec(300));
  const NodePtr networks = table();
  const NodePtr pairs = make_filter(make_join({JoinKind::kInner, engine::boolean_expr(true)}, packets, networks),
                                    {make_expr(Op::kWithin, {column(packets, 3), column(networks, 2)})});
  const Plan plan = planned(rstream(aggregate(pairs, {column(networks, 0)}, {count_})));
  EXPECT_EQ(explained(plan),
            "Stream Output (t.k, count(*))\n"
            "  Rstream\n"
            "    Aggregate (sum_of_counts(count(*)) by t.k)\n"
            "      Prefix Join ((s.a <<= t.a))\n"
            "        Range Window ([300 0])\n"
            "          Partial Aggregate (count(*) by s.a, before the window)\n"
            "            Stream Scan (s: s.a)\n"
            "        Table Scan (t: t.k, t.a)\n");
  EXPECT_EQ(plan.inputs[0].columns, std::vector({kRowTime, 3}));
}

TEST_F(Dataflows, KeepsNoTumblingWindow) {
  const NodePtr rows = window(stream(0), range_spec(60, 60));
  EXPECT_EQ(operators(rstream(aggregate(rows, {column(rows, 1)}, {count_}))),
            "Stream Output, Rstream, Aggregate, Stream Scan");
}

TEST_F(Dataflows, AggregatesUnderSessionsAndGroupingSets) {
  engine::WindowSpec spec;
  spec.session_gap = 5 * kSecond;
  const NodePtr input = stream(0);
  const NodePtr rows = window(input, spec, {input->fields[1].id});
  EXPECT_EQ(operators(grouping_sets(rows, {{column(rows, 1)}, {count_}, {{0}, {}}})),
            "Relation Output, Aggregate, Expand, Session Window, Partial Aggregate, Stream Scan");
}

TEST_F(Dataflows, MakesALimitOfAFilterOnTheRowNumber) {
  const NodePtr rows = window(stream(0), range_spec(3));
  const NodePtr numbered = extended(TopK{}, {rows}, {engine::bigint_type()});
  const ExprPtr few = comparison_expr(engine::Comparison::kLess, column(numbered, 4), engine::bigint_expr(3));
  const auto lines = describe(planned(make_filter(numbered, {few})));
  EXPECT_EQ(lines[1].name + ": " + lines[1].detail, "Top-K: row_number limit 2");
}

TEST_F(Dataflows, RanksBeforeJoiningATotal) {
  const NodePtr rows = window(stream(0), range_spec(3));
  const NodePtr total = aggregate(table(), {}, {count_});
  const NodePtr both = join({JoinKind::kInner, engine::boolean_expr(true)}, rows, total);
  const NodePtr top = extended(TopK{{}, {{rows->fields[2].id}}, 0, 2}, {both}, {engine::bigint_type()});
  EXPECT_EQ(operators(top),
            "Relation Output, Top-K, Nested Loop Join, Top-K, Range Window, Shortlist, Stream Scan, Aggregate, "
            "Table Scan");
}

TEST_F(Dataflows, PairsOnlyRowsWithNullsForAnInOfTwoColumns) {
  const std::array sides{window(stream(0), range_spec(3)), table()};
  const auto equal = [&](size_t i) { return make_expr(Op::kEqual, {column(sides[0], i + 1), column(sides[1], i)}); };
  const Join in{JoinKind::kMark, engine::boolean_expr(true), {}, engine::conjunction({equal(0), equal(1)})};
  EXPECT_EQ(operators(join(in, sides[0], sides[1])),
            "Relation Output, Compute, Hash Mark Join, Nested Loop Mark Join, Hash Mark Join, Range Window, Compute, "
            "Stream Scan, Table Scan, Filter, Table Scan, Compute, Table Scan");
}

TEST_F(Dataflows, KeepsAJoinedWindowOnceAlsoAfterARestore) {
  const std::array sides{window(stream(0), range_spec(1000)), table()};
  Runner run(planned(
      join({JoinKind::kInner, make_expr(Op::kEqual, {column(sides[0], 1), column(sides[1], 0)})}, sides[0], sides[1])));
  constexpr int kSeconds = 20;
  constexpr int kRows = 2000;
  for (int second = 0; second < kSeconds; ++second) {
    Rows rows;
    for (int k = 0; k < kRows; ++k) rows.push_back({second * kSecond + k, k, k, (0x0a000000LL + k) * 256 + 32});
    run.send(0, rows);
    run.dataflow().feed(0).advance((second + 1) * kSecond);
    run.catch_up();
  }
  // A row packs into 10 bytes, from 34.
  EXPECT_LT(run.dataflow().memory().bytes(), kSeconds * kRows * 16);
  run.restart();
  EXPECT_LT(run.dataflow().memory().bytes(), kSeconds * kRows * 16);
}

TEST_F(Dataflows, DoesNotDoubleAPlanWithoutEnd) {
  NodePtr rows = stream(0);
  NodePtr marked = table();
  for (int level = 0; level < 60; ++level) {
    const Field field = fields_of({engine::timestamp_type()})[0];
    rows = make_compute(rows, {make_expr(Op::kCoalesce, {column(rows, 0), column(rows, 0)})}, {field});
    const NodePtr outer = table();
    marked = join(
        {JoinKind::kMark, engine::boolean_expr(true), {}, make_expr(Op::kEqual, {column(outer, 0), column(marked, 0)})},
        outer, marked);
  }
  EXPECT_LT(explained(planned(make_filter(rows, {make_expr(Op::kIsNull, {column(rows, 0)})}))).size(), 1000000);
  EXPECT_THROW(planned(marked), std::length_error);
}

TEST_F(Dataflows, JoinsOnRangesOfFloatsAndAddresses) {
  const auto count_pairs = [&]<typename T>(engine::Storage storage, const std::vector<T>& values) {
    const auto constants = [&] {
      auto column = make_column(storage, values.size());
      std::ranges::copy(values, column->template values<T>());
      Batch rows(values.size());
      rows.add(column);
      return make_node({Values{rows}, {}, fields_of({{storage}})});
    };
    const std::array sides{constants(), constants()};
    const ExprPtr at_most = comparison_expr(engine::Comparison::kLessOrEqual, column(sides[0], 0), column(sides[1], 0));
    const NodePtr pairs = join({JoinKind::kInner, at_most}, sides[0], sides[1]);
    EXPECT_EQ(operators(pairs), "Relation Output, Range Join, Values, Values");
    Runner run(planned(
        aggregate(join({JoinKind::kInner, engine::boolean_expr(true)}, window(stream(0), {}), pairs), {}, {count_})));
    run_through(run, {row(0, 0)});
    return run.in_order;
  };
  // Of n values, n (n + 1) / 2 pairs are in order, and one more for each two that are equal.
  EXPECT_EQ(
      count_pairs(engine::Storage::kFloat64, std::vector<double>{-INFINITY, -2, -1, -0.0, 0, 1, INFINITY, NAN, -NAN}),
      Rows{{47}});
  const std::vector<engine::Inet> addresses{
      {{10, 200}, 4, 8}, {{10, 1}, 4, 16}, {{200}, 4, 32}, {{}, 6, 0}, {{255}, 6, 128}};
  EXPECT_EQ(count_pairs(engine::Storage::kInet, addresses), Rows{{15}});
}

TEST_F(Dataflows, BreaksTiesWhateverTheOrderOfArrival) {
  for (const Rows& rows : {Rows{row(0, 1, 7), row(0, 1, 3)}, Rows{row(0, 1, 3), row(0, 1, 7)}}) {
    const NodePtr input = window(stream(0), range_spec(1));
    const NodePtr top = extended(TopK{{}, {{input->fields[1].id}}, 0, 1}, {input}, {engine::bigint_type()});
    Runner run(planned(compute(top, {column(top, 2)})));
    run_through(run, rows);
    EXPECT_EQ(run.in_order, Rows{{3}});
  }
}

TEST_F(Dataflows, FindsTheLeastAgainAmongRowsThatItStoppedSorting) {
  const NodePtr input = window(stream(0), range_spec(2));
  const NodePtr top = extended(TopK{{}, {{input->fields[2].id}}, 0, 1}, {input}, {engine::bigint_type()});
  Runner run(planned(rstream(compute(top, {column(top, 2)}))));
  Rows rows{row(0, 0, 1000), row(3, 0, 2000), row(4, 0, 3000)};
  for (int v = 1; v <= 50; ++v) rows.insert(rows.end(), {row(1, 0, v), row(1, 0, 500 + v), row(2, 0, 100 + v)});
  run_through(run, rows);
  EXPECT_EQ(run.in_order, (Rows{{1000}, {1}, {1}, {101}, {2000}}));
}

TEST_F(Dataflows, ForgetsWhatCanNoLongerMatter) {
  const auto expect_steady_memory = [&](const NodePtr& root) {
    Runner run(planned(root));
    std::vector<size_t> bytes;
    for (int second = 0; second < 1000; ++second) {
      run.send(0, {row(second, second, second)});
      run.dataflow().feed(0).advance((second + 1) * kSecond);
      run.catch_up();
      bytes.push_back(run.dataflow().memory().bytes());
    }
    EXPECT_LE(bytes.back(), bytes[100] + 1024) << operators(root);
  };
  const NodePtr input = stream(0);
  const ColumnId key = input->fields[1].id;
  const std::array sides{window(input, range_spec(3)), window(stream(0), range_spec(3))};
  engine::WindowSpec sessions;
  sessions.session_gap = 2 * kSecond;
  expect_steady_memory(window(input, sessions, {key}));
  expect_steady_memory(extended(TopK{{}, {{key, true}}, 0, 2}, {window(input, {})}, {engine::bigint_type()}));
  expect_steady_memory(extended(TopK{{key}, {}, 0, 2}, {sides[0]}, {engine::bigint_type()}));
  expect_steady_memory(extended(Over{{key}, input->fields[0].id, {{.call = count_, .range = kSecond}}}, {input},
                                {engine::bigint_type()}));
  expect_steady_memory(combined(SetOperation{}, sides[0], sides[1]));
  expect_steady_memory(aggregate(
      sides[0], {}, {{extreme_function("max", engine::integer_type(), engine::Extreme::kGreatest), column(input, 2)}}));
  const ExprPtr condition =
      engine::conjunction({make_expr(Op::kEqual, {column(sides[0], 1), column(sides[1], 1)}),
                           comparison_expr(engine::Comparison::kLess, column(sides[0], 2), column(sides[1], 2))});
  expect_steady_memory(join({JoinKind::kFull, condition}, sides[0], sides[1]));

  // No row but the first meets a candidate, and each has a result that cannot be computed again.
  const auto first_argument = [](const Batch& rows, engine::Failures& /*failures*/) { return rows.shared_column(0); };
  const ExprPtr stable = engine::kernel_expr(first_argument, {.text = "$1", .repeatable = false},
                                             engine::integer_type(), {column(sides[0], 1)});
  const NodePtr zero = make_node({Values{batch_of({row(0, 0)}, source_types())}, {}, fields_of(source_types())});
  expect_steady_memory(
      join({JoinKind::kInner, comparison_expr(engine::Comparison::kLess, stable, column(zero, 1))}, sides[0], zero));
}

TEST_F(Dataflows, OrdersJoinsToAvoidACrossProduct) {
  const std::array tables{table(), table(), table()};
  const Join cross{JoinKind::kInner, engine::boolean_expr(true)};
  const NodePtr all = make_join(cross, make_join(cross, tables[0], tables[1]), tables[2]);
  const auto linked = [&](size_t one) {
    return make_expr(Op::kEqual, {column(tables[one], 0), column(tables[2], one)});
  };
  EXPECT_EQ(operators(make_filter(all, {linked(0), linked(1)})),
            "Relation Output, Hash Join, Hash Join, Table Scan, Table Scan, Table Scan");
}

TEST_F(Dataflows, RejectsNoRowThatAJoinWouldHaveDropped) {
  const NodePtr rows = window(stream(0), range_spec(3));
  const NodePtr other = window(stream(0), range_spec(3));
  const NodePtr pairs =
      make_join({JoinKind::kInner, make_expr(Op::kEqual, {column(rows, 1), column(other, 1)})}, rows, other);
  Runner run(
      planned(make_filter(pairs, {make_expr(Op::kEqual, {ten_over(column(rows, 2)), engine::integer_expr(2)})})));
  run_through(run, {row(0, std::nullopt, 0), row(0, 1, 5)});
  EXPECT_TRUE(run.rejected.empty());
  EXPECT_EQ(run.in_order.size(), 1);
}

TEST_F(Dataflows, RejectsARowOnceAndNotWhenItLeaves) {
  engine::WindowSpec last_row;
  last_row.rows = 1;
  const NodePtr rows = window(stream(0), last_row);
  Runner run(planned(rstream(compute(rows, {ten_over(column(rows, 1))}))));
  run_through(run, {row(0, 0), row(1, 5), row(2, 0), row(3, 0)});
  EXPECT_EQ(run.rejected, std::vector(3, std::pair(Rows{{0}}, int64_t{1})));
  EXPECT_EQ(run.in_order, Rows{{2}});
}

TEST_F(Dataflows, KeepsAHundredRejectedRowsAndCountsTheRest) {
  const NodePtr input = stream(0);
  Runner run(planned(compute(input, {ten_over(column(input, 1)), column(input, 2)})));
  Rows rows;
  for (int v = 0; v < 130; ++v) rows.push_back(row(0, 0, v));
  run_through(run, rows);
  ASSERT_EQ(run.rejected.size(), 101);
  EXPECT_EQ(run.rejected.back(), std::pair(Rows(), int64_t{30}));
}

TEST_F(Dataflows, SkipsALongRunOfUnchangedSnapshots) {
  constexpr int64_t kLater = 1000000000;
  Runner run(planned(rstream(aggregate(window(stream(0), range_spec(2)), {}, {count_}))));
  run_through(run, {row(0, 1), row(kLater, 1)});
  EXPECT_EQ(run.in_order, (Rows{{1}, {1}, {0}, {1}}));
  EXPECT_EQ(run.skipped, std::vector({std::pair(3 * kSecond, kLater * kSecond)}));
}

TEST_F(Dataflows, WaitsForTheSlowerStreamAndKeepsAUnionInOrder) {
  const NodePtr both = union_all(stream(0), stream(1));
  Runner run(planned(compute(both, {column(both, 1)})));
  engine::Dataflow& dataflow = run.dataflow();
  run.send(1, {row(5, 3), row(5, 2)});
  dataflow.feed(1).advance(9 * kSecond);
  dataflow.feed(0).advance(5 * kSecond);
  run.catch_up();
  EXPECT_EQ(dataflow.waiting_for(), 0);
  EXPECT_EQ(dataflow.position(), 5 * kSecond);
  EXPECT_EQ(dataflow.next_due(), 6 * kSecond);
  EXPECT_TRUE(run.in_order.empty());

  run.send(0, {row(5, 1)});
  dataflow.feed(0).advance(9 * kSecond);
  run.catch_up();
  EXPECT_EQ(run.in_order, (Rows{{1}, {3}, {2}}));
  EXPECT_EQ(dataflow.waiting_for(), std::nullopt);
  EXPECT_EQ(dataflow.position(), 9 * kSecond);
  EXPECT_EQ(dataflow.next_due(), engine::kNever);
}

TEST_F(Dataflows, StopsAtItsMemoryLimit) {
  Runner run(planned(window(stream(0), range_spec(1000))));
  run.dataflow().memory().set_limit(100000);
  Rows rows;
  for (int second = 0; second < 1000; ++second) rows.push_back(row(second, second));
  EXPECT_THROW(run_through(run, rows), engine::MemoryLimitExceeded);
}

}  // namespace
}  // namespace dsms::test
