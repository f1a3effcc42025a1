#include "runtime/sources/live_capture.hpp"

#include <array>

#include "pg/background.hpp"

namespace dsms::runtime {

using engine::Time;

bool LiveCapture::pump(Sequencer& sequencer, Stream& stream) {
  const Time now = sequencer.now();
  const capture::ColumnSet wanted = wanted_columns(sequencer, entry_.stream);
  if ((wanted & ~std::exchange(wanted_, wanted)) != 0) is_ready_ = false;
  const uint64_t packets_before = packets_;
  const size_t most = sequencer.scheduler().rows_per_turn(entry_.stream, true);
  const uint64_t dropped_before = dropped_;
  const Time read_before = read_through_;
  try {
    if (now >= retry_time()) {
      receiver_ = std::make_unique<capture::Receiver>(
          capture::Task{capture::SourceKind::kDevice, entry_.name, entry_.filter}, wanted);
      read_through_ = now;
      dropped_by_worker_ = 0;
      is_ready_ = false;
    }
    while (receiver_ && packets_ - packets_before < most) {
      receiver_->want(wanted);
      const std::optional<capture::Message> message = receiver_->receive();
      if (!message) break;
      take(stream, *message, now);
    }
  } catch (const capture::SourceError& error) {
    receiver_ = nullptr;
    retries_.fail(entry_.name, error, now);
    enter(State::kFailed, now);
  }
  if (dropped_ > dropped_before) record_drops(read_before, dropped_ - dropped_before);
  if (has_ended()) end_gaps(entry_.stream, now, {outage()});
  return packets_ > packets_before;
}

void LiveCapture::take(Stream& stream, const capture::Message& message, Time now) {
  const capture::SourceStatus& status = message.status;
  for (const std::string& warning : message.warnings) retries_.warn(entry_.name, warning);
  retries_.succeed();
  const bool has_names = status.keeps_names || status.down || (wanted_ & ~capture::header_columns()) == 0;
  is_ready_ |= (wanted_ & ~message.columns) == 0 && has_names;
  enter(status.down ? State::kDown : State::kRunning, pg::now());
  add_packets(stream, message, now);
  packets_ += message.packets.size();
  dropped_ += status.dropped - std::exchange(dropped_by_worker_, status.dropped);
  read_through_ = std::max(read_through_, status.read_through);
  if (status.ended) receiver_ = nullptr;
}

// The kernel does not say when it dropped them: after `from`, when all drops until then had been counted.
void LiveCapture::record_drops(Time from, uint64_t count) const {
  record_gap(entry_.stream, {from, pg::now(), fmt::format("packets were dropped on {}", entry_.name), count});
}

std::string LiveCapture::outage() const { return fmt::format("nothing could be captured on {}", entry_.name); }

void LiveCapture::enter(State state, Time now) {
  const State previous = std::exchange(state_, state);
  if (state == previous) return;
  if (state == State::kRunning) {
    end_gaps(entry_.stream, now, {outage(), kNoCapture});
  } else if (previous == State::kStarting || previous == State::kRunning) {
    // What the kernel still held is lost with a worker that has died.
    record_gap(entry_.stream, {read_through_ - capture::kKernelDelay, engine::kNever, outage(), {}});
  }
}

void LiveCapture::stop() {
  stopping_ = true;
  if (receiver_) receiver_->ask_to_stop();
}

SourceStatus LiveCapture::status() const {
  constexpr std::array kStates = {"starting", "running", "down", "failed"};
  return {entry_.stream,         "device", entry_.name, entry_.filter, kStates[static_cast<size_t>(state_)],
          retries_.last_error(), packets_, dropped_};
}

}  // namespace dsms::runtime
