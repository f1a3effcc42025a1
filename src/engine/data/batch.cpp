#include "engine/data/batch.hpp"

#include <algorithm>
#include <numeric>

#include "engine/data/archive.hpp"

namespace dsms::engine {

const ColumnPtr& Batch::Slot::dense() const {
  if (pending) {
    auto gathered = make_column(column->storage(), 0);
    gathered->append(*column, *pending);
    column = std::move(gathered);
    pending = nullptr;
  }
  return column;
}

void Batch::append_to(Column& column, size_t position) const {
  const Slot& slot = slots_[position];
  slot.pending ? column.append(*slot.column, *slot.pending) : column.append(*slot.column, size_);
}

size_t Batch::bytes() const {
  size_t total = sizeof *this;
  for (const Slot& slot : slots_)
    total += sizeof slot + slot.column->bytes() * size_ / std::max<size_t>(1, slot.column->size());
  return total;
}

void Batch::set_weights(std::span<const Weight> weights) {
  auto column = make_column(Storage::kInt64, weights.size());
  std::copy(weights.begin(), weights.end(), column->values<Weight>());
  set_weights(std::move(column));
}

Batch Batch::select(Selection rows) const {
  Batch selected = *this;
  selected.size_ = rows.size();
  const auto chosen = std::make_shared<const Selection>(std::move(rows));

  // Neighbouring columns mostly wait on the same earlier selection, which then is composed once.
  std::shared_ptr<const Selection> earlier;
  std::shared_ptr<const Selection> composed;
  const auto narrow = [&](Slot& slot) {
    if (slot.pending && slot.pending != earlier) {
      earlier = slot.pending;
      Selection both(chosen->size());
      std::transform(chosen->begin(), chosen->end(), both.begin(), [&](RowId row) { return (*earlier)[row]; });
      composed = std::make_shared<const Selection>(std::move(both));
    }
    slot.pending = slot.pending ? composed : chosen;
  };
  for (Slot& slot : selected.slots_) narrow(slot);
  if (weights_.column) narrow(selected.weights_);
  return selected;
}

Batch Batch::slice(size_t first, size_t count) const {
  return count == size_ ? *this : select(row_range(first, count));
}

Batch Batch::project(const Positions& positions) const {
  Batch projected(size_);
  projected.slots_.reserve(positions.size());
  for (const size_t position : positions) projected.add(*this, position);
  projected.weights_ = weights_;
  return projected;
}

Batch Batch::negated() const {
  auto opposite = make_column(Storage::kInt64, size_);
  auto* values = opposite->values<Weight>();
  with_weights(weights(), [&](auto weight_of) {
    for (size_t row = 0; row < size_; ++row) values[row] = -weight_of(row);
  });
  Batch result = *this;
  result.set_weights(std::move(opposite));
  return result;
}

void Batch::persist(Archive& archive) {
  const auto persist_slot = [&](Slot& slot) {
    if (archive.restoring()) {
      slot = {Column::restore(archive, size_), nullptr};
    } else {
      slot.dense()->save(archive, size_);
    }
  };
  archive(size_);
  slots_.resize(archive.exchange(slots_.size()));
  for (Slot& slot : slots_) persist_slot(slot);
  if (archive.exchange(weights_.column != nullptr)) persist_slot(weights_);
}

void BatchBuilder::make_columns(const Batch& like) {
  while (columns_.size() < like.width()) columns_.push_back(make_column(like.storage(columns_.size()), 0));
}

void BatchBuilder::append(const Batch& batch) {
  make_columns(batch);
  for (size_t i = 0; i < batch.width(); ++i) batch.append_to(*columns_[i], i);
  size_ += batch.size();
}

void BatchBuilder::append(const Batch& batch, RowIds rows) {
  make_columns(batch);
  for (size_t i = 0; i < batch.width(); ++i) columns_[i]->append(batch.column(i), rows);
  size_ += rows.size();
}

Batch BatchBuilder::view() const {
  Batch batch(size_);
  for (const auto& column : columns_) batch.add(column);
  return batch;
}

Batch BatchBuilder::finish() {
  Batch batch = view();
  *this = {};
  return batch;
}

void BatchBuilder::persist(Archive& archive) {
  const Batch rows = archive.exchange(view());
  if (archive.restoring()) append(rows);
}

Selection row_range(size_t first, size_t count) {
  Selection rows(count);
  std::iota(rows.begin(), rows.end(), static_cast<RowId>(first));
  return rows;
}

Positions all_positions(size_t width) {
  Positions positions(width);
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}

}  // namespace dsms::engine
