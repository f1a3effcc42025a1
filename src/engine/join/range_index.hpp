// For `left <= right` and `left >= right`, beside any equal keys. Each row stands for an interval, and the candidates
// are the rows whose intervals overlap. They may be more than match, so the join still tests the terms.
#pragma once

#include "engine/expression/evaluator.hpp"
#include "engine/join/join_index.hpp"
#include "engine/state/interval_forest.hpp"
#include "engine/state/row_order.hpp"

namespace dsms::engine {

// Each side's `low` is at most the other's `high`. Where they are nullptr, there is no such limit.
struct RangeEnds {
  ExprPtr low;
  ExprPtr high;
};

class RangeIndex final : public JoinIndex {
 public:
  struct Side {
    RangeEnds ends;
    Fields fields;
    bool retracts = false;
  };

  RangeIndex(std::vector<JoinKey> keys, const Types& types, const std::array<Side, 2>& sides);

  size_t bucket_limit() const override { return buckets_.id_limit(); }
  bool contains(RowId bucket) const override { return buckets_.contains(bucket); }
  Selection place(size_t side, const Batch& batch) override;
  void find_leads(size_t side, const Batch& batch, RowIds places, const LeadConsumer& consumer) override;
  void erase(RowId bucket) override;
  void persist(Archive& archive) override;

 private:
  // A bucket has the rows of one side that have the same keys, or group, and the same interval.
  struct Home {
    RowId group = kNoRow;
    uint32_t side = 0;
  };
  struct Group {
    std::array<RowId, 2> roots{kNoRow, kNoRow};
  };
  // The rows of a batch that can match at all.
  struct Located {
    Selection rows;
    Selection groups;
    Vector<Interval> intervals;
    Batch values;  // of the two limits; NULL where a row has no such end
  };

  Located locate_rows(size_t side, const Batch& batch, bool insert);
  Selection make_buckets(size_t side, Located& located);
  bool is_less_by_value(int64_t left, int64_t right) const;

  std::array<std::array<std::optional<Evaluator>, 2>, 2> ends_;  // of each side, low and high
  // Limit 0 is side 0's low with side 1's high, and limit 1 is the other two ends.
  // An end is its value's rank. Where ranks say too little, as of text, it names a bucket and one of its limits.
  Types limits_;
  bool by_value_;
  RowTable buckets_;
  std::vector<RowOrder> orders_;  // of the buckets by each limit, if `by_value_`
  Vector<Home> homes_;
  Vector<Group> groups_;
  IntervalForest forest_;
};

}  // namespace dsms::engine
