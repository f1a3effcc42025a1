#include "runtime/worker/live_capture.hpp"

#include <array>

#include "pg/guard.hpp"

namespace dsms::runtime {

using engine::Time;

bool LiveCapture::pump(Sequencer& sequencer, Stream& stream) {
  const Time now = sequencer.now();
  const capture::ColumnSet wanted = wanted_columns(sequencer, entry_.stream);
  if (now >= retry_time()) {
    try {
      receiver_ = std::make_unique<capture::Receiver>(capture::Task{true, entry_.device, entry_.filter, {}}, wanted);
      read_through_ = now;
      dropped_by_worker_ = 0;
    } catch (const capture::SourceError& error) {
      fail(error.what(), now);
    }
  }
  const uint64_t before = packets_;
  while (receiver_ && packets_ - before < kPacketsPerTurn) {
    receiver_->want(wanted);
    const std::optional<capture::Message> message = receiver_->receive();
    if (!message) break;
    take(stream, *message, now);
  }
  return packets_ > before;
}

void LiveCapture::take(Stream& stream, const capture::Message& message, Time now) {
  if (!message.sqlstate.empty()) return fail(message.error, now);
  for (const std::string& warning : message.warnings) last_error_ = warning;
  enter(message.status.down ? State::kDown : State::kRunning, message.read_through);
  failures_ = 0;
  add_packets(stream, message, now);
  packets_ += message.packets.size();
  if (const uint64_t dropped = message.status.dropped - std::exchange(dropped_by_worker_, message.status.dropped)) {
    // The kernel drops packets when its buffer is full, so they came after those that are being read.
    record_gap(entry_.stream, {read_through_, std::max(now, message.read_through),
                               fmt::format("packets were dropped on {}", entry_.device), dropped});
    dropped_ += dropped;
  }
  read_through_ = std::max(read_through_, message.read_through);
  if (message.status.ended) receiver_ = nullptr;
}

void LiveCapture::fail(const std::string& error, Time now) {
  if (std::exchange(last_error_, error) != error) {
    pg::report(LOG, pg::Error(ERRCODE_IO_ERROR, fmt::format("capture on \"{}\" failed: {}", entry_.device, error)));
  }
  receiver_ = nullptr;
  retry_at_ = now + (engine::kSecond << std::min(failures_++, 5));
  enter(State::kFailed, now);
}

void LiveCapture::enter(State state, Time now) {
  if (std::exchange(state_, state) == state) return;
  const std::string reason = fmt::format("nothing could be captured on {}", entry_.device);
  if (state == State::kRunning) {
    end_gaps(entry_.stream, now, {reason, kNoCapture});
  } else {
    record_gap(entry_.stream, {read_through_, engine::kNever, reason, {}});
  }
}

void LiveCapture::stop() {
  stopping_ = true;
  if (receiver_) receiver_->ask_to_stop();
}

SourceStatus LiveCapture::status() const {
  constexpr std::array kNames = {"starting", "running", "down", "failed"};
  return {entry_.stream, true,     entry_.device, entry_.filter, kNames[static_cast<size_t>(state_)],
          last_error_,   packets_, dropped_};
}

}  // namespace dsms::runtime
