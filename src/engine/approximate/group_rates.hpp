// Shares a sample out among groups, so that small ones get enough rows.
//
// Each group is given the same number of rows, or all that it has, but none falls below half the common rate. A row's
// scale depends on how many rows have come and never on their draws, so estimates have no bias whatever the shares are.
#pragma once

#include "engine/data/archive.hpp"
#include "engine/expression/evaluator.hpp"

namespace dsms::engine {

class GroupRates {
 public:
  // `hash` is a bigint that tells the groups apart. It must be repeatable and unable to fail.
  GroupRates(const ExprPtr& hash, const Fields& input) : hash_(hash, input, false) {}

  // An integer scale for each row, such that about one row in `scale` is kept. That is above 1 and below kHighestScale.
  ColumnPtr scales_for(const Batch& rows, int32_t scale);

  void persist(Archive& archive) { archive(counts_, total_, plan_); }

 private:
  // A group's scale is its share of the rows times the slope, within these limits.
  struct Plan {
    int64_t scale = 0;
    int64_t rows_left = 0;  // until the next plan
    double slope = 0;
    double least = 0;
    double most = 0;
  };

  // Returns each row's place in `counts_`.
  Vector<uint32_t> count(const Batch& rows);
  void make_plan(int32_t scale);
  double share_kept() const;

  Evaluator hash_;
  Vector<uint32_t> counts_;  // of recent rows, by hash; groups that collide count as one
  int64_t total_ = 0;
  Plan plan_;
};

}  // namespace dsms::engine
