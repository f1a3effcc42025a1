// Operators that keep some of a stream's rows, and one that makes those stand for the rest.
//
// A row's draw is a hash of its key or of its place in the stream, from 0 to INT64_MAX. A sample of one in `scale`
// keeps the lowest draws, so a sparser sample is always part of a denser one.
#pragma once

#include "engine/approximate/group_rates.hpp"
#include "engine/approximate/throttle.hpp"
#include "engine/data/window_bounds.hpp"
#include "engine/operator/operator.hpp"
#include "engine/sketch/bloom_filter.hpp"

namespace dsms::engine {

constexpr int64_t highest_draw(int32_t scale) { return INT64_MAX / scale; }

struct SampleSpec {
  uint64_t seed = 0;
  int64_t highest_draw = INT64_MAX;
  int32_t scale = 1;
  std::shared_ptr<Throttle> throttle{};  // if set, it decides those two
  bool always_draws = true;              // or else the draws are 0 while all rows are kept
  ExprPtr group_hash{};                  // if set, the throttle's rate is shared out among these groups
};

// Rule:   emits the rows whose draws are low enough, each followed by its scale and its draw.
// Needs:  a stream.
// State:  the number of rows so far, and the groups' recent sizes.
class Sample final : public Operator {
 public:
  Sample(Context& context, SampleSpec spec, const Fields& input, Positions keys);

 private:
  void push(size_t port, const Batch& batch) override;
  void persist(Archive& archive) override;

  ColumnPtr draw(const Batch& batch) const;
  // These return how many they kept.
  size_t sample(const Batch& batch, int32_t scale, int64_t highest);
  size_t sample_groups(const Batch& batch, int32_t scale);

  SampleSpec spec_;
  Positions keys_;
  Types key_types_;
  uint64_t rows_ = 0;
  std::optional<GroupRates> group_rates_;
};

// Thins a stream ahead of a window of which only the rows with the lowest draws are wanted.
//   Rule:   emits a row unless so many rows of its pane have had lower draws.
//   State:  the lowest draws of the pane.
class Contenders final : public Operator {
 public:
  Contenders(Context& context, const WindowSpec& window, size_t wanted, size_t draw)
      : Operator(context), bounds_(window, context.tick), wanted_(wanted), draw_(draw) {}

 private:
  void push(size_t port, const Batch& batch) override;
  void persist(Archive& archive) override { archive(lowest_, leaves_); }

  WindowBounds bounds_;
  size_t wanted_;
  size_t draw_;
  Vector<int64_t> lowest_;    // a heap
  Time leaves_ = kBeginning;  // when those rows leave the window
};

// DISTINCT on a stream, through a Bloom filter.
//   Rule:   emits the first row of each key in each period, but for a few. It never emits a second.
//   State:  the filter of the period.
class FirstSeen final : public Operator {
 public:
  FirstSeen(Context& context, double error, std::optional<Duration> period, Positions keys, Types key_types)
      : Operator(context), period_(period), keys_(std::move(keys)), key_types_(std::move(key_types)), seen_(error) {}

 private:
  void push(size_t port, const Batch& batch) override;
  void persist(Archive& archive) override { archive(seen_, period_start_); }

  std::optional<Duration> period_;
  Positions keys_;
  Types key_types_;
  BloomFilter seen_;
  Time period_start_ = kBeginning;
};

// Rule:   multiplies each row's weight by its scale, so that any aggregate above estimates that of all rows.
class Weigh final : public Operator {
 public:
  Weigh(Context& context, size_t scale) : Operator(context), scale_(scale) {}

 private:
  void push(size_t port, const Batch& batch) override;

  size_t scale_;
};

}  // namespace dsms::engine
