// What the extension keeps about streams and queries.
#pragma once

#include "engine/data/time.hpp"
#include "pg/postgres.hpp"

struct SnapshotData;

namespace dsms::pg {

constexpr const char* kStreamServer = "dsms_streams";
// A packet that is later than this is set aside.
constexpr engine::Duration kMostPacketLateness = engine::kMinute;

enum class StreamKind : uint8_t { kArrivalTime, kEventTime, kPackets };
enum class OnLate : uint8_t { kError, kSetAside, kAdmit };

// As in a stream's options.
const char* name_of(StreamKind kind);
const char* name_of(OnLate on_late);

// A stream is a foreign table, and these are its options.
struct StreamEntry {
  Oid relation = InvalidOid;
  StreamKind kind = StreamKind::kArrivalTime;
  std::string time_column_name;
  int time_column = 0;  // an attribute number
  engine::Duration lateness = 0;
  OnLate on_late = OnLate::kError;
  std::optional<engine::Duration> idle_timeout;
  engine::Duration max_lead = 5 * engine::kMinute;
  bool durable = true;
  std::optional<engine::Duration> archive;

  // An error if the option or its value is unknown.
  void set_option(std::string_view name, const std::string& value);
};

struct QueryEntry {
  int64_t id = 0;
  Oid output = InvalidOid;
  Oid definition = InvalidOid;  // a view
  bool is_stream = false;
  engine::Duration tick = 0;
  std::vector<std::string> settings;  // each as name=value
  std::vector<Oid> inputs;            // the streams, queries and tables that it reads
  std::optional<engine::Duration> keep;
  bool notify = false;
  bool paused = false;
  std::vector<std::string> overload;  // each as name=value; see Overload
};

struct CaptureEntry {
  int64_t id = 0;
  Oid stream = InvalidOid;
  std::string name;  // a device, or the path that is followed
  std::string filter;
  bool is_device = true;
};

// Whether this database has the extension, and it is not being installed.
bool is_installed();
// A table of the extension's own.
Oid system_table(const char* name);
// Empty unless the function is the extension's.
std::string_view own_function_name(Oid function);
// For a name that only one of them has.
Oid own_function(const char* name);

bool is_stream(Oid relation);
std::optional<StreamEntry> find_stream(Oid relation);
std::vector<StreamEntry> all_streams();
bool has_streams();

// These read the catalog whatever the caller's rights.
std::optional<QueryEntry> find_query(Oid output);
bool has_queries();
std::vector<QueryEntry> all_queries(SnapshotData* snapshot = nullptr);
std::vector<CaptureEntry> all_captures(SnapshotData* snapshot = nullptr);

}  // namespace dsms::pg
