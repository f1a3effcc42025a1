#include "engine/state/row_log.hpp"

#include <algorithm>
#include <bit>

#include "engine/data/archive.hpp"
#include "engine/data/tuning.hpp"

namespace dsms::engine {

namespace {
constexpr size_t kMostRowsPerHead = 2;
constexpr size_t kPrefetchDistance = 16;
}  // namespace

bool RowLog::shares(const Batch& rows) { return rows.size() > tuning.batch_rows / 16 + 1; }

void RowLog::append(const Batch& rows) {
  if (size() + rows.size() > INT32_MAX) throw MemoryLimitExceeded();
  if (shares(rows) || tail_.size() >= tuning.batch_rows) tail_ = {};
  if (tail_.size() == 0) chunks_.push_back({end_, rows});
  if (!shares(rows)) {
    tail_.append(rows);
    chunks_.back().rows = tail_.view();
  }
  end_ += rows.size();
}

void RowLog::drop_oldest(size_t count) {
  begin_ += count;
  links_.erase(links_.begin(), links_.begin() + static_cast<ptrdiff_t>(std::min(count, links_.size())));
  while (!chunks_.empty() && chunks_.front().end() <= begin_) chunks_.pop_front();
  if (chunks_.empty()) tail_ = {};
}

Batch RowLog::take_oldest() {
  const Chunk& chunk = chunks_.front();
  BatchBuilder rows;
  rows.append(chunk.rows, row_range(begin_ - chunk.first, chunk.end() - begin_));
  drop_oldest(rows.size());
  return rows.finish();
}

RowLog::Chunks::const_iterator RowLog::chunk_of(uint64_t number) const {
  return std::ranges::upper_bound(chunks_, number, {}, &Chunk::first) - 1;
}

Batch RowLog::gather(RowIds places) const {
  Vector<const Batch*> homes(places.size());
  Selection rows(places.size());
  const Chunk* chunk = &chunks_.front();
  for (size_t i = 0; i < places.size(); ++i) {
    const uint64_t number = begin_ + places[i];
    if (number < chunk->first || number >= chunk->end()) chunk = &*chunk_of(number);
    homes[i] = &chunk->rows;
    rows[i] = static_cast<RowId>(number - chunk->first);
  }
  Batch gathered(places.size());
  for (size_t position = 0; position < chunk->rows.width(); ++position) {
    auto column = make_column(chunk->rows.storage(position), places.size());
    visit(column->storage(), [&]<typename T>(T) {
      for (size_t i = 0; i < rows.size(); ++i) {
        const Column& source = homes[i]->column(position);
        source.is_null(rows[i]) ? column->set_null(i) : column->set(i, source.values<T>()[rows[i]]);
      }
    });
    gathered.add(std::move(column));
  }
  return gathered;
}

void RowLog::chain(const Hasher& hashes_of) {
  size_t linked = links_.size();
  while (links_.size() < size()) {
    const uint64_t first = begin_ + links_.size();
    const Chunk& chunk = *chunk_of(first);
    for (const uint32_t hash : hashes_of(chunk.rows.slice(first - chunk.first, chunk.end() - first)))
      links_.push_back({hash, 0});
  }
  if (size() >= kMostRowsPerHead * heads_.size()) {
    heads_ = Vector<uint32_t>(std::bit_ceil(size() + 1), static_cast<uint32_t>(begin_ - 1));
    linked = 0;
  }
  link(linked);
}

void RowLog::link(size_t first) {
  auto number = static_cast<uint32_t>(begin_ + first);
  auto ahead = links_.begin() + static_cast<ptrdiff_t>(std::min(first + kPrefetchDistance, links_.size()));
  for (auto each = links_.begin() + static_cast<ptrdiff_t>(first); each != links_.end(); ++each) {
    if (ahead != links_.end()) prefetch((ahead++)->hash);
    each->previous = std::exchange(heads_[each->hash & (heads_.size() - 1)], number++);
  }
}

void RowLog::Chunk::persist(Archive& archive) { archive(first, rows); }

void RowLog::persist(Archive& archive) { archive(chunks_, begin_, end_); }

}  // namespace dsms::engine
