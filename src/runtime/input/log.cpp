#include "runtime/input/log.hpp"

#include <algorithm>
#include <array>

#include "pg/guard.hpp"
#include "pg/version.hpp"
#include "runtime/input/log_table.hpp"
#include "runtime/shared/control.hpp"

extern "C" {
#include <access/heapam.h>
#include <access/table.h>
#include <access/xact.h>
#include <miscadmin.h>
#include <storage/bufmgr.h>
#include <utils/rel.h>
#include <utils/snapmgr.h>
}

namespace dsms::runtime {

namespace {

using log_table::kPieceBytes;

// Inside `pg::call`. The pieces of a record are in one table.
void read_bytes(std::span<const PieceAddress> pieces, size_t start, size_t size, std::string& bytes) {
  Relation table = table_open(pieces.front().table, AccessShareLock);
  for (size_t next = start; bytes.size() < size && next / kPieceBytes < pieces.size();) {
    const PieceAddress& piece = pieces[next / kPieceBytes];
    HeapTupleData tuple;
    ItemPointerSet(&tuple.t_self, piece.block, piece.offset);
    Buffer buffer = InvalidBuffer;
    if (!heap_fetch(table, SnapshotAny, &tuple, &buffer, false))
      throw pg::Error(ERRCODE_DATA_CORRUPTED, "a piece of a record is missing from the input log");
    const std::string_view payload = log_table::payload_of(log_table::values_of(&tuple, RelationGetDescr(table)));
    bytes += payload.substr(next % kPieceBytes, size - bytes.size());
    next += kPieceBytes - next % kPieceBytes;
    ReleaseBuffer(buffer);
  }
  table_close(table, NoLock);
}

// The pages for a large record. They are added in runs, which spares the kernel a page of zeros for each.
class AddedPages {
 public:
  void aim(Relation table, size_t pieces_left) {
    if (left_ == 0 && pieces_left < kShortestRun) return;
    if (left_ == 0) {
      left_ = std::min<size_t>(pieces_left, pg::kMostAddedPages);
      next_ = pg::add_empty_pages(table, left_);
    }
    RelationSetTargetBlock(table, next_++);
    --left_;
  }

 private:
  static constexpr size_t kShortestRun = 4;

  BlockNumber next_ = 0;
  uint32 left_ = 0;
};

void add_to_note(LogNote& note, ItemPointer place) {
  const BlockNumber block = ItemPointerGetBlockNumber(place);
  const OffsetNumber offset = ItemPointerGetOffsetNumber(place);
  if (note.pieces > 0 && (block != note.first_block + note.pieces || offset != note.offset)) {
    leave_note(note);
    note.first_piece += std::exchange(note.pieces, 0);
  }
  if (note.pieces++ > 0) return;
  note.first_block = block;
  note.offset = offset;
}

// Inside `pg::call`. The table only grows, so there is no free space to look for.
void insert_pieces(Oid relation, log_table::Values& values, std::string_view payload, LogNote& note) {
  Relation table = table_open(relation, RowExclusiveLock);
  note.file = table->rd_rel->relfilenode;
  std::array<bool, log_table::kColumns> nulls{};
  alignas(varlena) std::array<char, VARHDRSZ + kPieceBytes> piece;
  values[log_table::kPayload] = PointerGetDatum(piece.data());
  AddedPages pages;
  for (int number = 0; number == 0 || !payload.empty(); ++number) {
    pages.aim(table, (payload.size() + kPieceBytes - 1) / kPieceBytes);
    const size_t size = payload.copy(piece.data() + VARHDRSZ, kPieceBytes);
    payload.remove_prefix(size);
    SET_VARSIZE(piece.data(), VARHDRSZ + size);
    values[log_table::kPiece] = Int32GetDatum(number);
    HeapTuple tuple = heap_form_tuple(RelationGetDescr(table), values.data(), nulls.data());
    heap_insert(table, tuple, GetCurrentCommandId(true), HEAP_INSERT_SKIP_FSM, nullptr);
    add_to_note(note, &tuple->t_self);
    heap_freetuple(tuple);
  }
  leave_note(note);
  table_close(table, NoLock);
}

}  // namespace

Chunk Record::chunk(const ColumnFilter& is_wanted) const {
  std::string bytes;
  const auto read = [&](size_t start, size_t size) {
    if (pieces.empty()) return std::string_view(payload).substr(start, size);
    bytes.clear();
    bytes.reserve(std::min(size, pieces.size() * kPieceBytes));
    pg::call(read_bytes, pieces, start, size, bytes);
    return std::string_view(bytes);
  };
  return decode_payload(read, is_wanted);
}

LogPosition LogPosition::of(const SnapshotData* snapshot) {
  const uint64_t next = U64FromFullTransactionId(pg::call(ReadNextFullTransactionId));
  const auto widened = [&](TransactionId id) { return next - static_cast<TransactionId>(next - id); };
  LogPosition position{widened(snapshot->xmax), {}};
  for (const TransactionId id : std::span(snapshot->xip, snapshot->xcnt)) position.running.push_back(widened(id));
  return position;
}

bool LogPosition::covers(uint64_t transaction) const {
  return transaction < limit && std::ranges::find(running, transaction) == running.end();
}

void append_record(const RecordHeader& header, std::string_view payload, bool durable) {
  LogNote note{};
  note.transaction = U64FromFullTransactionId(pg::call(GetTopFullTransactionId));
  note.position = header.position;
  note.database = MyDatabaseId;
  note.table = log_table::number_of(log_table::active_segment(), durable);
  log_table::Values values{};
  values[log_table::kTransaction] = UInt64GetDatum(note.transaction);
  values[log_table::kPosition] = Int64GetDatum(header.position);
  values[log_table::kWritten] = UInt64GetDatum(next_stamp());
  values[log_table::kEarliest] = Int64GetDatum(header.earliest);
  values[log_table::kLatest] = Int64GetDatum(header.latest);
  values[log_table::kRelation] = ObjectIdGetDatum(header.relation);
  values[log_table::kKind] = Int32GetDatum(static_cast<int>(header.kind));
  pg::call(insert_pieces, log_table::relation_of(note.table), values, payload, note);
}

}  // namespace dsms::runtime
