#include "engine/state/row_buffer.hpp"

#include "engine/data/archive.hpp"
#include "engine/data/tuning.hpp"

namespace dsms::engine {

namespace {
constexpr size_t kMostSharedBatches = 32;
}  // namespace

void RowBuffer::copy(const Batch& batch) {
  const Weight* weights = batch.weights();
  if (weights != nullptr || tail_.size() + batch.size() > tuning.batch_rows) seal();
  tail_.append(batch);
  if (weights == nullptr) return;
  seal();
  chunks_.back().set_weights({weights, batch.size()});
}

void RowBuffer::share(const Batch& batch) {
  seal();
  chunks_.push_back(batch);
}

void RowBuffer::hold(const Batch& batch) {
  if (chunks_.size() < kMostSharedBatches) {
    share(batch);
  } else {
    copy(batch);
  }
}

void RowBuffer::seal() {
  if (tail_.size() > 0) chunks_.push_back(tail_.finish());
}

void RowBuffer::scan(const BatchConsumer& consumer) {
  seal();
  for (const Batch& chunk : chunks_) consumer(chunk);
}

void RowBuffer::drain(const BatchConsumer& consumer) {
  seal();
  for (Batch& chunk : std::exchange(chunks_, {})) consumer(std::exchange(chunk, {}));
}

Batch RowBuffer::take() {
  BatchBuilder all;
  drain([&](const Batch& chunk) { all.append(chunk); });
  return all.finish();
}

void RowBuffer::persist(Archive& archive) { archive(chunks_, tail_); }

}  // namespace dsms::engine
