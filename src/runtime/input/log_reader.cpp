#include "runtime/input/log_reader.hpp"

#include <algorithm>

#include "pg/guard.hpp"
#include "pg/sql.hpp"
#include "runtime/shared/control.hpp"

extern "C" {
#include <access/heapam.h>
#include <access/table.h>
#include <access/tableam.h>
#include <miscadmin.h>
#include <storage/bufmgr.h>
#include <storage/lmgr.h>
#include <utils/rel.h>
#include <utils/snapmgr.h>
}

namespace dsms::runtime {

namespace {

constexpr size_t kLargestSmallPayload = 2048;

// Its lock stays until the transaction ends, and keeps it from being rewritten.
struct LockedLogTable {
  explicit LockedLogTable(uint8_t number) : relation(log_table::relation_of(number)) {
    pg::call([&] {
      Relation table = table_open(relation, AccessShareLock);
      file = table->rd_rel->relfilenode;
      blocks = RelationGetNumberOfBlocks(table);
      table_close(table, NoLock);
    });
  }

  Oid relation;
  Oid file = InvalidOid;
  BlockNumber blocks = 0;
};

auto piece_order(const LogNote& note) { return std::tuple(note.transaction, note.position, note.first_piece); }

bool is_same_record(const LogNote& one, const LogNote& other) {
  return one.transaction == other.transaction && one.position == other.position;
}

LogNote note_of(HeapTuple tuple, Relation table, uint8_t number) {
  const log_table::Values values = log_table::values_of(tuple, RelationGetDescr(table));
  return {.transaction = DatumGetUInt64(values[log_table::kTransaction]),
          .position = DatumGetInt64(values[log_table::kPosition]),
          .first_piece = DatumGetUInt32(values[log_table::kPiece]),
          .pieces = 1,
          .database = MyDatabaseId,
          .file = table->rd_rel->relfilenode,
          .first_block = ItemPointerGetBlockNumber(&tuple->t_self),
          .offset = ItemPointerGetOffsetNumber(&tuple->t_self),
          .table = number};
}

// Inside `pg::call`. Returns false if the record was rolled back; a vacuum may have given its place to another since.
bool read_first_piece(Relation table, const LogNote& note, Snapshot snapshot, Record& record) {
  HeapTupleData tuple;
  ItemPointerSet(&tuple.t_self, note.first_block, note.offset);
  Buffer buffer = InvalidBuffer;
  if (!heap_fetch(table, snapshot, &tuple, &buffer, false)) return false;
  const log_table::Values values = log_table::values_of(&tuple, RelationGetDescr(table));
  record.transaction = DatumGetUInt64(values[log_table::kTransaction]);
  record.position = DatumGetInt64(values[log_table::kPosition]);
  record.written = DatumGetUInt64(values[log_table::kWritten]);
  record.earliest = DatumGetInt64(values[log_table::kEarliest]);
  record.latest = DatumGetInt64(values[log_table::kLatest]);
  record.relation = DatumGetObjectId(values[log_table::kRelation]);
  record.kind = static_cast<RecordKind>(DatumGetInt32(values[log_table::kKind]));
  const std::string_view payload = log_table::payload_of(values);
  if (payload.size() <= kLargestSmallPayload) {
    record.payload = payload;
  } else {
    record.pieces.resize(1);
  }
  ReleaseBuffer(buffer);
  return record.transaction == note.transaction && record.position == note.position;
}

// A scan and a writer may both have told of a piece.
void place_pieces(std::span<const LogNote> notes, Oid table, std::vector<PieceAddress>& pieces) {
  for (const LogNote& note : notes) {
    pieces.resize(std::max<size_t>(pieces.size(), note.first_piece + note.pieces));
    for (uint32_t i = 0; i < note.pieces; ++i)
      pieces[note.first_piece + i] = {table, note.first_block + i, note.offset};
  }
}

// They come in order of transaction. Every transaction writes a record as it commits.
void sort_by_commit(std::vector<Record>& records) {
  for (auto first = records.begin(); first != records.end();) {
    const auto end = std::ranges::upper_bound(first, records.end(), first->transaction, {}, &Record::transaction);
    const uint64_t committed = std::ranges::max_element(first, end, {}, &Record::written)->written;
    for (; first != end; ++first) first->written = committed;
  }
  const auto commit_order = [](const Record& record) { return std::pair(record.written, record.position); };
  if (!std::ranges::is_sorted(records, {}, commit_order)) std::ranges::sort(records, {}, commit_order);
}

}  // namespace

std::vector<Record> LogReader::read(SnapshotData* snapshot) {
  // After the snapshot was taken, so all that it sees has been noted.
  catch_up();
  position_ = LogPosition::of(snapshot);
  const auto ended =
      std::ranges::partition(unread_, [&](const LogNote& n) { return !position_.covers(n.transaction); });
  std::ranges::sort(ended, {}, piece_order);
  std::vector<Record> records;
  add_records(ended, snapshot, records);
  unread_.erase(ended.begin(), ended.end());
  sort_by_commit(records);
  return records;
}

// Afterwards `unread_` has every piece beyond the position, at addresses that hold until the transaction ends.
void LogReader::catch_up() {
  if (!take_notes(unread_) || !has_scanned_) return scan();
  std::array<Oid, log_table::kNames.size()> files{};
  const auto is_stale = [&](const LogNote& note) {
    if (files[note.table] == InvalidOid) files[note.table] = LockedLogTable(note.table).file;
    return note.file != files[note.table];
  };
  if (std::ranges::any_of(unread_, is_stale)) scan();
}

void LogReader::scan() {
  std::vector<LockedLogTable> tables;
  while (tables.size() < log_table::kNames.size()) tables.emplace_back(tables.size());
  take_notes(unread_);
  unread_.clear();
  pg::call([&] {
    for (size_t number = 0; number < tables.size(); ++number) {
      Relation table = table_open(tables[number].relation, NoLock);
      TableScanDesc scan = table_beginscan(table, SnapshotAny, 0, nullptr);
      while (HeapTuple tuple = heap_getnext(scan, ForwardScanDirection)) {
        const LogNote note = note_of(tuple, table, number);
        if (!position_.covers(note.transaction)) unread_.push_back(note);
      }
      table_endscan(scan);
      table_close(table, NoLock);
    }
  });
  has_scanned_ = true;
}

void LogReader::add_records(std::span<const LogNote> notes, SnapshotData* snapshot, std::vector<Record>& records) {
  std::array<Relation, log_table::kNames.size()> tables{};
  std::array<BlockNumber, log_table::kNames.size()> blocks{};
  pg::call([&] {
    for (auto first = notes.begin(), end = first; first != notes.end(); first = end) {
      const LogNote& head = *first;
      end = std::find_if(first, notes.end(), [&](const LogNote& note) { return !is_same_record(note, head); });
      Relation& table = tables[head.table];
      if (table == nullptr) {
        table = table_open(log_table::relation_of(head.table), NoLock);
        blocks[head.table] = RelationGetNumberOfBlocks(table);
      }
      // A vacuum may have cut off what was rolled back.
      if (head.first_block >= blocks[head.table]) continue;
      Record& record = records.emplace_back();
      if (!read_first_piece(table, head, snapshot, record)) {
        records.pop_back();
        continue;
      }
      if (!record.pieces.empty()) place_pieces({first, end}, RelationGetRelid(table), record.pieces);
      last_read_[head.table] = head.transaction;
    }
    for (Relation table : tables) {
      if (table != nullptr) table_close(table, NoLock);
    }
  });
}

void LogReader::recycle(const LogPosition& saved) {
  const int spare = 1 - log_table::active_segment();
  if (try_to_empty(log_table::number_of(spare, false), saved) && try_to_empty(log_table::number_of(spare, true), saved))
    LockedControl()->find(MyDatabaseId)->log_segment = spare;
}

bool LogReader::try_to_empty(uint8_t table, const LogPosition& saved) {
  const LockedLogTable locked(table);
  if (locked.blocks == 0) return true;
  if (!saved.covers(last_read_[table])) return false;
  if (!pg::call(ConditionalLockRelationOid, locked.relation, AccessExclusiveLock)) return false;
  catch_up();
  if (std::ranges::find(unread_, table, &LogNote::table) != unread_.end()) return false;
  pg::system_sql(fmt::format("TRUNCATE dsms.{}", log_table::kNames[table]));
  return true;
}

bool LogReader::is_empty() {
  for (size_t table = 0; table < log_table::kNames.size(); ++table) {
    if (LockedLogTable(table).blocks > 0) return false;
  }
  return true;
}

}  // namespace dsms::runtime
