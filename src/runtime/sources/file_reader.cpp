#include "runtime/sources/file_reader.hpp"

#include "capture_worker/source/errors.hpp"
#include "pg/values.hpp"
#include "runtime/input/gate.hpp"

namespace dsms::runtime {

namespace {
constexpr const char* kPassedOver = "a capture file could not be read whole";
}  // namespace

bool FileReader::pump(Sequencer& sequencer, Stream& stream, capture::Task task) {
  const Oid relation = stream.entry().relation;
  if (sequencer.scheduler().is_congested(relation, task.speed.has_value())) return false;
  const int64_t before = packets_;
  const size_t most = sequencer.scheduler().rows_per_turn(relation, task.speed.has_value());
  const capture::ColumnSet wanted = wanted_columns(sequencer, relation);
  try {
    if (!receiver_) {
      task.from = status_.position;
      status_.skips = 0;
      receiver_ = std::make_unique<capture::Receiver>(task, wanted);
    }
    receiver_->want(wanted);
    while (!has_ended() && static_cast<size_t>(packets_ - before) < most) {
      const std::optional<capture::Message> message = receiver_->receive();
      if (!message) break;
      take(sequencer, stream, *message);
      if (sequencer.scheduler().is_congested(relation, task.speed.has_value())) break;
    }
  } catch (const capture::SourceError&) {
    close();
    throw;
  }
  return packets_ > before;
}

void FileReader::take(Sequencer& sequencer, Stream& stream, const capture::Message& message) {
  const Oid relation = stream.entry().relation;
  warnings_.insert(warnings_.end(), message.warnings.begin(), message.warnings.end());
  const bool has_packets = !message.packets.empty();
  const engine::Time first = has_packets ? message.packets.column(0).values<engine::Time>()[0] : engine::kNever;
  if (!begun_ && (has_packets || message.status.ended)) begin(sequencer, stream, first);
  if (has_packets) end_gap(relation, first);
  const int64_t set_aside_before = stream.counters().set_aside;
  add_packets(stream, message, sequencer.now());
  packets_ += static_cast<int64_t>(message.packets.size());
  set_aside_ += stream.counters().set_aside - set_aside_before;
  if (message.status.skips > status_.skips && !std::exchange(in_gap_, true)) {
    record_gap(relation, {stream.state().greatest, engine::kNever, kPassedOver, {}});
  }
  status_ = message.status;
}

void FileReader::end_gap(Oid stream, engine::Time time) {
  if (std::exchange(in_gap_, false)) end_gaps(stream, time, {kPassedOver});
}

void FileReader::begin(Sequencer& sequencer, Stream& stream, engine::Time first) {
  if (stream.state().finished) sequencer.reset(stream);
  const std::string name = pg::name_of(stream.entry().relation);
  const auto refusal = [](const std::string& message) {
    return capture::SourceError(capture::sqlstate::kNotInPrerequisiteState, message,
                                "Call dsms.reset() on the stream first.");
  };
  if (stream.follows_wall_clock()) throw refusal(fmt::format("stream \"{}\" has the clock of a live capture", name));
  if (first < engine::shifted(stream.clock(), -engine::kMinute)) {
    throw refusal(fmt::format("the file starts at {}, but the clock of stream \"{}\" is at {}", pg::time_text(first),
                              name, pg::time_text(stream.clock())));
  }
  begun_ = true;
  set_gate(stream.entry().relation, stream.state(), true);
}

SourceStatus FileReader::describe(SourceStatus source) const {
  source.packets = packets_;
  source.bytes_done = status_.bytes_done;
  source.bytes_total = status_.bytes_total;
  return source;
}

}  // namespace dsms::runtime
