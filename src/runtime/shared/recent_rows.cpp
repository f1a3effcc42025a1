#include "runtime/shared/recent_rows.hpp"

#include <algorithm>

#include "runtime/shared/board.hpp"

namespace dsms::runtime {

namespace {

using board::Topic;

constexpr size_t kRecentBytes = size_t{8} << 20;

struct Range {
  uint64_t first = 0;
  uint64_t end = 0;
};

Range published_range(Oid stream) { return board::get<Range>({Topic::kRecentRange, stream}).value_or(Range{}); }

}  // namespace

RecentRows::RecentRows(Oid stream) : stream_(stream) {
  // What an earlier worker left is replaced.
  const Range old = published_range(stream);
  published_first_ = old.first;
  first_ = published_end_ = old.end;
}

void RecentRows::add(const Chunk& chunk, ChunkMaker rest) {
  kept_.push_back({chunk, chunk.rows.size(), chunk.rows.bytes(), std::move(rest)});
  rows_ += kept_.back().rows;
  bytes_ += kept_.back().bytes;
  drop_surplus();
  if (kept_.back().rest) first_incomplete_ = std::min(first_incomplete_, first_ + kept_.size() - 1);
}

// From the newest back, since their bytes may crowd out the older ones.
void RecentRows::complete() {
  const uint64_t oldest = std::exchange(first_incomplete_, UINT64_MAX);
  for (uint64_t end = first_ + kept_.size(); end > std::max(first_, oldest); --end) {
    Kept& kept = kept_[end - 1 - first_];
    if (!kept.rest) continue;
    const Chunk rest = std::exchange(kept.rest, nullptr)();
    kept.chunk.attributes.insert(kept.chunk.attributes.end(), rest.attributes.begin(), rest.attributes.end());
    kept.chunk.rows.add(rest.rows);
    kept.bytes += rest.rows.bytes();
    bytes_ += rest.rows.bytes();
    drop_surplus();
  }
}

void RecentRows::drop_surplus() {
  while (rows_ - kept_.front().rows >= kRecentRows || bytes_ - kept_.front().bytes >= kRecentBytes) drop_oldest();
}

void RecentRows::drop_oldest() {
  rows_ -= kept_.front().rows;
  bytes_ -= kept_.front().bytes;
  kept_.pop_front();
  ++first_;
}

void RecentRows::clear() {
  while (!kept_.empty()) drop_oldest();
}

void RecentRows::publish() {
  const uint64_t end = first_ + kept_.size();
  if (first_ == published_first_ && end == published_end_) return;
  for (uint64_t number = std::max(first_, published_end_); number < end; ++number) {
    board::put({Topic::kRecentChunk, stream_, number}, std::exchange(kept_[number - first_].chunk, {}));
  }
  board::put({Topic::kRecentRange, stream_}, Range{first_, end});
  for (uint64_t number = published_first_; number < std::min(first_, published_end_); ++number) {
    board::erase({Topic::kRecentChunk, stream_, number});
  }
  published_first_ = first_;
  published_end_ = end;
}

std::vector<Chunk> read_recent_rows(Oid stream) {
  std::vector<Chunk> chunks;
  size_t rows = 0;
  // From the newest back, since the worker may be erasing the oldest.
  const Range range = published_range(stream);
  for (uint64_t number = range.end; number > range.first && rows < kRecentRows; --number) {
    std::optional<Chunk> chunk = board::get<Chunk>({Topic::kRecentChunk, stream, number - 1});
    if (!chunk) break;
    const size_t wanted = std::min(chunk->rows.size(), kRecentRows - rows);
    chunk->rows = chunk->rows.slice(chunk->rows.size() - wanted, wanted);
    rows += wanted;
    chunks.push_back(std::move(*chunk));
  }
  std::ranges::reverse(chunks);
  return chunks;
}

}  // namespace dsms::runtime
