#include "runtime/input/table_scan.hpp"

#include "pg/memory_context.hpp"
#include "pg/sql.hpp"

extern "C" {
#include <access/table.h>
#include <access/tableam.h>
#include <executor/tuptable.h>
#include <miscadmin.h>
#include <utils/lsyscache.h>
#include <utils/rel.h>
}

namespace dsms::runtime {

namespace {

constexpr const char* kTree = R"(
  WITH RECURSIVE tree (member) AS (SELECT $1::oid UNION SELECT inhrelid FROM pg_inherits, tree WHERE inhparent = member)
  SELECT member, relfilenode FROM tree JOIN pg_class c ON c.oid = member WHERE relkind = 'r' ORDER BY 1)";

}  // namespace

ColumnMap::ColumnMap(Oid table, const std::vector<int>& columns, const RelationData* member) {
  for (const int column : columns) {
    const Oid type = pg::call(get_atttype, table, column);
    if (type == InvalidOid) continue;
    const AttrNumber place =
        pg::call(get_attnum, RelationGetRelid(member), pg::call(get_attname, table, column, false));
    if (place <= 0) continue;
    attributes.push_back({column, type});
    places.push_back(place - 1);
  }
}

void scan_table(RelationData* table, const ColumnMap& columns, SnapshotData* snapshot, const ScanConsumer& consumer) {
  TupleTableSlot* slot = pg::call(table_slot_create, table, nullptr);
  TableScanDesc scan = pg::call(table_beginscan_strat, table, snapshot, 0, nullptr, true, false);
  ChunkBuilder rows(columns.attributes);
  std::vector<ItemPointerData> addresses;
  for (bool more = true; more; addresses.clear()) {
    const pg::Scratch scratch;
    pg::call([&] {
      while (!rows.full() && (more = table_scan_getnextslot(scan, ForwardScanDirection, slot))) {
        slot_getallattrs(slot);
        rows.add(slot->tts_values, slot->tts_isnull, columns.places);
        addresses.push_back(slot->tts_tid);
      }
    });
    if (!addresses.empty()) consumer(rows.finish().rows, addresses);
  }
  pg::call(table_endscan, scan);
  pg::call(ExecDropSingleTupleTableSlot, slot);
}

void scan_table_tree(Oid table, const std::vector<int>& columns, SnapshotData* snapshot, const ScanConsumer& consumer) {
  std::vector<std::pair<Oid, Oid>> members;
  const auto read = [&](const pg::Row& row) {
    members.emplace_back(DatumGetObjectId(row[0]), DatumGetObjectId(row[1]));
  };
  pg::system_sql(kTree, {table}, read, snapshot);
  for (const auto& [member, file] : members) {
    Relation relation = pg::call(try_table_open, member, AccessShareLock);
    const auto map = relation != nullptr ? std::optional(ColumnMap(table, columns, relation)) : std::nullopt;
    if (!map || relation->rd_rel->relfilenode != file || map->places.size() != columns.size()) {
      throw pg::Error(ERRCODE_LOCK_NOT_AVAILABLE, fmt::format("table \"{}\" is being changed", pg::name_of(table)));
    }
    scan_table(relation, *map, snapshot, consumer);
    pg::call(table_close, relation, AccessShareLock);
  }
}

}  // namespace dsms::runtime
