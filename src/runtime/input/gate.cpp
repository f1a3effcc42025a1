#include "runtime/input/gate.hpp"

#include "pg/background.hpp"
#include "pg/guard.hpp"
#include "pg/values.hpp"
#include "runtime/shared/board.hpp"
#include "runtime/shared/control.hpp"

namespace dsms::runtime {

namespace {

constexpr int kRecoveryPatienceMilliseconds = 5000;

board::Key key_of(Oid stream) { return {board::Topic::kGate, stream}; }

}  // namespace

StreamClock read_gate(Oid stream) {
  if (const auto gate = board::get<StreamClock>(key_of(stream))) return *gate;
  // The server has just started, and the worker opens the gates once it has recovered the clocks.
  if (!is_query_worker()) wait_for_stage(Stage::kSealed, kRecoveryPatienceMilliseconds);
  set_gate(stream, {}, false);
  return board::get<StreamClock>(key_of(stream)).value_or(StreamClock{});
}

bool is_known_to_be_finished(Oid stream) {
  return board::get<StreamClock>(key_of(stream)).value_or(StreamClock{}).finished;
}

void move_gate(const pg::StreamEntry& stream, const RecordHeader& record) {
  const engine::Time now = pg::now();
  board::modify(key_of(stream.relation),
                [&](void* gate) { apply_to_clock(*static_cast<StreamClock*>(gate), stream, record, now); });
}

void set_gate(Oid stream, const StreamClock& clock, bool overwrite) { board::put(key_of(stream), clock, overwrite); }

void apply_to_clock(StreamClock& clock, const pg::StreamEntry& stream, const RecordHeader& record, engine::Time now) {
  switch (record.kind) {
    case RecordKind::kRows:
      clock.settle(now, stream);
      clock.observe(record.latest, now);
      break;
    case RecordKind::kAdvance: clock.promised = std::max(clock.promised, record.latest); break;
    case RecordKind::kFinish: clock.finished = true; break;
    case RecordKind::kReset: clock = {}; break;
    default: break;
  }
}

void check_admission(const StreamClock& gate, const pg::StreamEntry& stream, engine::Time time, engine::Time now) {
  if (gate.finished) {
    throw pg::Error(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                    fmt::format("stream \"{}\" is finished", pg::name_of(stream.relation)))
        .hint("Call dsms.reset() to start it again.");
  }
  if (stream.kind != pg::StreamKind::kEventTime || stream.on_late != pg::OnLate::kError) return;
  if (const engine::Time clock = gate.at(now, stream); time < clock) {
    throw pg::Error(ERRCODE_CHECK_VIOLATION, fmt::format("row is late for stream \"{}\"", pg::name_of(stream.relation)))
        .detail(
            fmt::format("Its time is {}, and the stream's clock is at {}.", pg::time_text(time), pg::time_text(clock)))
        .hint("Give the stream more lateness, or set its on_late to 'set_aside' or 'admit'.");
  }
}

}  // namespace dsms::runtime
