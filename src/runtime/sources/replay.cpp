#include "runtime/sources/replay.hpp"

#include <array>

#include "runtime/input/gate.hpp"

namespace dsms::runtime {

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
  if (has_ended()) return false;
  const Oid relation = stream.entry().relation;
  if (is_cancelled(relation)) {
    end(State::kCancelled, sequencer, stream);
    return true;
  }
  try {
    const bool got_packets =
        reader_.pump(sequencer, stream, {capture::SourceKind::kFile, request_.path, request_.filter, request_.speed});
    if (!reader_.has_ended()) return got_packets;
    end(State::kFinished, sequencer, stream);
  } catch (const capture::SourceError& error) {
    result_.sqlstate = error.sqlstate;
    result_.error = error.what();
    result_.hint = error.hint;
    const engine::Time last = stream.state().greatest;
    if (has_begun()) record_gap(relation, {last, last + 1, "a replay failed: " + result_.error, {}});
    end(State::kFailed, sequencer, stream);
  }
  return true;
}

void Replay::end(State state, Sequencer& sequencer, Stream& stream) {
  state_ = state;
  reader_.close();
  result_.packets = reader_.packets();
  result_.set_aside = reader_.set_aside();
  result_.warnings = reader_.take_warnings();
  if (!has_begun() || !request_.finish) return;
  stream.finish(sequencer.now());
  set_gate(stream.entry().relation, stream.state(), true);
}

SourceStatus Replay::status(Oid stream) const {
  constexpr std::array kStates = {"running", "finished", "cancelled", "failed"};
  return reader_.describe(
      {stream, "file", request_.path, request_.filter, kStates[static_cast<size_t>(state_)], result_.error});
}

}  // namespace dsms::runtime
