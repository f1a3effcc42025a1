// Reading stored tables into batches.
#pragma once

#include "runtime/chunk.hpp"

struct ItemPointerData;
struct RelationData;
struct SnapshotData;

namespace dsms::runtime {

// Where a table's columns lie in it, or in one of its partitions or children. Dropped columns are left out.
struct ColumnMap {
  ColumnMap(Oid table, const std::vector<int>& columns, const RelationData* member);

  std::vector<Chunk::Attribute> attributes;
  std::vector<int> places;
};

using ScanConsumer = std::function<void(const engine::Batch&, std::span<const ItemPointerData>)>;

void scan_table(RelationData* table, const ColumnMap& columns, SnapshotData* snapshot, const ScanConsumer& consumer);

// With its partitions and children. TRUNCATE and other DDL do not keep to snapshots: if some came after this one, the
// error is that of a lock that is not available, since the caller should likewise try again later.
void scan_table_tree(Oid table, const std::vector<int>& columns, SnapshotData* snapshot, const ScanConsumer& consumer);

}  // namespace dsms::runtime
