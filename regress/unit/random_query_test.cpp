// Random queries over random input, fed in random order, against their definition.
#include "engine/data/tuning.hpp"
#include "engine/share/commons.hpp"
#include "plan/split.hpp"
#include "query_generator.hpp"
#include "query_harness.hpp"

namespace dsms::test {
namespace {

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

void check(
    const Query& query, const Plan& plan, World world, Dice& dice, bool restarting, engine::Sharer* sharer = nullptr,
    const std::function<void()>& at_end = [] {}) {
  Runner run(plan, sharer);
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
  at_end();
}

// Splits the query for a cluster, and puts each part that a node would ship in place of the coordinator's scan of it.
Plan split_and_rejoined(const Query& query) {
  const auto always = [](const auto& /*anything*/) { return true; };
  Split split = split_query(query, {[](uint32_t /*stream*/) { return Sharding{{{1}}, "by k"}; }, always, always});
  split.coordinator.root = bottom_up(split.coordinator.root, [&](const NodePtr& node) {
    const auto* scan = as<Scan>(node);
    const bool is_part = scan != nullptr && scan->source.kind == Source::Kind::kPart;
    return is_part ? split.nodes.root->inputs[scan->source.relation - kFirstPart] : node;
  });
  return optimise(split.coordinator);
}

class RandomQuery : public testing::Test {
 protected:
  void TearDown() override { engine::tuning = {}; }

  static void for_seeds(uint32_t first, uint32_t count, const std::function<void(Dice&)>& trial) {
    // With --gtest_shuffle, each --gtest_repeat has fresh seeds.
    if (GTEST_FLAG_GET(shuffle)) first += 1000 * testing::UnitTest::GetInstance()->random_seed();
    for (uint32_t seed = first; seed < first + count && !HasFailure(); ++seed) {
      SCOPED_TRACE(seed);
      Dice dice(seed);
      trial(dice);
    }
  }

  static void check_seeds(uint32_t first, uint32_t count, Plan (*planner)(const Query&), bool restarting = false) {
    for_seeds(first, count, [&](Dice& dice) {
      Generator generator(dice);
      const int depth = 1 + dice.below(3);
      const Query query = generator.query(dice.one_in(3) ? generator.relation(depth) : generator.any_stream(depth));
      check(query, planner(query), random_world(dice), dice, restarting);
    });
  }
};

TEST_F(RandomQuery, AsWritten) { check_seeds(0, 200, plan_as_written); }

TEST_F(RandomQuery, Optimised) { check_seeds(100000, 600, optimise); }

// A half of a query has been through some of the rewrites already.
TEST_F(RandomQuery, Split) { check_seeds(700000, 400, split_and_rejoined); }

TEST_F(RandomQuery, WithOneRowBatchesAndOneHashValue) {
  engine::tuning = {.batch_rows = 1, .hash_mask = 0};
  check_seeds(200000, 200, optimise);
}

// With batches so small, a window packs all but single rows.
TEST_F(RandomQuery, PackedAndRestored) {
  engine::tuning.batch_rows = 8;
  check_seeds(400000, 150, optimise, true);
}

TEST_F(RandomQuery, RestoredAfterEveryStep) { check_seeds(300000, 200, optimise, true); }

TEST_F(RandomQuery, WithARepeatedSubplan) {
  size_t shared = 0;
  for_seeds(500000, 200, [&](Dice& dice) {
    Generator generator(dice);
    const Query query = generator.query(generator.repeating(dice.below(3)));
    const Plan plan = optimise(query);
    shared += explained(plan).find("Reused Subplan") != std::string::npos ? 1 : 0;
    check(query, plan, random_world(dice), dice, dice.one_in(4));
  });
  EXPECT_GT(shared, 50);
}

// The first query leaves its results for the second, which gets the same batches, or the same rows cut differently.
TEST_F(RandomQuery, BesideAnEqualQuery) {
  engine::tuning.batch_rows = 8;
  size_t reused = 0;
  for_seeds(600000, 120, [&](Dice& dice) {
    Generator generator(dice);
    const Query query = generator.query(generator.relation(1 + dice.below(2)));
    const Plan plan = optimise(query);
    const World world = random_world(dice);
    engine::Sharer sharer("scope");
    const Runner paused(plan, &sharer);
    const bool restarting = dice.one_in(4);
    const bool cuts_differently = dice.one_in(4);
    Dice other_dice = cuts_differently ? Dice(dice.below(1000)) : dice;
    check(query, plan, world, dice, false, &sharer);
    check(query, plan, world, other_dice, restarting, &sharer, [&] {
      for (const engine::SharedWork& work : sharer.report(false)) reused += work.reused_rows;
    });
  });
  EXPECT_GT(reused, 20);
}

}  // namespace
}  // namespace dsms::test
