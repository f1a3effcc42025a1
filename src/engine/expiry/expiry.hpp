// Finds the stored rows of a join's side, or the groups, that no new row will meet: those that are spent. It decides
// only as an instant closes, so even with rows that break a constraint nothing depends on the size of batches.
//   State:  a timer or a list entry for each row and rule, and a monitor for each declared constraint.
#pragma once

#include "engine/data/archive.hpp"
#include "engine/expiry/rule.hpp"
#include "engine/host.hpp"

namespace dsms::engine {

class Expiry {
 public:
  Expiry(const ExpiryRules& rules, const Fields& fields);
  Expiry(Expiry&&) = delete;
  ~Expiry();

  bool empty() const { return watches_.empty(); }
  // The rules' inputs, numbered in their order.
  size_t inputs() const { return inputs_.size(); }
  void observe(size_t input, const Batch& rows);

  // These three follow in this order, once all inputs have been flushed.
  void close_instant(Time next);
  // For each row, whether it is spent already. Rows that are need not be watched.
  Vector<Bool> are_spent(const Batch& rows);
  // Passes over kNoRow, and over the rows that are being watched.
  void watch(RowIds ids, const Batch& rows);

  // The rows that have become spent, which are then no longer watched.
  Selection take_spent();
  // Returns whether the row was being watched.
  bool release(RowId id);

  void count_violations(OperatorStatistics& statistics) const;
  void persist(Archive& archive);

  class Watch;

 private:
  std::vector<std::unique_ptr<Watch>> watches_;
  std::vector<std::pair<Watch*, size_t>> inputs_;  // with the watch's own number for it
  Vector<Bool> watched_;
};

}  // namespace dsms::engine
