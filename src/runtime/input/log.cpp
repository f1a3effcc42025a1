#include "runtime/input/log.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "pg/catalog.hpp"
#include "pg/memory_context.hpp"
#include "pg/sql.hpp"
#include "runtime/serial.hpp"
#include "runtime/shared/control.hpp"

extern "C" {
#include <access/genam.h>
#include <access/table.h>
#include <access/xact.h>
#include <catalog/indexing.h>
#include <miscadmin.h>
#include <storage/bufmgr.h>
#include <storage/lmgr.h>
#include <utils/fmgroids.h>
#include <utils/rel.h>
#include <utils/snapmgr.h>
}

namespace dsms::runtime {

namespace {

enum Column : uint8_t { kTransaction, kPosition, kWritten, kEarliest, kLatest, kRelation, kKind, kPayload, kColumns };

constexpr std::array<std::array<const char*, 2>, 2> kTables = {
    {{"unlogged_input_0", "logged_input_0"}, {"unlogged_input_1", "logged_input_1"}}};

int active_segment() {
  const LockedControl locked;
  const WorkerSlot* slot = locked->find(MyDatabaseId);
  return slot != nullptr ? slot->log_segment : 0;
}

void add_record(HeapTuple tuple, TupleDesc description, std::vector<Record>& records) {
  std::array<Datum, kColumns> values{};
  std::array<bool, kColumns> nulls{};
  heap_deform_tuple(tuple, description, values.data(), nulls.data());
  Record& record = records.emplace_back();
  record.transaction = DatumGetUInt64(values[kTransaction]);
  record.position = DatumGetInt64(values[kPosition]);
  record.written = DatumGetUInt64(values[kWritten]);
  record.earliest = DatumGetInt64(values[kEarliest]);
  record.latest = DatumGetInt64(values[kLatest]);
  record.relation = DatumGetObjectId(values[kRelation]);
  record.kind = static_cast<RecordKind>(DatumGetInt32(values[kKind]));
  const char* payload = DatumGetPointer(values[kPayload]);
  record.stored_payload.assign(payload, VARSIZE_ANY(payload));
}

void read_table(const char* name, const LogPosition& position, Snapshot snapshot, std::vector<Record>& records) {
  const Oid relation = pg::system_table(name);
  pg::call([&] {
    Relation table = table_open(relation, AccessShareLock);
    const Oid index = linitial_oid(RelationGetIndexList(table));
    const auto scan_for = [&](StrategyNumber strategy, RegProcedure comparison, uint64_t transaction) {
      ScanKeyData key;
      ScanKeyInit(&key, kTransaction + 1, strategy, comparison, UInt64GetDatum(transaction));
      SysScanDesc scan = systable_beginscan(table, index, true, snapshot, 1, &key);
      while (HeapTuple tuple = systable_getnext(scan)) add_record(tuple, RelationGetDescr(table), records);
      systable_endscan(scan);
    };
    if (RelationGetNumberOfBlocks(table) > 0) {
      for (const uint64_t transaction : position.running) scan_for(BTEqualStrategyNumber, F_XID8EQ, transaction);
      scan_for(BTGreaterEqualStrategyNumber, F_XID8GE, position.limit);
    }
    table_close(table, NoLock);
  });
}

size_t table_bytes(const char* name) {
  const Oid relation = pg::system_table(name);
  return pg::call([&] {
    size_t blocks = 0;
    for (Oid part = relation; part != InvalidOid;) {
      Relation table = table_open(part, AccessShareLock);
      blocks += RelationGetNumberOfBlocks(table);
      part = table->rd_rel->reltoastrelid;
      table_close(table, AccessShareLock);
    }
    return blocks * BLCKSZ;
  });
}

bool try_to_empty(const char* name, const LogPosition& saved) {
  if (table_bytes(name) == 0) return true;
  if (!pg::call(ConditionalLockRelationOid, pg::system_table(name), AccessExclusiveLock)) return false;
  std::vector<Record> unsaved;
  Snapshot snapshot = pg::call([] { return RegisterSnapshot(GetLatestSnapshot()); });
  read_table(name, saved, snapshot, unsaved);
  pg::call(UnregisterSnapshot, snapshot);
  if (unsaved.empty()) pg::system_sql(fmt::format("TRUNCATE dsms.{}", name));
  return unsaved.empty();
}

}  // namespace

Chunk Record::chunk() const { return deserialise<Chunk>(pg::text_of(PointerGetDatum(stored_payload.data()))); }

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
  const Oid relation = pg::system_table(kTables[active_segment()][durable ? 1 : 0]);
  const pg::Scratch scratch;
  std::array<Datum, kColumns> values{};
  std::array<bool, kColumns> nulls{};
  values[kTransaction] = UInt64GetDatum(U64FromFullTransactionId(pg::call(GetTopFullTransactionId)));
  values[kPosition] = Int64GetDatum(header.position);
  values[kWritten] = UInt64GetDatum(next_stamp());
  values[kEarliest] = Int64GetDatum(header.earliest);
  values[kLatest] = Int64GetDatum(header.latest);
  values[kRelation] = ObjectIdGetDatum(header.relation);
  values[kKind] = Int32GetDatum(static_cast<int>(header.kind));
  values[kPayload] = pg::Value(pg::AsBytes{payload}).datum;
  pg::call([&] {
    Relation table = table_open(relation, RowExclusiveLock);
    PushActiveSnapshot(GetTransactionSnapshot());
    CatalogTupleInsert(table, heap_form_tuple(RelationGetDescr(table), values.data(), nulls.data()));
    PopActiveSnapshot();
    table_close(table, NoLock);
  });
}

std::vector<Record> read_records(const LogPosition& position, SnapshotData* snapshot) {
  std::vector<Record> records;
  for (const auto& segment : kTables) {
    for (const char* name : segment) read_table(name, position, snapshot, records);
  }
  // Every transaction writes a record as it commits.
  std::map<uint64_t, uint64_t> committed;
  for (const Record& record : records)
    committed[record.transaction] = std::max(committed[record.transaction], record.written);
  for (Record& record : records) record.written = committed[record.transaction];
  std::ranges::sort(records, {}, [](const Record& record) { return std::pair(record.written, record.position); });
  return records;
}

size_t log_bytes() {
  size_t total = 0;
  for (const auto& segment : kTables) total += table_bytes(segment[0]) + table_bytes(segment[1]);
  return total;
}

void recycle_log(const LogPosition& saved) {
  const int spare = 1 - active_segment();
  if (std::ranges::all_of(kTables[spare], [&](const char* name) { return try_to_empty(name, saved); })) {
    LockedControl()->find(MyDatabaseId)->log_segment = spare;
  }
}

}  // namespace dsms::runtime
