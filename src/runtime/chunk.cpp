#include "runtime/chunk.hpp"

#include <algorithm>

namespace dsms::runtime {

std::optional<size_t> Chunk::position_of(int number) const {
  const auto found = std::ranges::find(attributes, number, &Attribute::number);
  return found == attributes.end() ? std::nullopt : std::optional<size_t>(found - attributes.begin());
}

std::span<const engine::Time> Chunk::times(int number) const {
  return {rows.column(position_of(number).value_or(0)).values<engine::Time>(), rows.size()};
}

std::optional<engine::Batch> Chunk::project(const std::vector<Attribute>& wanted) const {
  engine::Positions positions;
  positions.reserve(wanted.size());
  for (const Attribute& attribute : wanted) {
    positions.push_back(std::ranges::find(attributes, attribute) - attributes.begin());
    if (positions.back() == attributes.size()) return std::nullopt;
  }
  return rows.project(positions);
}

ChunkBuilder::ChunkBuilder(std::vector<Chunk::Attribute> attributes) : attributes_(std::move(attributes)) {
  for (const Chunk::Attribute& attribute : attributes_) {
    columns_.push_back(engine::make_column(converters_.emplace_back(attribute.type).storage(), 0));
  }
}

void ChunkBuilder::grow() {
  capacity_ = std::max<size_t>(1, capacity_ * 2);
  for (const auto& column : columns_) column->resize(capacity_);
}

void ChunkBuilder::store(size_t position, Datum value, bool is_null) {
  engine::Column& column = *columns_[position];
  converters_[position].store(value, is_null, column, size_);
  if (column.storage() == engine::Storage::kBytes) variable_bytes_ += column.values<engine::Bytes>()[size_].size();
}

void ChunkBuilder::add(const Datum* values, const bool* nulls, const std::vector<int>& places, engine::Weight weight) {
  begin_row();
  for (size_t i = 0; i < columns_.size(); ++i) store(i, values[places[i]], nulls[places[i]]);
  if (weight != 1 || !weights_.empty()) {
    weights_.resize(size_, 1);
    weights_.push_back(weight);
  }
  end_row(0);
}

Chunk ChunkBuilder::view() const {
  Chunk chunk{attributes_, engine::Batch(size_)};
  for (const auto& column : columns_) chunk.rows.add(column);
  if (!weights_.empty()) chunk.rows.set_weights(weights_);
  return chunk;
}

Chunk ChunkBuilder::finish() {
  for (const auto& column : columns_) column->resize(size_);
  Chunk chunk = view();
  capacity_ = 0;
  clear();
  return chunk;
}

void ChunkBuilder::clear() {
  for (auto& column : columns_) {
    if (column.use_count() > 1 || column->nulls() != nullptr || column->storage() == engine::Storage::kBytes)
      column = engine::make_column(column->storage(), capacity_);
  }
  weights_.clear();
  size_ = variable_bytes_ = 0;
}

void RowLoader::load(const engine::Batch& batch, size_t row, Datum* values, bool* nulls) const {
  for (size_t i = 0; i < converters_.size(); ++i) {
    const engine::Column& column = batch.column(i);
    nulls[i] = column.is_null(row);
    values[i] = nulls[i] ? 0 : converters_[i].load(column, row);
  }
}

}  // namespace dsms::runtime
