#pragma once

#include <functional>

#include "engine/data/batch.hpp"

namespace dsms::engine {

using BatchConsumer = std::function<void(const Batch&)>;

// Rows in the order in which they came, with their weights.
class RowBuffer {
 public:
  bool empty() const { return chunks_.empty() && tail_.size() == 0; }

  // Copies the rows, so that they are counted and keep nothing else alive.
  void copy(const Batch& batch);
  // Keeps the batch itself.
  void share(const Batch& batch);
  // For rows that will soon be drained: shares the first few batches, and copies the rest.
  void hold(const Batch& batch);

  void scan(const BatchConsumer& consumer);
  // As `scan`, and leaves the buffer empty.
  void drain(const BatchConsumer& consumer);
  // All the rows as one batch. They must have no weights.
  Batch take();

  void persist(Archive& archive);

 private:
  void seal();

  Vector<Batch> chunks_;
  BatchBuilder tail_;
};

}  // namespace dsms::engine
