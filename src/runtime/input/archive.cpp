#include "runtime/input/archive.hpp"

#include <algorithm>

#include "pg/memory_context.hpp"
#include "pg/sql.hpp"
#include "plan/node.hpp"
#include "runtime/format.hpp"
#include "runtime/serial.hpp"

namespace dsms::runtime {

namespace {

using engine::Time;

constexpr size_t kChunkBytes = size_t{1} << 20;

}  // namespace

void ArchiveWriter::add(const pg::StreamEntry& stream, const Chunk& chunk, int64_t first_row, Time clock) {
  const int64_t archived = end_row_ ? *end_row_ : archive_end(stream.relation);
  end_row_ = archived;
  const auto count = static_cast<int64_t>(chunk.rows.size());
  const int64_t known = std::max<int64_t>(archived - first_row, 0);
  if (known >= count) return;
  if (chunk.attributes != attributes_ || bytes_ >= kChunkBytes) flush(stream);
  if (rows_.size() == 0) clock_ = clock;
  attributes_ = chunk.attributes;
  rows_.append(known == 0 ? chunk.rows : chunk.rows.slice(known, count - known));
  bytes_ += chunk.rows.bytes();
  end_row_ = first_row + count;
}

void ArchiveWriter::flush(const pg::StreamEntry& stream) {
  if (rows_.size() == 0) return;
  const Chunk chunk{attributes_, std::exchange(rows_, {}).finish()};
  // A late row that was admitted counts at a later time than it shows.
  const Time earliest = std::ranges::min(chunk.times(stream.time_column));
  const Time latest = std::ranges::max(chunk.times(plan::kRowTime));
  const pg::Scratch scratch;
  pg::system_sql("INSERT INTO dsms.archive VALUES ($1, $2, $3, $4, $5, $6, $7)",
                 {stream.relation, end_row_, pg::AsTime{clock_}, pg::AsTime{earliest}, pg::AsTime{latest}, kFormat,
                  pg::AsBytes{serialise(chunk)}});
  bytes_ = 0;
  if (oldest_ends_ == engine::kNever) oldest_ends_ = latest;
}

void ArchiveWriter::drop_old(const pg::StreamEntry& stream, Time clock) {
  const Time kept_from = stream.archive ? engine::shifted(clock, -*stream.archive) : engine::kNever;
  if (oldest_ends_.value_or(engine::kBeginning) >= kept_from) return;
  std::optional<int64_t> first_kept;
  oldest_ends_ = engine::kNever;
  pg::system_sql("SELECT end_row, latest FROM dsms.archive WHERE relation = $1 AND latest >= $2 ORDER BY 1 LIMIT 1",
                 {stream.relation, pg::AsTime{kept_from}}, [&](const pg::Row& row) {
                   first_kept = DatumGetInt64(row[0]);
                   oldest_ends_ = DatumGetInt64(row[1]);
                 });
  pg::system_sql("DELETE FROM dsms.archive WHERE relation = $1 AND end_row < $2",
                 {stream.relation, first_kept.value_or(std::numeric_limits<int64_t>::max())});
}

std::optional<ArchiveCursor::Piece> ArchiveCursor::next() {
  std::optional<Piece> piece;
  const auto read = [&](const pg::Row& row) {
    check_format(DatumGetInt32(row[3]), "the archive of a stream");
    next_row = DatumGetInt64(row[0]);
    piece = {deserialise<Chunk>(pg::text_of(row[2])), DatumGetInt64(row[1])};
  };
  pg::system_sql(R"(
      SELECT end_row, coalesce(clock, '-infinity'), data, format FROM dsms.archive
      WHERE relation = $1 AND end_row > $2 AND end_row <= $3 AND (latest < $4 OR earliest > $5) IS NOT TRUE
      ORDER BY end_row LIMIT 1)",
                 {stream, next_row, end_row, pg::AsTime{from}, pg::AsTime{to}}, read);
  return piece;
}

int64_t archive_end(Oid stream) {
  int64_t end = 0;
  pg::system_sql("SELECT max(end_row) FROM dsms.archive WHERE relation = $1", {stream},
                 [&](const pg::Row& row) { end = DatumGetInt64(row[0]); });
  return end;
}

}  // namespace dsms::runtime
