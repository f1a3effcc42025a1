#pragma once

#include "runtime/input/archive.hpp"
#include "runtime/input/log.hpp"
#include "runtime/input/stream_clock.hpp"
#include "runtime/output/incidents.hpp"
#include "runtime/shared/recent_rows.hpp"
#include "runtime/shared/status.hpp"

namespace dsms::runtime {

class Scheduler;
struct Event;

constexpr const char* kNoCapture = "no capture was running";

// A stream in the worker. It keeps the clock, gives each row its time, and sets aside those that are too late.
class Stream {
 public:
  Stream(const pg::StreamEntry& entry, Scheduler& scheduler);

  const pg::StreamEntry& entry() const { return entry_; }
  // Returns whether that changes which rows are late.
  bool set_options(const pg::StreamEntry& entry);
  const StreamClock& state() const { return state_; }
  engine::Time clock() const { return clock_; }
  bool follows_wall_clock() const {
    return !state_.finished && (is_live_ || entry_.kind == pg::StreamKind::kArrivalTime);
  }
  // When the clock comes that far by itself.
  engine::Time reaches(engine::Time clock) const;

  // Moves the clock as far as it may go, but not past `limit`.
  void tick(engine::Time now, engine::Time limit = engine::kNever);
  // The clock stays, since the rest of the transaction's rows may be earlier.
  // The record must last until `complete_recent_rows`.
  void add_rows(const Record& record, engine::Time now);
  void complete_recent_rows() { recent_.complete(); }
  // From a file, each packet moves the clock. Only those that have all columns are kept for SELECT.
  void add_packets(Chunk chunk, bool has_all_columns, engine::Time now);
  void promise(engine::Time time, engine::Time now);
  void finish(engine::Time now);
  void reset(engine::Time now);

  // From the first live capture on, the clock follows the wall clock, or the capture that is furthest behind.
  void go_live(engine::Time now);
  void set_read_through(std::optional<engine::Time> time) { read_through_ = time; }

  bool is_live() const { return is_live_ && !state_.finished; }
  // Input from that time on was lost while the worker was not running.
  void begin_outage(engine::Time from);

  // What a query that starts now must know.
  std::vector<Event> greeting(engine::Time now) const;

  // The archived rows since the last reset that are not before `since`.
  ArchiveCursor history(engine::Time since);
  // The time before which the archive lacks rows that came since the last reset, or kBeginning.
  engine::Time history_starts();

  // Writes the archive, and records the rows that were set aside unless that was done when they first came.
  void report(bool is_redone);
  bool has_much_to_report() const { return rejected_bytes_ > (size_t{4} << 20); }
  StreamStatus publish();
  const StreamCounters& counters() const { return counters_; }

  void persist(engine::Archive& archive);

 private:
  enum class Verdict : uint8_t { kOnTime, kAdmitted, kLate, kFuture, kFinished };

  Verdict judge(engine::Time time, engine::Time clock) const;
  void admit(Chunk chunk, engine::Time now, bool moves_clock, bool keep, const ChunkMaker& rest = nullptr);
  void set_aside(const Chunk& chunk, const engine::Selection& rows, const std::vector<Verdict>& verdicts);
  void hand_out(const Chunk& chunk, bool keep, const ChunkMaker& rest = nullptr);
  void end_outages(engine::Time time);
  engine::Duration live_delay() const;
  engine::Time last_time() const { return std::max(engine::shifted(clock_, -1), state_.greatest); }

  pg::StreamEntry entry_;
  Scheduler& scheduler_;
  StreamClock state_;
  engine::Time clock_ = engine::kBeginning;  // as queries know it
  bool is_live_ = false;
  bool in_outage_ = false;  // until the next rows that SQL writes
  std::optional<engine::Time> read_through_;
  StreamCounters counters_;
  int64_t first_row_ = 0;  // since the last reset
  RecentRows recent_;
  ArchiveWriter archive_;
  std::vector<RejectedRow> rejected_;
  size_t rejected_bytes_ = 0;
};

}  // namespace dsms::runtime
