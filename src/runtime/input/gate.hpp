// Writers' view of streams' clocks. See StreamClock.
#pragma once

#include "runtime/input/log.hpp"
#include "runtime/input/stream_clock.hpp"

namespace dsms::runtime {

StreamClock read_gate(Oid stream);
// Unlike read_gate it never waits, and is false until the worker has recovered the clocks.
bool is_known_to_be_finished(Oid stream);
// Does nothing to a gate that has not been read since the server started.
void move_gate(const pg::StreamEntry& stream, const RecordHeader& record);
void set_gate(Oid stream, const StreamClock& clock, bool overwrite);

// What a record does to the clock once its transaction has ended.
void apply_to_clock(StreamClock& clock, const pg::StreamEntry& stream, const RecordHeader& record, engine::Time now);

// Raises the error for a finished stream or, if the stream asks for one, for a late row.
void check_admission(const StreamClock& gate, const pg::StreamEntry& stream, engine::Time time, engine::Time now);

}  // namespace dsms::runtime
