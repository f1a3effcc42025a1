// A query writes its instants in order, so their index entries all belong at the end of the btree. Adding them there a
// page at a time, as posting lists, costs a small part of what inserting them one by one does.
#pragma once

#include <span>

#include "engine/data/time.hpp"
#include "pg/postgres.hpp"

extern "C" {
#include <nodes/execnodes.h>
}

namespace dsms::runtime {

struct IndexEntry {
  engine::Time instant;
  ItemPointerData row;
};

// Whether it is a btree of the usual kind on the table's first column alone.
bool is_instant_index(Relation index, const IndexInfo& info);

// Any entries are right, and those in order after the index's last are fast. It may raise an error.
void add_to_instant_index(Relation table, Relation index, IndexInfo* info, std::span<const IndexEntry> entries);

}  // namespace dsms::runtime
