// A hierarchy is stored as a view, which gives it dependencies, renames, grants and a place in dumps:
//
//   SELECT sensor, room, floor, NULL AS done_before, NULL AS since FROM locations
//     WHERE dsms.hierarchy_of((NULL::sensors).sensor)
//   UNION ALL SELECT member, NULL, NULL, done_before, since FROM place_punctuations
//
// One of time has only the condition, with the lateness as its second argument.
#pragma once

#include "engine/data/time.hpp"
#include "pg/postgres.hpp"

namespace dsms::cql {

struct Column {
  std::string name;
  Oid type = InvalidOid;
};

struct Hierarchy {
  Oid view = InvalidOid;
  Oid stream = InvalidOid;
  Column column;
  std::optional<engine::Duration> lateness;  // set for one of time, which has none of the rest
  Oid source = InvalidOid;
  Oid punctuations = InvalidOid;
  std::vector<Column> levels;  // from the finest, without the top

  // Whether an address belongs to the longest network that holds it, and not to the member that equals it.
  bool matches_networks() const;
};

constexpr const char* kTopLevel = "all";

// Nothing unless the relation is such a view. Locks it until the end of the transaction.
std::optional<Hierarchy> find_hierarchy(Oid view);
// By name. Anyone can write such a view, so only those count whose owner also owns the stream.
std::vector<Hierarchy> hierarchies_of(Oid stream);
std::vector<Hierarchy> all_hierarchies();

// A stream, or a query or view that gives one.
bool is_named_stream(Oid relation);
// The relation's columns, but for dropped ones.
std::vector<Column> columns_of_relation(Oid relation);
// As SQL, whatever the search path, and with no length that a cast would cut values to.
std::string type_name(Oid type);
// As SQL: a NULL that has the type and collation of the column, and depends on it.
std::string null_field_of(Oid relation, const std::string& column);

}  // namespace dsms::cql
