#include "engine/data/slabs.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <set>
#include <span>

namespace dsms::engine {
namespace {

TEST(Slabs, BlocksKeepTheirBytesAsOthersComeAndGo) {
  static Slabs slabs;
  std::mt19937 random(1);
  std::vector<std::span<char>> blocks;
  // The first flood is so large that some of its slabs go back to the kernel.
  for (const size_t wanted : {100'000, 50, 20'000, 10'000, 30'000, 0}) {
    std::ranges::shuffle(blocks, random);
    while (blocks.size() < wanted) {
      const size_t bytes = 1 + random() % Slabs::kLargestBlock;
      blocks.emplace_back(static_cast<char*>(slabs.take(bytes)), bytes);
      ASSERT_EQ(reinterpret_cast<uintptr_t>(blocks.back().data()) % 16, 0U);
      std::memset(blocks.back().data(), static_cast<char>(bytes), bytes);
    }
    for (; blocks.size() > wanted; blocks.pop_back()) {
      const std::span<char> block = blocks.back();
      ASSERT_EQ(std::string_view(block.data(), block.size()),
                std::string(block.size(), static_cast<char>(block.size())));
      slabs.give(block.data());
    }
  }
}

TEST(Slabs, RoomThatOneSizeHasLeftServesAnother) {
  static Slabs slabs;
  std::set<uintptr_t> megabytes;
  for (size_t bytes = 512; bytes <= Slabs::kLargestBlock; bytes += 32) {
    std::vector<void*> blocks((size_t{2} << 20) / bytes);
    for (void*& block : blocks) megabytes.insert(reinterpret_cast<uintptr_t>(block = slabs.take(bytes)) >> 20);
    for (void* block : blocks) slabs.give(block);
  }
  EXPECT_LE(megabytes.size(), 6U);
}

}  // namespace
}  // namespace dsms::engine
