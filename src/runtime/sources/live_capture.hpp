#pragma once

#include "runtime/sources/packets.hpp"
#include "runtime/sources/retries.hpp"

namespace dsms::runtime {

// One device that feeds a stream. If its capture worker fails, another is started.
class LiveCapture {
 public:
  LiveCapture(pg::CaptureEntry entry, engine::Time now) : entry_(std::move(entry)), read_through_(now) {}

  Oid stream() const { return entry_.stream; }
  // Returns whether it got any packets.
  bool pump(Sequencer& sequencer, Stream& stream);
  void stop();

  bool has_ended() const { return stopping_ && !receiver_; }
  // It is still opening the device, taking on the columns of a new query, or handing over its last packets.
  bool is_changing() const { return receiver_ && (stopping_ || !is_ready_); }
  bool is_stopping() const { return stopping_; }
  // Nothing if it has no packets to come, and so need not hold the clock back.
  std::optional<engine::Time> read_through() const { return receiver_ ? std::optional(read_through_) : std::nullopt; }
  engine::Time retry_time() const { return receiver_ || stopping_ ? engine::kNever : retries_.next(); }
  SourceStatus status() const;

 private:
  enum class State : uint8_t { kStarting, kRunning, kDown, kFailed };

  void take(Stream& stream, const capture::Message& message, engine::Time now);
  void record_drops(engine::Time from, uint64_t count) const;
  void enter(State state, engine::Time now);
  std::string outage() const;

  pg::CaptureEntry entry_;
  std::unique_ptr<capture::Receiver> receiver_;
  Retries retries_;
  State state_ = State::kStarting;
  capture::ColumnSet wanted_ = 0;
  bool is_ready_ = false;
  bool stopping_ = false;
  engine::Time read_through_;
  uint64_t packets_ = 0;
  uint64_t dropped_ = 0;
  uint64_t dropped_by_worker_ = 0;  // of those, as counted by the current worker
};

}  // namespace dsms::runtime
