#include <gtest/gtest.h>

#include <map>
#include <random>

#include "engine/data/archive.hpp"
#include "engine/data/tuning.hpp"
#include "engine/state/row_bag.hpp"

namespace dsms::engine {
namespace {

template <typename T>
Batch one_value(Storage storage, const T& value, Weight weight = 1) {
  Batch batch(1);
  batch.add(filled_column(storage, 1, value));
  batch.set_weights({&weight, 1});
  return batch;
}

void expect_bag_to_match_map() {
  const Types types{{Storage::kBytes}};
  auto bag = std::make_unique<RowBag>(types, Sameness::kIdentical);
  std::map<std::string, Weight> expected;
  std::mt19937 random(1);
  for (int step = 1; step <= 5000; ++step) {
    const std::string text(random() % 200, 'x');
    const Weight weight = random() % 2 == 0 ? 1 : -1;
    bag->add(one_value<Bytes>(Storage::kBytes, text, weight));
    if ((expected[text] += weight) == 0) expected.erase(text);
    if (step % 1000 != 0) continue;
    std::string saved;
    Archive saver(&saved);
    bag->persist(saver);
    bag = std::make_unique<RowBag>(types, Sameness::kIdentical);
    Archive restorer(saved);
    bag->persist(restorer);
  }
  const Batch rows = bag->take();
  ASSERT_EQ(rows.size(), expected.size());
  size_t row = 0;
  for (const auto& [text, weight] : expected) {
    EXPECT_EQ(rows.column(0).values<Bytes>()[row], text);
    EXPECT_EQ(rows.weight(row++), weight);
  }
}

TEST(RowBag, SumsWeightsAndGivesBackAllItsMemory) {
  const MemoryAccount account;
  const MemoryAccount::Charge charge(account);
  for (const uint32_t mask : {uint32_t{0}, uint32_t{3}, Tuning().hash_mask}) {
    tuning.hash_mask = mask;
    expect_bag_to_match_map();
  }
  EXPECT_EQ(account.bytes(), 0);
}

TEST(RowTable, TellsZeroFromMinusZeroOnlyIfAsked) {
  for (const Sameness sameness : {Sameness::kSql, Sameness::kIdentical}) {
    RowTable table({{Storage::kFloat64}}, sameness);
    table.find_or_insert(one_value(Storage::kFloat64, 0.0));
    EXPECT_EQ(table.find(one_value(Storage::kFloat64, -0.0))[0], sameness == Sameness::kSql ? 0 : kNoRow);
  }
}

TEST(RowBuffer, KeepsOrderAndWeights) {
  RowBuffer buffer;
  std::vector<Weight> expected;
  for (int64_t value = 0; value < 100; ++value) {
    Batch batch = one_value(Storage::kInt64, value, -2);
    if (value % 3 != 0) batch.set_weights(nullptr);
    expected.push_back(value * batch.weight(0));
    buffer.hold(batch);
  }
  std::vector<Weight> products;
  buffer.drain([&](const Batch& rows) {
    for (size_t row = 0; row < rows.size(); ++row)
      products.push_back(rows.column(0).values<int64_t>()[row] * rows.weight(row));
  });
  EXPECT_EQ(products, expected);
  EXPECT_TRUE(buffer.empty());
}

}  // namespace
}  // namespace dsms::engine
