// Streams' archives: the rows that queries were given, in their order, as chunks in a table.
#pragma once

#include "pg/catalog.hpp"
#include "runtime/chunk.hpp"

namespace dsms::runtime {

// The worker's end.
class ArchiveWriter {
 public:
  // `first_row` is the number of the chunk's first row, and no row from there on is before `clock`. Rows that are in
  // the archive already, because they came before a crash, are left out.
  void add(const pg::StreamEntry& stream, const Chunk& chunk, int64_t first_row, engine::Time clock);
  void flush(const pg::StreamEntry& stream);
  void drop_old(const pg::StreamEntry& stream, engine::Time clock);

 private:
  std::vector<Chunk::Attribute> attributes_;
  engine::BatchBuilder rows_;
  size_t bytes_ = 0;
  engine::Time clock_ = engine::kBeginning;  // before the rows that are gathering
  std::optional<int64_t> end_row_;
  std::optional<engine::Time> oldest_ends_;  // the latest time in the oldest chunk
};

// The chunks with rows numbered in [next_row, end_row) that may have a time from `from` to `to`.
struct ArchiveCursor {
  Oid stream = InvalidOid;
  int64_t next_row = 0;
  int64_t end_row = 0;
  engine::Time from = engine::kBeginning;
  engine::Time to = engine::kNever;

  struct Piece {
    Chunk chunk;
    engine::Time clock;  // no row from here on is earlier
  };
  std::optional<Piece> next();
};

// The number after that of the stream's last archived row.
int64_t archive_end(Oid stream);

}  // namespace dsms::runtime
