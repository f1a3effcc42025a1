// Finds the matches of a pattern in many partitions at once.
//
// Each partition runs through its rows until a condition has to read a partial match. When all have stopped, those
// conditions are evaluated together, and the partitions go on.
#pragma once

#include "engine/host.hpp"
#include "engine/pattern/reader.hpp"
#include "engine/pattern/threads.hpp"
#include "engine/state/touched.hpp"

namespace dsms::engine {

class Matcher {
 public:
  struct Found {
    Time settled;
    int64_t number;  // within its partition, from 1; 0 for a row that is in no match
    RowId start;
    StepId step;
    RowId partition;
  };
  // Gets stored rows on which an expression has failed.
  using Reject = std::function<void(const Batch&, const Failures&)>;

  Matcher(const PatternSpec& spec, Host& host, Reject reject);

  Trail& trail() { return trail_; }
  TrailReader& reader() { return reader_; }
  bool is_idle() const { return busy_ == 0; }
  // No deadline comes before this.
  Time next_deadline() const { return timers_.empty() ? kNever : timers_.front().time; }

  // Drops the rows that are sure to change nothing, with their partitions, which are numbered below `limit`.
  void keep_heeded(std::span<const Variables> fits, size_t limit, Selection& rows, Selection& partitions);
  // Has an event for each of the rows that were kept. They are in order, and in the trail.
  void run(Vector<PatternEvent> events, RowIds partitions);
  // Says that no more rows will come before that time.
  void pass(Time time);
  // Says that none will come at all, for a pattern with no deadlines.
  void finish();

  // What has been settled, in order of that time and then of the start. Its steps are valid until `tidy`.
  Vector<Found> take_found();
  // Returns the partitions whose last partial match has gone since the call before.
  Selection tidy();

  void persist(Archive& archive);

 private:
  struct Partition {
    Threads threads;
    ConvoyPtr convoy;
    Time deadline = kNever;  // the earliest of a thread that is not done
    Time timer = kNever;     // the earliest of its entries in `timers_`
    int64_t matches = 0;
    RowId uncovered = 0;   // the row after all its matches
    Variables heeded = 0;  // a row that fits none of these changes nothing, unless it is `strict`
    bool strict = false;
    bool is_counted = false;  // in `busy_`
    RowId event = kNoRow;     // during `run`
    StepId trials = 0;        // the first of those that it waits for
    StepId trials_end = 0;

    void persist(Archive& archive) {
      archive(threads, deadline, timer, matches, uncovered, heeded, strict, is_counted);
      if (!archive.exchange(convoy != nullptr)) return;
      if (archive.restoring()) convoy = make_convoy();
      archive(*convoy);
    }
  };

  struct Timer {
    Time time;
    uint64_t partition;

    auto operator<=>(const Timer&) const = default;
  };

  struct Test {
    std::vector<size_t> folds;
    std::optional<TrailReader::Formula> condition;
  };

  bool heeds(const Partition& partition, Variables fits) const {
    return partition.strict || every_row_starts_ || (fits & (partition.heeded | starters_)) != 0;
  }
  // Returns whether the partition has come to the end of its events.
  bool run_until_trials(RowId id);
  void take_event(RowId id);
  bool goes_unheeded(const Partition& partition, const PatternEvent& event) const;
  void judge(unsigned variable, RowIds steps);
  void expire_before(RowId id, Time time);
  void settle(RowId id, Time time);
  // Returns the row at which the next match may start.
  RowId report(RowId id, const Thread& thread, Time time);
  void leave(RowId id);
  void drop_spare_steps();

  const PatternSpec& spec_;
  Host& host_;
  Reject reject_;
  Trail trail_;
  TrailReader reader_;
  ThreadMover mover_;
  std::vector<TrailReader::Formula> folds_;
  std::vector<Test> tests_;  // for each variable
  Variables starters_;
  bool every_row_starts_;
  bool settles_in_order_;

  Vector<Partition> partitions_;
  Vector<Timer> timers_;  // a heap
  size_t busy_ = 0;       // partitions that have threads

  Vector<PatternEvent> events_;
  std::vector<Selection> trials_;
  Vector<Found> found_;
  Touched emptied_;
  size_t work_ = 0;  // since the host was polled
};

}  // namespace dsms::engine
