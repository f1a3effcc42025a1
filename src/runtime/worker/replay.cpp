#include "runtime/worker/replay.hpp"

#include "pg/values.hpp"
#include "runtime/input/gate.hpp"

namespace dsms::runtime {

using capture::SourceError;

Replay::Replay(ReplayRequest request) : request_(std::move(request)), has_caller_(true) {
  result_.ticket = request_.ticket;
}

bool Replay::is_cancelled(Oid stream) {
  const auto posted = board::get<ReplayRequest>({board::Topic::kReplayRequest, stream});
  const bool is_wanted = posted && posted->ticket == request_.ticket;
  has_caller_ |= is_wanted;
  return has_caller_ && !is_wanted;
}

bool Replay::pump(Sequencer& sequencer, Stream& stream) {
  if (ended_) return false;
  const Oid relation = stream.entry().relation;
  if (is_cancelled(relation)) {
    end(sequencer, stream);
    return true;
  }
  if (sequencer.scheduler().is_congested(relation)) return false;
  const int64_t before = result_.packets;
  try {
    const capture::ColumnSet wanted = wanted_columns(sequencer, relation);
    const capture::Task task{false, request_.path, request_.filter, request_.speed, static_cast<uint64_t>(before)};
    if (!receiver_) receiver_ = std::make_unique<capture::Receiver>(task, wanted);
    receiver_->want(wanted);
    while (!ended_ && static_cast<size_t>(result_.packets - before) < kPacketsPerTurn) {
      const std::optional<capture::Message> message = receiver_->receive();
      if (!message) break;
      take(sequencer, stream, *message);
    }
  } catch (const SourceError& error) {
    result_.sqlstate = error.sqlstate;
    result_.error = error.what();
    result_.hint = error.hint;
    if (begun_)
      record_gap(relation, {stream.state().greatest, stream.state().greatest, "a replay failed: " + result_.error, {}});
    end(sequencer, stream);
  }
  return ended_ || result_.packets > before;
}

void Replay::take(Sequencer& sequencer, Stream& stream, const capture::Message& message) {
  result_.warnings.insert(result_.warnings.end(), message.warnings.begin(), message.warnings.end());
  if (!message.sqlstate.empty()) throw SourceError(message.sqlstate, message.error, message.hint);
  if (std::exchange(is_resumed_, false) && begun_ && bytes_total_ != message.status.bytes_total) {
    throw SourceError("55000", "the file changed while the server was down");
  }
  bytes_done_ = message.status.bytes_done;
  bytes_total_ = message.status.bytes_total;
  if (!begun_ && (!message.packets.empty() || message.status.ended)) begin(sequencer, stream, message);
  const int64_t set_aside = stream.counters().set_aside;
  add_packets(stream, message, sequencer.now());
  result_.packets += static_cast<int64_t>(message.packets.size());
  result_.set_aside += stream.counters().set_aside - set_aside;
  if (message.status.ended) end(sequencer, stream);
}

void Replay::begin(Sequencer& sequencer, Stream& stream, const capture::Message& message) {
  if (stream.state().finished) sequencer.reset(stream);
  const engine::Time first =
      message.packets.empty() ? engine::kNever : message.packets.column(0).values<engine::Time>()[0];
  if (stream.follows_wall_clock() || first < engine::shifted(stream.clock(), -engine::kMinute)) {
    throw SourceError(
        "55000",
        fmt::format("the file starts at {}, but the clock of stream \"{}\" is at {}", pg::time_text(first),
                    pg::name_of(stream.entry().relation), pg::time_text(stream.clock())),
        "Call dsms.reset() on the stream first.");
  }
  begun_ = true;
  set_gate(stream.entry().relation, stream.state(), true);
}

void Replay::end(Sequencer& sequencer, Stream& stream) {
  receiver_ = nullptr;
  ended_ = true;
  if (!begun_ || !request_.finish) return;
  stream.finish(sequencer.now());
  set_gate(stream.entry().relation, stream.state(), true);
}

SourceStatus Replay::status(Oid stream) const {
  const char* state = !ended_ ? "running" : result_.error.empty() ? "finished" : "failed";
  return {
      stream, false,       request_.path, request_.filter, state, result_.error, static_cast<uint64_t>(result_.packets),
      0,      bytes_done_, bytes_total_};
}

}  // namespace dsms::runtime
