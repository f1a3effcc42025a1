// What the names in FROM stand for, and which queries give streams.
#pragma once

#include <map>

#include "cql/tree/tree.hpp"
#include "pg/catalog.hpp"

namespace dsms::cql {

struct RelationInfo {
  enum class Kind : uint8_t { kStream, kStreamQuery, kRelationQuery, kView, kOther };

  Kind kind = Kind::kOther;
  std::optional<pg::QueryEntry> query;
  int time_column = 0;  // of a stream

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
  // Whether the value is the time column of a stream with no window.
  bool is_time(const Query* query, Node* value, const CteLevel& level);

 private:
  enum class Streams : uint8_t { kNone, kOne, kRevised };

  Streams streams_in(const Query* query, const Node* item, const CteLevel& level);
  // Whether its window functions take a stream in order of time, and never look ahead.
  bool has_only_running_calls(const Query* query, const CteLevel& level);
  // The same as `is_time`, for a column of the query's result.
  bool gives_time(const Query* query, int column, const CteLevel* outer);

  std::map<std::pair<const Query*, int>, bool> times_;
  std::map<Oid, RelationInfo> relations_;
  std::map<const Query*, bool> streams_;
};

}  // namespace dsms::cql
