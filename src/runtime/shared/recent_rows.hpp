// A stream's newest rows, which the worker keeps on the board for SELECT to read.
#pragma once

#include <deque>

#include "runtime/chunk.hpp"

namespace dsms::runtime {

constexpr size_t kRecentRows = 10000;

using ChunkMaker = std::function<Chunk()>;

class RecentRows {
 public:
  explicit RecentRows(Oid stream);

  // `rest` can give columns that the chunk lacks, until `complete` is next called.
  void add(const Chunk& chunk, ChunkMaker rest = nullptr);
  // Gets the rest of the chunks that are still recent.
  void complete();
  void clear();
  // Most chunks of a busy stream are old before this is next called, and so are never copied.
  void publish();

 private:
  struct Kept {
    Chunk chunk;  // empty once it is published
    size_t rows;
    size_t bytes;
    ChunkMaker rest;
  };

  void drop_oldest();
  void drop_surplus();

  Oid stream_;
  std::deque<Kept> kept_;
  size_t rows_ = 0;
  size_t bytes_ = 0;
  uint64_t first_ = 0;  // the number of the oldest chunk
  uint64_t first_incomplete_ = UINT64_MAX;
  uint64_t published_first_ = 0;
  uint64_t published_end_ = 0;
};

// Oldest first.
std::vector<Chunk> read_recent_rows(Oid stream);

}  // namespace dsms::runtime
