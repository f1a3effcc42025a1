#include "runtime/sources/sources.hpp"

#include <algorithm>

#include "pg/background.hpp"

extern "C" {
#include <miscadmin.h>
#include <storage/latch.h>
}

namespace dsms::runtime {

std::map<Oid, ReplayRequest> Sources::posted_replays() {
  std::map<Oid, ReplayRequest> requests;
  for (const Oid stream : board::relations_with(board::Topic::kReplayRequest)) {
    if (auto request = board::get<ReplayRequest>({board::Topic::kReplayRequest, stream})) requests[stream] = *request;
  }
  return requests;
}

void Sources::start_replays(const std::map<Oid, ReplayRequest>& requests) {
  for (const auto& [stream, request] : requests) {
    const auto last = replays_.find(stream);
    if (last != replays_.end() && (!last->second.has_ended() || last->second.result().ticket == request.ticket))
      continue;
    if (sequencer_.find_stream(stream) != nullptr) replays_.insert_or_assign(stream, Replay(request));
  }
}

void Sources::load_catalog(SnapshotData* snapshot) {
  std::erase_if(replays_, [&](const auto& replay) { return sequencer_.find_stream(replay.first) == nullptr; });
  std::set<int64_t> current;
  for (const pg::CaptureEntry& entry : pg::all_captures(snapshot)) {
    if (sequencer_.find_stream(entry.stream) == nullptr) continue;
    current.insert(entry.id);
    if (entry.is_device) {
      captures_.try_emplace(entry.id, entry, sequencer_.now());
    } else {
      followers_[entry.id].set_entry(entry);
    }
  }
  for (auto& [id, follower] : followers_) {
    const Stream* stream = sequencer_.find_stream(follower.stream());
    if (stream != nullptr && !current.contains(id)) follower.stop(*stream);
  }
  replay_changed_ |=
      std::erase_if(followers_, [&](const auto& follower) { return !current.contains(follower.first); }) > 0;
  for (auto& [id, capture] : captures_) {
    if (!current.contains(id)) capture.stop();
  }
  std::erase_if(captures_,
                [&](const auto& capture) { return sequencer_.find_stream(capture.second.stream()) == nullptr; });
}

// Files are often read more slowly than queries run, and to end the epoch each time would cost more than the queries.
bool Sources::pump() {
  constexpr engine::Duration kPatience = 5 * engine::kMillisecond;
  const auto is_flowing = [&](const auto& replay) {
    return replay.second.is_flat_out() && !sequencer_.scheduler().is_congested(replay.first);
  };
  if (std::ranges::none_of(replays_, is_flowing)) return pump_all();
  ResetLatch(MyLatch);
  if (pump_all()) return true;
  pg::sleep_until(pg::now() + kPatience);
  return pump_all();
}

bool Sources::pump_all() {
  bool got_any = false;
  for (auto& [relation, replay] : replays_) {
    const auto before = std::pair(replay.has_begun(), replay.has_ended());
    got_any |= replay.pump(sequencer_, sequencer_.streams().at(relation));
    replay_changed_ |= before != std::pair(replay.has_begun(), replay.has_ended());
  }
  has_answers_ |= replay_changed_;
  for (auto& [id, follower] : followers_) {
    const bool had_begun = follower.has_begun();
    got_any |= follower.pump(sequencer_, sequencer_.streams().at(follower.stream()));
    replay_changed_ |= follower.has_begun() != had_begun;
  }
  for (auto& [id, capture] : captures_) {
    Stream& stream = sequencer_.streams().at(capture.stream());
    if (!capture.is_stopping()) stream.go_live(sequencer_.now());
    got_any |= capture.pump(sequencer_, stream);
  }
  hold_clocks();
  return got_any;
}

void Sources::hold_clocks() {
  std::map<Oid, std::optional<engine::Time>> read_through;
  std::set<Oid> still_captured;
  for (const auto& [id, capture] : captures_) {
    std::optional<engine::Time>& least = read_through[capture.stream()];
    if (const auto time = capture.read_through()) least = std::min(*time, least.value_or(*time));
    if (!capture.has_ended()) still_captured.insert(capture.stream());
  }
  std::erase_if(captures_, [](const auto& capture) { return capture.second.has_ended(); });
  for (const auto& [relation, time] : read_through) {
    Stream& stream = sequencer_.streams().at(relation);
    stream.set_read_through(time);
    stream.tick(sequencer_.now());
    if (!still_captured.contains(relation) && stream.follows_wall_clock()) {
      record_gap(relation, {sequencer_.now(), engine::kNever, kNoCapture, {}});
    }
  }
}

void Sources::answer_replays() {
  if (!std::exchange(has_answers_, false)) return;
  for (const auto& [stream, replay] : replays_) {
    if (replay.has_ended()) board::put({board::Topic::kReplayResult, stream}, replay.result());
  }
}

bool Sources::is_replaying() const {
  return !followers_.empty() ||
         std::ranges::any_of(replays_, [](const auto& replay) { return !replay.second.has_ended(); });
}

bool Sources::is_changing() const {
  return std::ranges::any_of(captures_, [](const auto& capture) { return capture.second.is_changing(); });
}

bool Sources::has_caught_up(engine::Time time) const {
  return std::ranges::all_of(followers_, [&](const auto& follower) { return follower.second.has_caught_up(time); });
}

engine::Time Sources::next_wake() const {
  engine::Time wake = engine::kNever;
  for (const auto& [id, capture] : captures_) wake = std::min(wake, capture.retry_time());
  for (const auto& [id, follower] : followers_) wake = std::min(wake, follower.retry_time());
  return wake;
}

std::vector<SourceStatus> Sources::status() const {
  std::vector<SourceStatus> all;
  all.reserve(replays_.size() + followers_.size() + captures_.size());
  for (const auto& [stream, replay] : replays_) all.push_back(replay.status(stream));
  for (const auto& [id, follower] : followers_) all.push_back(follower.status());
  for (const auto& [id, capture] : captures_) {
    if (!capture.is_stopping()) all.push_back(capture.status());
  }
  return all;
}

}  // namespace dsms::runtime
