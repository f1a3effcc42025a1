#pragma once

#include "engine/state/row_buffer.hpp"
#include "engine/state/row_table.hpp"

namespace dsms::engine {

// Rows with their summed weights: a Z-set. A row whose weight comes to zero is dropped.
class RowBag {
 public:
  RowBag(const Types& types, Sameness sameness) : table_(types, sameness) {}

  bool empty() const { return table_.size() == 0; }
  void add(const Batch& batch);
  void scan(const BatchConsumer& consumer);
  // Empties the bag into one batch, in canonical order: the same whatever order the rows came in.
  Batch take();
  void clear();
  void persist(Archive& archive);

 private:
  Batch weighted(RowIds ids) const;

  RowTable table_;
  Vector<Weight> weights_;
};

// Passes on each row as many times as its weight says, with no weights. Rows that weigh less than 1 are left out.
void expand(const Batch& batch, const BatchConsumer& consumer);

}  // namespace dsms::engine
