// Random queries over random input, fed in random order, against their definition.
#include <random>

#include "engine/aggregate/functions.hpp"
#include "engine/data/tuning.hpp"
#include "engine/expression/arithmetic.hpp"
#include "engine/expression/comparison.hpp"
#include "query_harness.hpp"

namespace dsms::test {
namespace {

using namespace plan;  // NOLINT(google-build-using-namespace)
using engine::Arithmetic;
using engine::kSecond;
using engine::Op;
using engine::Storage;

class Dice {
 public:
  explicit Dice(uint32_t seed) : random_(seed) {}

  int below(size_t limit) { return static_cast<int>(random_() % limit); }
  bool one_in(int count) { return below(count) == 0; }

  Row row(Time time) {
    const auto or_null = [&](int64_t value) { return one_in(8) ? Value() : value; };
    return {time, or_null(below(3)), or_null(below(5)), or_null((0x0a000000LL + below(8)) * 256 + 32 - below(4))};
  }

 private:
  std::mt19937 random_;
};

// Every node that it makes has an integer column.
class Generator : public QueryBuilder {
 public:
  explicit Generator(Dice& dice) : dice_(dice) {}

  NodePtr any_stream(int depth) {
    if (depth <= 0) return ordered_stream();
    switch (dice_.below(6)) {
      case 0: return ordered_stream();
      case 1: return lookup(depth - 1);
      case 2: return stamp(Instant{}, any_stream(depth - 1));
      default: return stamp(ToStream{static_cast<ToStream::Kind>(dice_.below(3))}, relation(depth));
    }
  }

  // It has a stream under it.
  NodePtr relation(int depth) {
    if (depth <= 0) return windowed(0);
    switch (dice_.below(10)) {
      case 0: return windowed(depth - 1);
      case 1: return computed(relation(depth - 1));
      case 2: return filtered(relation(depth - 1));
      case 3: return union_all(computed(relation(depth - 1)), computed(relation_or_table(depth - 1)));
      case 4:
      case 5:
      case 6: return grouped(relation(depth - 1));
      default: break;
    }
    std::array sides{relation(depth - 1), relation_or_table(depth - 2)};
    const int left = dice_.below(2);
    return joined(dice_.one_in(3) ? JoinKind::kInner : static_cast<JoinKind>(dice_.below(6)), sides[left],
                  sides[1 - left]);
  }

 private:
  ExprPtr column_of(const Fields& fields, Storage storage) {
    Fields fitting = fields;
    std::erase_if(fitting, [&](const Field& field) { return field.type.storage != storage; });
    return fitting.empty() ? nullptr : column_expr(fitting[dice_.below(fitting.size())]);
  }

  ExprPtr number(const Fields& fields) {
    const ExprPtr value = column_of(fields, Storage::kInt32);
    if (!dice_.one_in(4)) return value;
    return dice_.one_in(2) ? arithmetic_expr(Arithmetic::kBitAnd, value->type, {value, integer(1)})
                           : make_expr(Op::kCoalesce, {value, integer(2)});
  }

  ExprPtr term(const Fields& left, const Fields& right, bool may_fail) {
    const ExprPtr address = column_of(left, Storage::kInet);
    const ExprPtr network = column_of(right, Storage::kInet);
    if (address && network && dice_.one_in(3)) return make_expr(Op::kWithin, {address, network});
    ExprPtr value = number(left);
    if (may_fail && dice_.one_in(6)) value = arithmetic_expr(Arithmetic::kDivide, value->type, {integer(2), value});
    switch (dice_.below(6)) {
      case 0: return comparison_expr(engine::Comparison::kLess, value, integer(3));
      case 1: return comparison_expr(engine::Comparison::kLessOrEqual, value, number(right));
      case 2: return make_expr(Op::kNotDistinct, {value, number(right)});
      default: return make_expr(Op::kEqual, {value, number(right)});
    }
  }

  NodePtr filtered(const NodePtr& input) { return make_filter(input, {term(input->fields, input->fields, true)}); }

  NodePtr computed(const NodePtr& input) { return compute(input, {number(input->fields), number(input->fields)}); }

  NodePtr joined(JoinKind kind, const NodePtr& left, const NodePtr& right) {
    Exprs terms(1 + dice_.below(2));
    const bool may_fail = kind == JoinKind::kInner;
    for (ExprPtr& each : terms) {
      each =
          dice_.one_in(2) ? term(left->fields, right->fields, may_fail) : term(right->fields, left->fields, may_fail);
    }
    if (kind != JoinKind::kInner || dice_.one_in(2)) return make_join({kind, conjunction(terms)}, left, right);
    return make_filter(make_join({kind, engine::boolean_expr(true)}, left, right), terms);
  }

  NodePtr lookup(int depth) {
    const NodePtr rows = any_stream(depth);
    const NodePtr other = relation_or_table(depth - 1);
    constexpr std::array kKinds{JoinKind::kInner, JoinKind::kLeft, JoinKind::kSemi, JoinKind::kAnti, JoinKind::kRight};
    const JoinKind kind = kKinds[dice_.below(kKinds.size())];
    return kind == JoinKind::kRight ? joined(kind, other, rows) : joined(kind, rows, other);
  }

