// The worker's side of the input log. It finds records by their writers' notes, and scans the tables only when it
// starts, when it has lost notes, or when a table has been rewritten.
#pragma once

#include "runtime/input/log.hpp"
#include "runtime/input/log_table.hpp"
#include "runtime/shared/log_notes.hpp"

namespace dsms::runtime {

class LogReader {
 public:
  // What has been read. It starts from a checkpoint's.
  const LogPosition& position() const { return position_; }
  void start_from(const LogPosition& position) { position_ = position; }

  // What the snapshot sees that has not been read: whole transactions, in the order of their commits.
  std::vector<Record> read(SnapshotData* snapshot);

  // Empties the segment that writers have left, if `saved` covers all of it, and sends writers there.
  void recycle(const LogPosition& saved);
  static bool is_empty();

 private:
  void catch_up();
  void scan();
  void add_records(std::span<const LogNote> notes, SnapshotData* snapshot, std::vector<Record>& records);
  bool try_to_empty(uint8_t table, const LogPosition& saved);

  LogPosition position_;
  std::vector<LogNote> unread_;
  bool has_scanned_ = false;
  // For each table, one of the transactions of the last read that found any in it.
  std::array<uint64_t, log_table::kNames.size()> last_read_{};
};

}  // namespace dsms::runtime
