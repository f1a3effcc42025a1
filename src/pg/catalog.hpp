// What the extension keeps about streams and queries.
#pragma once

#include "engine/data/time.hpp"
#include "pg/postgres.hpp"

namespace dsms::pg {

enum class StreamKind : uint8_t { kArrivalTime, kEventTime, kPackets };
enum class OnLate : uint8_t { kError, kSetAside, kAdmit };

// A stream is a foreign table, and these are its options.
struct StreamEntry {
  Oid relation = InvalidOid;
  StreamKind kind = StreamKind::kArrivalTime;
  int time_column = 0;  // an attribute number
  engine::Duration lateness = 0;
  OnLate on_late = OnLate::kError;
  std::optional<engine::Duration> idle_timeout;
  engine::Duration max_lead = 5 * engine::kMinute;
  bool durable = true;
};

struct QueryEntry {
  int64_t id = 0;
  Oid output = InvalidOid;
  Oid definition = InvalidOid;  // a view
  bool is_stream = false;
  engine::Duration tick = 0;
  std::vector<std::string> settings;  // each as name=value
};

std::optional<StreamEntry> find_stream(Oid relation);
std::vector<StreamEntry> all_streams();

// These read the catalog whatever the caller's rights.
std::optional<QueryEntry> find_query(Oid output);
std::vector<QueryEntry> all_queries();

}  // namespace dsms::pg
