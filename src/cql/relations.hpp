// What the names in FROM stand for, and which queries give streams.
#pragma once

#include <map>

#include "cql/tree.hpp"
#include "pg/catalog.hpp"

namespace dsms::cql {

struct RelationInfo {
  enum class Kind : uint8_t { kStream, kStreamQuery, kRelationQuery, kView, kOther };

  Kind kind = Kind::kOther;
  std::optional<pg::QueryEntry> query;

  // Of a view.
  Query* definition = nullptr;
  Oid owner = InvalidOid;
  bool security_barrier = false;
  bool security_invoker = false;
};

// Remembers its answers, so the work does not multiply where views and CTEs are read many times.
class Relations {
 public:
  // Locks the relation until the end of the transaction.
  const RelationInfo& operator[](Oid relation);

  // `outer` is the level round the query; `level` is that of the query that holds the entry or the item.
  bool gives_stream(const Query* query, const CteLevel* outer);
  bool gives_stream(const RangeTblEntry* entry, const CteLevel& level);
  // Whether an item in FROM holds exactly one stream with no window, whose rows need never be revised.
  bool gives_stream(const Query* query, const Node* item, const CteLevel& level);

 private:
  enum class Streams : uint8_t { kNone, kOne, kRevised };

  Streams streams_in(const Query* query, const Node* item, const CteLevel& level);

  std::map<Oid, RelationInfo> relations_;
  std::map<const Query*, bool> streams_;
};

}  // namespace dsms::cql