  NodePtr grouped(const NodePtr& input) {
    Exprs keys(dice_.below(3));
    for (ExprPtr& key : keys) key = number(input->fields);
    const std::array functions{engine::count_function(), engine::integer_sum_function(engine::bigint_type()),
                               extreme_function("max", engine::integer_type(), engine::Extreme::kGreatest)};
    std::vector<engine::AggregateCall> calls;
    if (keys.empty()) calls.push_back({functions[2], number(input->fields), false});
    if (dice_.one_in(2)) calls.push_back({functions[0], nullptr, false});
    if (dice_.one_in(2)) calls.push_back({functions[dice_.below(3)], number(input->fields), dice_.one_in(4)});
    return aggregate(input, keys, calls);
  }

  NodePtr relation_or_table(int depth) { return dice_.one_in(2) ? table() : relation(depth); }

  // Its order is defined, so it can take a ROWS window.
  NodePtr ordered_stream() {
    const NodePtr rows = stream(dice_.below(2));
    if (dice_.one_in(6)) return union_all(rows, stream(dice_.below(2)));
    return dice_.one_in(5) ? filtered(rows) : rows;
  }

  NodePtr windowed(int depth) {
    const int range = dice_.below(6);
    const std::array slides{0, 0, range, 1 + dice_.below(4)};
    engine::WindowSpec spec = range_spec(range, slides[dice_.below(slides.size())]);
    if (spec.slide && dice_.one_in(3)) spec.start_at = kSecond;
    if (!dice_.one_in(4)) return window(any_stream(depth), spec);
    spec.rows = 1 + dice_.below(3);
    const NodePtr rows = ordered_stream();
    return dice_.one_in(2) ? window(rows, spec) : window(rows, spec, {rows->fields[1].id});
  }

  Dice& dice_;
};

// Times straddle zero, have idle stretches, and are out of order by up to a second.
World random_world(Dice& dice) {
  World world;
  for (uint32_t number = 0; number < 2; ++number) {
    Time time = (dice.below(8) - 10) * kSecond;
    for (int count = 8 + dice.below(12); count > 0; --count) {
      time += dice.one_in(12) ? 5 * kSecond : dice.below(3) * kSecond / 4;
      world.streams[number].push_back(dice.row(time - dice.below(3) * kSecond / 2));
    }
  }
  return world;
}

void change_table(Runner& run, size_t input, World& world, Rows& contents, Dice& dice) {
  TableChange change{run.dataflow().position(), dice.row(0), 1};
  if (contents.size() > 3 && dice.one_in(2)) {
    const auto gone = contents.begin() + dice.below(contents.size());
    change = {change.instant, *gone, -1};
    contents.erase(gone);
  } else {
    contents.push_back(change.row);
  }
  Batch batch = run.input_batch(input, {change.row});
  batch.set_weights({&change.weight, 1});
  run.dataflow().change_table(input, batch);
  world.table.push_back(change);
}

// Sends a few of the rows, then promises what it can.
void feed_stream(Runner& run, size_t input, Rows& unsent, Dice& dice) {
  const auto end = unsent.begin() + std::min<ptrdiff_t>(std::ssize(unsent), 1 + dice.below(5));
  run.send(input, {unsent.begin(), end});
  unsent.erase(unsent.begin(), end);
  if (unsent.empty()) {
    run.dataflow().feed(input).finish(engine::kBeginning);
  } else {
    run.dataflow().feed(input).advance(*std::ranges::min(unsent)[0]);
  }
}

void check(const Query& query, const Plan& plan, World world, Dice& dice, bool restarting) {
  Runner run(plan);
  std::map<uint32_t, Rows> unsent = world.streams;
  Rows table;
  while (!run.dataflow().finished()) {
    const size_t input = dice.below(run.inputs().size());
    const Source& source = run.inputs()[input].source;
    if (source.kind == Source::Kind::kTable) {
      change_table(run, input, world, table, dice);
    } else if (!unsent[source.relation].empty()) {
      feed_stream(run, input, unsent[source.relation], dice);
    }
    if (restarting) run.restart();
    if (!dice.one_in(4)) run.catch_up(restarting);
  }
  const Outcome expected = evaluate_by_definition(query.root, world);
  EXPECT_EQ(run.outcome.first, expected.first);
  EXPECT_EQ(run.outcome.last, expected.last);
  EXPECT_EQ(run.outcome.history, expected.history) << explained(plan);
  EXPECT_EQ(run.dataflow().statistics().size(), describe(plan).size());
}

class RandomQuery : public testing::Test {
 protected:
  void TearDown() override { engine::tuning = {}; }

  static void check_seeds(uint32_t first, uint32_t count, Plan (*planner)(const Query&), bool restarting = false) {
    for (uint32_t seed = first; seed < first + count && !HasFailure(); ++seed) {
      SCOPED_TRACE(seed);
      Dice dice(seed);
      Generator generator(dice);
      const int depth = 1 + dice.below(3);
      const Query query = generator.query(dice.one_in(3) ? generator.relation(depth) : generator.any_stream(depth));
      check(query, planner(query), random_world(dice), dice, restarting);
    }
  }
};

TEST_F(RandomQuery, AsWritten) { check_seeds(0, 200, plan_as_written); }

TEST_F(RandomQuery, Optimised) { check_seeds(100000, 600, optimise); }

TEST_F(RandomQuery, WithOneRowBatchesAndOneHashValue) {
  engine::tuning = {.batch_rows = 1, .hash_mask = 0};
  check_seeds(200000, 200, optimise);
}

TEST_F(RandomQuery, RestoredAfterEveryStep) { check_seeds(300000, 200, optimise, true); }

}  // namespace
}  // namespace dsms::test
