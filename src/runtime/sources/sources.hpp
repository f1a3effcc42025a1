#pragma once

#include "runtime/sources/follower.hpp"
#include "runtime/sources/live_capture.hpp"
#include "runtime/sources/replay.hpp"

namespace dsms::runtime {

// All replays, followed directories and live captures of a database.
class Sources {
 public:
  explicit Sources(Sequencer& sequencer) : sequencer_(sequencer) {}

  // Must be called before the snapshot is taken, so that a replay comes after all that its caller committed.
  static std::map<Oid, ReplayRequest> posted_replays();
  void start_replays(const std::map<Oid, ReplayRequest>& requests);
  void load_catalog(SnapshotData* snapshot);

  // Returns whether any got something.
  bool pump();
  // Once the transaction has committed.
  bool has_answers() const { return has_answers_; }
  void answer_replays();

  bool is_replaying() const;
  // Whether the reading of files has started or ended since this was last asked. Only a checkpoint can record that.
  bool take_replay_change() { return std::exchange(replay_changed_, false); }
  bool is_changing() const;
  // Whether followed directories have been read as far as they had been written by then.
  bool has_caught_up(engine::Time time) const;
  engine::Time next_wake() const;
  std::vector<SourceStatus> status() const;

  void persist(engine::Archive& archive) { archive(replays_, followers_); }

 private:
  bool pump_all();
  void hold_clocks();

  Sequencer& sequencer_;
  std::map<Oid, Replay> replays_;  // each stream's last
  std::map<int64_t, Follower> followers_;
  std::map<int64_t, LiveCapture> captures_;
  bool replay_changed_ = false;
  bool has_answers_ = true;
};

}  // namespace dsms::runtime
